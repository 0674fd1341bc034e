"""A stage in progress, saved as one safetensors file: no pickle, and never half-written."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from eights_agents._policy import Container, Tensors

FORMAT_VERSION = 1

_FILE = Container("eights_checkpoint", {"version": (FORMAT_VERSION,)}, "; delete it to start its stage again")


@dataclass
class Progress:
    stage: dict[str, Any]  # its settings
    steps: int = 0
    fraction: float = 0.0  # of the stage, by steps or by the clock
    seconds: float = 0.0  # on the clock that limits the stage
    cpu_seconds: float = 0.0
    checks: int = 0  # done so far
    best_score: float | None = None
    standings: list[list[float]] = field(default_factory=list)  # the league's


class Update(NamedTuple):
    """Where a run stands after a round of play and learning."""

    stage: str
    steps: int  # decisions learned from, in this stage
    fraction: float  # of this stage that is done
    measures: dict[str, float]  # as in log.csv, such as `league/easy`: the recent win rate against Easy


Watcher = Callable[[Update], object]


class Checkpoint(NamedTuple):
    progress: Progress
    groups: dict[str, Tensors]  # network, optimiser, best (after a check), and past0, past1, ...


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    progress, groups = checkpoint
    tensors = {f"{group}/{name}": each for group in groups for name, each in groups[group].items()}
    _FILE.save(path, tensors, {"version": FORMAT_VERSION, "progress": asdict(progress)})


def load_checkpoint(path: Path) -> Checkpoint:
    tensors, note = _FILE.load(path)
    groups: dict[str, Any] = {}
    for key, tensor in tensors.items():
        group, name = key.split("/")
        groups.setdefault(group, {})[name] = tensor
    return Checkpoint(Progress(**note["progress"]), groups)
