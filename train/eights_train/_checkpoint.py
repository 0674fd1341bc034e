"""A stage in progress, saved as one safetensors file: no pickle, and never half-written."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy

from eights_agents._policy import Tensors, checksum
from eights_env._support import InputError, quoted, replacing

FORMAT_VERSION = 1

_NOTE = "eights_checkpoint"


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


@dataclass
class Checkpoint:
    progress: Progress
    groups: dict[str, Tensors]  # network, optimiser, best (after a check), and past0, past1, ...


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    tensors = {
        f"{group}/{name}": each
        for group, members in checkpoint.groups.items()
        for name, each in members.items()
    }
    note = {"version": FORMAT_VERSION, "progress": asdict(checkpoint.progress)}
    metadata = {_NOTE: json.dumps(note | {"sha256": checksum(tensors, note)})}
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(tensors, metadata))


def load_checkpoint(path: Path) -> Checkpoint:
    try:
        with safetensors.safe_open(str(path), "numpy") as file:
            note, names = json.loads(file.metadata()[_NOTE]), file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
        if note["version"] != FORMAT_VERSION:
            raise InputError(
                f"{path} has version {quoted(note['version'])}; this release reads {FORMAT_VERSION}"
            )
        intact = note.pop("sha256") == checksum(tensors, note)
    except (safetensors.SafetensorError, json.JSONDecodeError, LookupError, TypeError):
        intact = False
    if not intact:
        raise InputError(f"{path} is damaged; delete it to start its stage again")
    groups: dict[str, Any] = {}
    for key, tensor in tensors.items():
        group, name = key.split("/")
        groups.setdefault(group, {})[name] = tensor
    return Checkpoint(Progress(**note["progress"]), groups)
