"""Learning curves: the scores of the checkpoints of training runs, against steps and CPU time."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from eights_agents._module_agent import FILE, load_module_weights, refuse_module_weights
from eights_agents._policy import load_weights
from eights_agents.arena import Interrupted
from eights_agents.arena._parts import Given, csv_text
from eights_agents.benchmark import _wording
from eights_agents.benchmark._patterns import with_path
from eights_agents.benchmark._result import Result
from eights_agents.benchmark._running import run
from eights_agents.benchmark._scores import Point
from eights_env._agent import split_arguments
from eights_env._support import InputError, counted, form_of_file, one_of, quoted, warn, write_file

CSV_VERSION = 1
_FORMS = ("csv", "svg", "pdf")
_POLICY = "policy.safetensors"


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

    A run is its folder or `TrainingRun`, or `nets.py:Net(weights=FOLDER)` for your own network. Its checkpoints
    are those that `keep_every` kept, and its finished bot. For another trainer's, give a list of
    `(agent, steps, cpu_seconds)`.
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
        if failing := len({score.method for score in result.scores if score.forfeits}):
            warn(f"{counted(failing, 'checkpoint')} forfeited games or positions, which count as lost")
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
    if isinstance(given, str | os.PathLike):
        return _in_folder(os.fspath(given).strip())
    if not (isinstance(given, Sequence) and given and all(map(_is_checkpoint, given))):
        raise InputError(f"a run is a folder or a list of (agent, steps, cpu_seconds), not {quoted(given)}")
    return [Checkpoint(*each) for each in given]


def _is_checkpoint(given: object) -> bool:
    return isinstance(given, tuple) and len(given) == 3 and all(isinstance(each, Real) for each in given[1:])


def _in_folder(text: str) -> list[Checkpoint]:
    """Return the bots in a run's `history/`, and its own bot, which is where the run ended."""
    source, arguments = (text, {}) if Path(text).exists() else split_arguments(text)
    path = str(arguments.get("weights", source))
    folder = Path(path).expanduser()
    folder = folder.parent if folder.name == _POLICY else folder  # which is what a `TrainingRun` stands for

    def checkpoint(file: Path) -> Checkpoint:
        if "weights" not in arguments:
            refuse_module_weights(str(file), path)
        note = (load_module_weights if FILE.holds(file) else load_weights)(file).training
        agent = with_path(text, path, str(file), "weights" if "weights" in arguments else "")
        if not _is_checkpoint(found := (agent, note.get("steps"), note.get("cpu_seconds"))):
            raise InputError(f"{file} is not from `eights train`, so it does not say its steps and CPU time")
        return Checkpoint(*found)  # type: ignore[arg-type]

    kept = [checkpoint(file) for file in folder.glob("history/[!.]*.safetensors")]
    ends = [checkpoint(file) for file in folder.glob(_POLICY)]
    if not (kept or ends):
        raise InputError(f"{path} is not a run's folder: curves need runs that were trained with keep_every")
    if not kept:
        warn(
            f"{path} kept no checkpoints, so its curve is only its last point; "
            "next time, put a line such as keep_every = 1_000_000 in the recipe"
        )
    return kept + [end for end in ends if all(end.steps > each.steps for each in kept)]
