"""What a run leaves behind: a CSV log, TensorBoard events, and a learning curve. None is worth ending it for."""

import csv
import os
import time
from pathlib import Path
from typing import Any

from eights_env._support import replacing, warning_on_failure

FORMAT_VERSION = 1
_COLUMNS = ("version", "stage", "steps", "cpu_seconds", "measure", "value")
_MOST_PANELS = 24

Curves = dict[str, list[tuple[int, float]]]  # (steps, value) by measure


class Logs:
    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / "log.csv"

    def _rows(self) -> list[list[str]]:
        """Without the header, or a last line cut short by a kill."""
        text = self._path.read_text("utf-8", "replace") if self._path.exists() else ""
        rows = csv.reader(text[: text.rfind("\n") + 1].splitlines())
        return [row for row in rows if len(row) == len(_COLUMNS) and row[2].isdecimal()]

    def curves(self) -> dict[str, Curves]:
        """By stage."""
        stages: dict[str, Curves] = {}
        for _, stage, steps, _, measure, value in self._rows():
            stages.setdefault(stage, {}).setdefault(measure, []).append((int(steps), float(value)))
        return stages

    def begin(self, stage: str, steps: int) -> None:
        """Start or resume a stage, forgetting what was logged after its checkpoint."""
        self._stage = stage
        name = f"events.out.tfevents.{int(time.time())}.{os.getpid()}"
        self._events = self._folder / "tensorboard" / stage / name
        with warning_on_failure(self._path):
            kept = [row for row in self._rows() if row[1] != stage or int(row[2]) <= steps]
            with replacing(self._path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([_COLUMNS, *kept])
        self._add_event(file_version="brain.Event:2")
        self._add_event(step=steps + 1, session_log={"status": "START"})

    def add(self, steps: int, cpu_seconds: float, measured: dict[str, float]) -> None:
        when = FORMAT_VERSION, self._stage, steps, f"{cpu_seconds:.1f}"
        with warning_on_failure(self._path), self._path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([*when, name, f"{value:.5g}"] for name, value in measured.items())
        values = [{"tag": name, "simple_value": value} for name, value in measured.items()]
        self._add_event(step=steps, summary={"value": values})

    def _add_event(self, **fields: Any) -> None:
        """Not through SummaryWriter, whose thread dies for good at the first failed write."""
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter

        with warning_on_failure(self._events):
            self._events.parent.mkdir(parents=True, exist_ok=True)
            with self._events.open("ab") as file:
                RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())

    def draw_curve(self) -> None:
        with warning_on_failure(self._folder / "curve.png"):
            self._draw(self._folder / "curve.png")

    def _draw(self, path: Path) -> None:
        """A panel for each stage: win rates in training as lines, and in the arena as dots."""
        from matplotlib.figure import Figure
        from matplotlib.ticker import EngFormatter, PercentFormatter

        shown = [
            (stage, rates)
            for stage, curves in self.curves().items()
            if (rates := {name: curves[name] for name in curves if name.startswith(("league/", "arena/"))})
        ][-_MOST_PANELS:]
        if not shown:
            return
        figure = Figure(figsize=(9, 3.2 * len(shown)), layout="constrained")
        panels = figure.subplots(len(shown), squeeze=False)[:, 0]
        for axes, (stage, curves) in zip(panels, shown, strict=True):
            opponents = list(dict.fromkeys(measure.partition("/")[2] for measure in curves))
            for measure, points in curves.items():
                kind, _, opponent = measure.partition("/")
                style, label = ("-", "training") if kind == "league" else ("o", "arena")
                name = opponent[-30:].replace("$", r"\$")
                colour = f"C{opponents.index(opponent)}"
                axes.plot(*zip(*points, strict=True), style, color=colour, label=f"{label}: {name}")
            axes.set(title=f"Stage {stage}", xlabel="decisions learned from", ylabel="win rate", ylim=(0, 1))
            axes.xaxis.set_major_formatter(EngFormatter())
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.grid(alpha=0.3)
            columns = 1 + len(curves) // 16
            axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=7, frameon=False, ncols=columns)
        with replacing(path) as scratch:
            figure.savefig(scratch, dpi=110)
