"""What a run shows and leaves behind: a CSV log, TensorBoard events, and a learning curve."""

import csv
from collections import defaultdict
from pathlib import Path

from torch.utils.tensorboard.writer import SummaryWriter

from eights_env._support import replacing

FORMAT_VERSION = 1
_COLUMNS = ("version", "stage", "steps", "cpu_seconds", "measure", "value")
_MOST_PANELS = 24


class Logs:
    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / "log.csv"
        self._board: SummaryWriter | None = None
        self._stage = ""

    def _rows(self) -> list[list[str]]:
        """Without the header, or a last line cut short by a kill."""
        text = self._path.read_text("utf-8", "replace") if self._path.exists() else ""
        rows = csv.reader(text[: text.rfind("\n") + 1].splitlines())
        return [row for row in rows if len(row) == len(_COLUMNS) and row[2].isdecimal()]

    def begin(self, stage: str, steps: int) -> None:
        """Start or resume a stage, forgetting what was logged after its checkpoint."""
        kept = [row for row in self._rows() if row[1] != stage or int(row[2]) <= steps]
        with replacing(self._path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([_COLUMNS, *kept])
        self.close()
        self._stage = stage
        self._board = SummaryWriter(str(self._folder / "tensorboard" / stage), purge_step=steps + 1)

    def add(self, steps: int, cpu_seconds: float, measured: dict[str, float]) -> None:
        assert self._board is not None
        when = FORMAT_VERSION, self._stage, steps, f"{cpu_seconds:.1f}"
        with self._path.open("a", encoding="utf-8", newline="") as file:
            for name, value in measured.items():
                csv.writer(file).writerow([*when, name, f"{value:.5g}"])
                self._board.add_scalar(name, value, steps)

    def close(self) -> None:
        if self._board is not None:
            self._board.close()

    def draw_curve(self) -> None:
        """A panel for each stage: win rates in training as lines, and in the arena as dots."""
        from matplotlib.figure import Figure
        from matplotlib.ticker import EngFormatter, PercentFormatter

        stages: dict[str, dict[str, list[tuple[int, float]]]] = defaultdict(lambda: defaultdict(list))
        for _, stage, steps, _, measure, value in self._rows():
            if measure.startswith(("league/", "arena/")):
                stages[stage][measure].append((int(steps), float(value)))
        shown = list(stages.items())[-_MOST_PANELS:]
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
        with replacing(self._folder / "curve.png") as scratch:
            figure.savefig(scratch, dpi=110)
