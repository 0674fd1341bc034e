"""What a process needs to train a stage: its own options, and the job that the leader sends it."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from eights_agents._policy import ModelConfig, Network, Tensors, Weights
from eights_train._agents import Code
from eights_train._checkpoint import Checkpoint, Progress, flattened, grouped
from eights_train._recipe import Stage


class Options(NamedTuple):
    """What each process has from its own user, and never from a file or from another machine."""

    network: Code | None = None
    loss: Code | None = None
    device: str = "cpu"
    allow_pickle: bool = False


class Job(NamedTuple):
    stage: Stage
    seed: int
    config: ModelConfig
    start: Tensors | None = None  # the first weights; None for random ones
    saved: Checkpoint | None = None
    earlier: Mapping[str, Weights] = {}  # the finished stages that it names
    renamed: Mapping[str, str] = {}  # as in `Agents`
    seconds: float | None = None  # a time limit, which takes the place of the stage's steps
    cpu_time: bool = False  # the limit is on the group's processor time, not the wall clock's

    def to_bytes(self) -> bytes:
        networks = {name: weights.networks[0] for name, weights in self.earlier.items()}
        groups = {"start": self.start or {}} | {
            f"stage:{name}": each.tensors for name, each in networks.items()
        }
        groups |= {f"saved:{name}": each for name, each in (self.saved.groups if self.saved else {}).items()}
        note = {
            "stage": self.stage.model_dump(mode="json"),
            "progress": self.saved and asdict(self.saved.progress),
            "earlier": {name: [each.temperature, each.only_when_stuck] for name, each in networks.items()},
            "plain": [self.seed, self.config, dict(self.renamed), self.seconds, self.cpu_time],
        }
        return encode(groups, note)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Job":
        groups, note = decode(data)
        seed, config, *rest = note["plain"]
        config = ModelConfig(*config)
        stored = {
            name.removeprefix("saved:"): each for name, each in groups.items() if name.startswith("saved:")
        }
        saved = note["progress"] and Checkpoint(Progress(**note["progress"]), stored)
        earlier = {
            name: Weights((Network(groups[f"stage:{name}"], *settings),), {}, config)
            for name, settings in note["earlier"].items()
        }
        return cls(Stage(**note["stage"]), seed, config, groups.get("start"), saved, earlier, *rest)


def encode(groups: Mapping[str, Tensors], note: Any) -> bytes:
    """Return groups of tensors and a JSON note as safetensors, for `decode`."""
    text: Any = np.frombuffer(json.dumps(note).encode(), np.uint8)
    return safetensors.numpy.save(flattened({**groups, "note": {"json": text}}))


def decode(data: bytes) -> tuple[dict[str, Tensors], Any]:
    groups = grouped(safetensors.numpy.load(data))
    return groups, json.loads(groups.pop("note")["json"].tobytes())
