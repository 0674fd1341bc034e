"""What a run leaves behind: a CSV log, TensorBoard events, and a learning curve. None is worth ending it for."""

import csv
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from eights_env._support import replacing, warn, warning_on_failure

FORMAT_VERSION = 1
_COLUMNS = ("version", "stage", "steps", "cpu_seconds", "measure", "value")
_MOST_PANELS = 24

Curves = dict[str, list[tuple[int, float]]]  # (steps, value) by measure


class Logs:
    """`checksum` covers the current stage's rows. It is kept with the stage's weights, to show later damage."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / "log.csv"
        self._board: Any = None

    def _rows(self) -> list[list[str]]:
        """Return the rows without the header, or a last line cut short by a kill."""
        text = self._path.read_text("utf-8", "replace") if self._path.is_file() else ""
        return list(filter(_is_measurement, csv.reader(text[: text.rfind("\n") + 1].splitlines())))

    def curves(self) -> dict[str, Curves]:
        """Return each stage's curves."""
        stages: dict[str, Curves] = {}
        for _, stage, steps, _, measure, value in self._rows():
            stages.setdefault(stage, {}).setdefault(measure, []).append((int(steps), float(value)))
        return stages

    def warn_if_changed(self, notes: Mapping[str, Mapping[str, Any]]) -> None:
        """Compare the rows with each stage's note of its `steps` and `log_checksum`."""
        rows = self._rows()
        for stage, note in notes.items():
            own = (row for row in rows if row[1] == stage and int(row[2]) <= note["steps"])
            if note.get("log_checksum") not in (None, _checksum(own)):
                warn(
                    f"{self._path} is not as stage {stage} wrote it, so its curves may be wrong; the bot is intact"
                )

    def begin(self, stage: str, steps: int) -> None:
        """Start or resume a stage, forgetting what was logged after its checkpoint."""
        from torch.utils.tensorboard import SummaryWriter

        self.close()
        kept = [row for row in self._rows() if row[1] != stage or int(row[2]) <= steps]
        self._stage, self.checksum = stage, _checksum(row for row in kept if row[1] == stage)
        with warning_on_failure(self._path):
            with replacing(self._path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([_COLUMNS, *kept])
            with warning_on_failure(events := self._folder / "tensorboard" / stage):
                self._board = SummaryWriter(events, purge_step=steps + 1, flush_secs=5)  # type: ignore[no-untyped-call, unused-ignore]

    def add(self, steps: int, cpu_seconds: float, measured: dict[str, float]) -> None:
        when = str(FORMAT_VERSION), self._stage, str(steps), f"{cpu_seconds:.1f}"
        rows = [[*when, name, f"{value:.5g}"] for name, value in measured.items()]
        with warning_on_failure(self._path):
            with self._path.open("a", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(rows)
            self.checksum = _checksum(rows, self.checksum)
            # A writer does not survive a failed write, so it is kept only after one that works.
            board, self._board = self._board, None
            with warning_on_failure(self._folder / "tensorboard"):
                for name, value in measured.items() if board else ():
                    board.add_scalar(name, value, steps)
                self._board = board

    def close(self) -> None:
        board, self._board = self._board, None
        if board:
            with suppress(OSError):
                board.close()

    def draw_curve(self) -> None:
        with warning_on_failure(self._folder / "curve.png"):
            self._draw(self._folder / "curve.png")

    def _draw(self, path: Path) -> None:
        """Draw a panel for each stage: win rates in training as lines, and in the arena as dots."""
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


def _is_measurement(row: list[str]) -> bool:
    try:
        _, _, steps, cpu_seconds, _, value = row
        int(steps), float(cpu_seconds), float(value)
    except ValueError:
        return False
    return True


def _checksum(rows: Iterable[list[str]], so_far: int = 0) -> int:
    """Numbers count by value, so that saving the file from a spreadsheet changes nothing."""
    for version, _, steps, cpu_seconds, measure, value in rows:
        so_far = zlib.crc32(
            ascii((version, int(steps), float(cpu_seconds), measure, float(value))).encode(), so_far
        )
    return so_far
