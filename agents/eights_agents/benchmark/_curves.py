"""Learning curves: the scores of the checkpoints of training runs, against steps and CPU time."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from eights_agents._module_agent import FILE, load_module_weights
from eights_agents._policy import load_weights
from eights_agents.arena import Interrupted
from eights_agents.arena._parts import Given, csv_text
from eights_agents.benchmark import _wording
from eights_agents.benchmark._result import Result
from eights_agents.benchmark._running import run
from eights_agents.benchmark._scores import Point
from eights_env._agent import split_arguments
from eights_env._support import InputError, form_of_file, one_of, quoted, write_file

CSV_VERSION = 1
_FORMS = ("csv", "svg", "pdf")


class Checkpoint(NamedTuple):
    agent: Given
    steps: int
    cpu_seconds: float


Run = str | os.PathLike[str] | Sequence[tuple[Given, int, float]]


@dataclass(frozen=True, repr=False)
class Curves:
    """What `curves` returns. `print` shows where each run began and ended."""

    suite: str
    points: tuple[Point, ...]  # of each checkpoint on each task

    def __str__(self) -> str:
        return _wording.curves_as_text(self.points)

    def render(self, form: str) -> bytes:
        """Return the curves as `csv`, with a row for each point, or as a figure in `svg` or `pdf`."""
        if (form := one_of("the form", form, _FORMS)) == "csv":
            rows = [{"suite": self.suite, **p._asdict(), "format_version": CSV_VERSION} for p in self.points]
            return csv_text(rows).encode()
        from eights_agents.benchmark import _report  # imports Matplotlib

        return _report.curves_figure(self.points, form)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the form that the name's ending says."""
        write_file(path, self.render(form_of_file(path, _FORMS)), overwrite)


def curves(
    methods: Mapping[str, Sequence[Run]], tasks: Iterable[str] | str | None = None, **settings: Any
) -> Curves:
    """Score every checkpoint of each method's runs, as in `{"ppo": ["runs/0", "runs/1"]}`. `settings` are `run`'s.

    A run is a folder that was trained with `keep_every`, or `nets.py:Net(weights=FOLDER)` for your own network.
    For another trainer's, give a list of `(agent, steps, cpu_seconds)`.
    """
    if not (isinstance(methods, Mapping) and all(isinstance(own, list | tuple) for own in methods.values())):
        raise InputError(f"methods must be a mapping from names to lists of runs, not {quoted(methods)}")
    kept = [
        (method, os.fspath(each) if isinstance(each, str | os.PathLike) else f"run {number}", checkpoint)
        for method, runs in methods.items()
        for number, each in enumerate(runs, 1)
        for checkpoint in sorted(_checkpoints(each), key=lambda checkpoint: checkpoint[1:])
    ]

    def joined(result: Result) -> Curves:
        scores = [score for score in result.scores if not score.part]  # agent by agent, in the order given
        labels = [each for each in kept for _ in range(len(scores) // len(kept))]
        points = (
            Point(method, name, steps, seconds, s.task, s.measure, s.value, s.low, s.high, s.gap)
            for (method, name, (_, steps, seconds)), s in zip(labels, scores, strict=True)
        )
        return Curves(result.suite, tuple(points))

    try:
        return joined(run([checkpoint.agent for *_, checkpoint in kept], tasks, **settings))
    except Interrupted as stop:
        raise Interrupted(joined(stop.result)) from None


def _checkpoints(given: Run) -> list[Checkpoint]:
    if not isinstance(given, str | os.PathLike):
        if not (isinstance(given, Sequence) and all(isinstance(e, tuple) and len(e) == 3 for e in given)):
            raise InputError(
                f"a run is a folder or a list of (agent, steps, cpu_seconds), not {quoted(given)}"
            )
        return [Checkpoint(*each) for each in given]
    text = os.fspath(given)
    source, arguments = (text, {}) if Path(text).is_dir() else split_arguments(text)
    folder, found = str(arguments.get("weights", source)), []
    before, _, after = text.rpartition(folder) if "weights" in arguments else text.partition(folder)
    for file in Path(folder).expanduser().glob("history/[!.]*.safetensors"):
        note = (load_module_weights if FILE.holds(file) else load_weights)(file).training
        found.append(Checkpoint(f"{before}{file}{after}", note["steps"], note["cpu_seconds"]))
    if not found:
        raise InputError(f"{folder} has no checkpoints in history/: train with the setting keep_every")
    return found
