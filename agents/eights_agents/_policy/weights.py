"""The weights file: safetensors, holding one network or several, and a JSON note on how they were made."""

import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from eights_agents._policy.network import Tensors, tensor_shapes, widths_of
from eights_env import OBSERVATION_VERSION, Rules
from eights_env._rules import FIELDS
from eights_env._support import InputError, quoted, replacing

FORMAT_VERSION = 1
FEATURES_VERSION = 1
MAX_BYTES = 256 * 2**20

_NOTE = "eights"  # the key in the file's metadata
_VERSIONS = {
    "version": FORMAT_VERSION,
    "observation_version": OBSERVATION_VERSION,
    "features_version": FEATURES_VERSION,
}


@dataclass(frozen=True)
class Network:
    tensors: Tensors
    temperature: float = 1.0
    only_when_stuck: bool = False  # it never draws or passes while it can play
    when: dict[str, Any] = field(default_factory=dict)  # the rules it is for; the first that matches plays

    def is_for(self, rules: Rules) -> bool:
        return all(getattr(rules, name) == value for name, value in self.when.items())


@dataclass(frozen=True)
class Weights:
    networks: tuple[Network, ...]  # the last has no `when`, so every table has a player
    training: dict[str, Any]  # recipe, seed, steps, cpu_seconds

    def network_for(self, rules: Rules) -> Network:
        return next(network for network in self.networks if network.is_for(rules))


def checksum(tensors: Tensors, note: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(note, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].tobytes())
    return digest.hexdigest()


def save_weights(path: str | os.PathLike[str], weights: Weights) -> None:
    tensors = {
        f"{index}.{name}": np.array(tensor, np.float32, order="C")
        for index, network in enumerate(weights.networks)
        for name, tensor in network.tensors.items()
    }
    networks = [
        {"temperature": network.temperature, "only_when_stuck": network.only_when_stuck, "when": network.when}
        for network in weights.networks
    ]
    note = {**_VERSIONS, "networks": networks, "training": weights.training}
    metadata = {_NOTE: json.dumps(note | {"sha256": checksum(tensors, note)})}
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(tensors, metadata))


def load_weights(path: str | os.PathLike[str]) -> Weights:
    """Raises InputError, naming the file, if it is missing, damaged, foreign or of another version."""
    try:
        if not Path(path).is_file():
            raise InputError("there is no such file")
        if Path(path).stat().st_size > MAX_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_BYTES // 2**20} MiB")
        with safetensors.safe_open(os.fspath(path), "numpy") as file:
            metadata = file.metadata() or {}
            if _NOTE not in metadata:
                raise InputError("it was not written by `eights train`")
            return _unpack({name: file.get_tensor(name) for name in file.keys()}, json.loads(metadata[_NOTE]))  # noqa: SIM118
    except (
        safetensors.SafetensorError,
        json.JSONDecodeError,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        raise InputError(f"cannot load weights from {path}: the file is damaged ({error})") from None
    except (ValueError, OSError) as error:
        raise InputError(f"cannot load weights from {path}: {error}") from None


def _unpack(tensors: Tensors, note: dict[str, Any]) -> Weights:
    for name, version in _VERSIONS.items():
        if note[name] != version:
            raise InputError(f"its {name} is {quoted(note[name])}, and this release reads {version}")
    if note.pop("sha256") != checksum(tensors, note):
        raise InputError("the file is damaged (its checksum does not match)")
    networks = []
    for index, settings in enumerate(note["networks"]):
        prefix = f"{index}."
        own = {
            name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)
        }
        if {name: tensor.shape for name, tensor in own.items()} != tensor_shapes(*widths_of(own)):
            raise InputError("its tensors do not have the shapes of this network")
        if not all(tensor.dtype == np.float32 and np.isfinite(tensor).all() for tensor in own.values()):
            raise InputError("its tensors are not all finite float32 numbers")
        networks.append(Network(own, **settings))
    if networks[-1].when or not all(net.temperature > 0 and set(net.when) <= set(FIELDS) for net in networks):
        raise InputError("its networks' settings are impossible")
    return Weights(tuple(networks), note["training"])
