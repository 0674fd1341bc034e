"""The weights file: safetensors, holding one network or several, and a JSON note on how they were made."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from eights_agents._policy.container import Container
from eights_agents._policy.inputs import Tensors
from eights_agents._policy.model_config import ARCHITECTURES, FEATURES, ModelConfig
from eights_env import Rules
from eights_env._rules import FIELDS
from eights_env._support import InputError, quoted

FORMAT_VERSION = 2  # version 1 named no architecture
MAX_BYTES = 256 * 2**20

_FILE = Container("eights", {"version": (1, 2), "features_version": FEATURES, "architecture": ARCHITECTURES})


@dataclass(frozen=True)
class Network:
    tensors: Tensors
    temperature: float = 1.0
    only_when_stuck: bool = False  # it never draws or passes while it can play
    when: dict[str, Any] = field(default_factory=dict)  # the rules it is for; the first that matches plays

    def is_for(self, rules: Rules) -> bool:
        """Return whether the rules match each field in `when`. They are compared as JSON, where a tuple is a list."""
        return json.dumps({name: getattr(rules, name) for name in self.when}) == json.dumps(self.when)


@dataclass(frozen=True)
class Weights:
    networks: tuple[Network, ...]  # the last has no `when`, so every table has a player
    training: dict[str, Any]  # recipe, seed, steps, cpu_seconds
    config: ModelConfig = field(default_factory=ModelConfig)

    def index_for(self, rules: Rules) -> int:
        return next(index for index, network in enumerate(self.networks) if network.is_for(rules))

    def network_for(self, rules: Rules) -> Network:
        return self.networks[self.index_for(rules)]


def pack_networks(networks: tuple[Network, ...]) -> tuple[Tensors, list[dict[str, Any]]]:
    """Return all the tensors, each named INDEX.NAME, and each network's settings."""
    tensors = {f"{i}.{name}": each for i, net in enumerate(networks) for name, each in net.tensors.items()}
    return tensors, [{key: value for key, value in vars(net).items() if key != "tensors"} for net in networks]


def unpack_networks(tensors: Tensors, settings: list[dict[str, Any]]) -> Iterator[Network]:
    for index, own in enumerate(settings):
        names = (name for name in tensors if name.startswith(f"{index}."))
        yield Network({name.partition(".")[2]: tensors[name] for name in names}, **own)


def save_weights(path: str | os.PathLike[str], weights: Weights) -> None:
    tensors, networks = pack_networks(weights.networks)
    names = {"observation_version": weights.config.features.OBSERVATION_VERSION, **weights.config._asdict()}
    note = {"version": FORMAT_VERSION, **names, "networks": networks, "training": weights.training}
    _FILE.save(path, {name: np.array(each, np.float32, order="C") for name, each in tensors.items()}, note)


def load_weights(path: str | os.PathLike[str]) -> Weights:
    if Path(path).is_file() and Path(path).stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MiB")
    tensors, note = _FILE.load(path)
    try:
        return _unpack(tensors, note)
    except (LookupError, TypeError) as error:  # an intact file can have been put together by hand
        raise InputError(f"{path} is damaged ({error!r})") from error
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from None


def _unpack(tensors: Tensors, note: dict[str, Any]) -> Weights:
    config = (
        ModelConfig() if note["version"] == 1 else ModelConfig(note["features_version"], note["architecture"])
    )
    stored, needed = note["observation_version"], config.features.OBSERVATION_VERSION
    if stored != needed:
        raise InputError(f"its observation_version is {quoted(stored)}, and its features read {needed}")
    networks = tuple(unpack_networks(tensors, note["networks"]))
    for own in (network.tensors for network in networks):
        shapes = config.tensor_shapes(config.network.widths_of(own))
        if {name: each.shape for name, each in own.items()} != shapes:
            raise InputError("its tensors do not have the shapes of this network")
        if not all(tensor.dtype == np.float32 and np.isfinite(tensor).all() for tensor in own.values()):
            raise InputError("its tensors are not all finite float32 numbers")
    if unknown := [name for network in networks for name in network.when if name not in FIELDS]:
        raise InputError(f"it names the rule {quoted(unknown[0])}, which this release does not have")
    if networks[-1].when or not all(network.temperature > 0 for network in networks):
        raise InputError("its networks' settings are impossible")
    return Weights(networks, note["training"], config)
