"""A stage in progress, saved as one safetensors file: no pickle, and never half-written."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from eights_agents._policy import Container, Floats, Tensors
from eights_env._support import InputError

FORMAT_VERSION = 2  # version 1 had Adam's state as `optimiser`, and no list of names

_FILE = Container("eights_checkpoint", {"version": (1, 2)}, "; delete it to start its stage again")


@dataclass
class Progress:
    stage: dict[str, Any]  # its settings
    steps: int = 0
    fraction: float = 0.0  # of the stage, by steps or by the clock
    seconds: float = 0.0  # on the clock that limits the stage
    cpu_seconds: float = 0.0
    checks: int = 0  # done so far
    best_score: float | None = None
    standings: list[list[float]] = field(default_factory=list)  # against each member of the opponent pool
    log_checksum: int | None = None  # of the stage's rows in log.csv


class Update(NamedTuple):
    """Where a run stands after a round of play and learning."""

    stage: str
    steps: int  # decisions learned from, in this stage
    fraction: float  # of this stage that is done
    measures: dict[str, float]  # as in log.csv, such as `league/easy`: the recent win rate against Easy


ProgressCallback = Callable[[Update], object]


class Checkpoint(NamedTuple):
    progress: Progress
    groups: dict[str, Tensors]  # network, optimizer, magnet, best (after a check), and past0, past1, ...


def flattened(groups: Mapping[str, Tensors]) -> dict[str, Floats]:
    """Return the tensors of all groups, each named GROUP/NAME."""
    return {f"{group}/{name}": each for group in groups for name, each in groups[group].items()}


def grouped(tensors: Tensors) -> dict[str, Tensors]:
    """Undo `flattened`."""
    groups: dict[str, Any] = {}
    for key, tensor in tensors.items():
        group, _, name = key.partition("/")
        groups.setdefault(group, {})[name] = tensor
    return groups


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    tensors = flattened(checkpoint.groups)
    # The file's checksum covers this note, and not the tensors' own names.
    note = {"version": FORMAT_VERSION, "progress": asdict(checkpoint.progress), "names": sorted(tensors)}
    _FILE.save(path, tensors, note)


def load_checkpoint(path: Path) -> Checkpoint:
    tensors, note = _FILE.load(path)
    if note["version"] > 1 and note["names"] != sorted(tensors):
        raise InputError(f"{path} is damaged (a tensor's name has changed){_FILE.remedy}")
    return Checkpoint(Progress(**note["progress"]), grouped(tensors))
