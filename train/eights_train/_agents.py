"""The agents and the code that a run names, and the weights files of both kinds of network. No PyTorch is needed."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from eights_agents import load
from eights_agents._bots import Hoarder
from eights_agents._loading import imported_object, parse_spec, player_for
from eights_agents._module_agent import (
    FILE,
    MODULE,
    ModuleAgent,
    is_module_class,
    load_module_weights,
    save_module_weights,
)
from eights_agents._policy import PolicyAgent, Weights, load_weights, save_weights
from eights_agents.arena._parts import Dependencies
from eights_env._agent import Player, split_arguments
from eights_env._support import InputError, quoted
from eights_train._recipe import LOSS_NAMES


class Code(NamedTuple):
    """A class or function of the user's."""

    name: str  # as typed, or else its own
    call: Callable[..., Any]

    @property
    def short_name(self) -> str:
        """The name without its file or arguments, which is the same however it was given."""
        return short_name(self.name)


def short_name(name: str) -> str:
    return name.partition("(")[0].rpartition(":")[2].strip()


def network_code(given: object) -> Code | None:
    """Return the module's class that `given` is or names, as in `nets.py:MyNetwork(width=64)`."""
    if given is None:
        return None
    code = _code(given, "network", "nets.py:MyNetwork")
    if not is_module_class(code.call.func if isinstance(code.call, partial) else code.call):
        raise InputError(f"the network {code.name} must be a class that extends torch.nn.Module")
    return code


def loss_code(given: object) -> Code | str | None:
    """Return the function that `given` is or names, as in `losses.py:my_loss`, or the name of a built-in loss.

    A built-in one is a stage's setting however it is given, since it also decides how moves are chosen.
    """
    if given is None or (isinstance(given, str) and given.strip().lower() in LOSS_NAMES):
        return given
    code = _code(given, "loss", "ppo, mmd, dmc or losses.py:my_loss")
    is_ours = getattr(code.call, "__module__", None) == "eights_train._losses"
    return code.short_name.removesuffix("_loss") if is_ours else code


def _code(given: Any, kind: str, example: str) -> Code:
    if isinstance(given, str) and ":" in given:
        source, arguments = split_arguments(given.strip())
        name, found = given.strip(), imported_object(source)
        given = partial(found, **arguments) if arguments and callable(found) else found
    elif callable(given):
        inner = given.func if isinstance(given, partial) else given
        name = getattr(inner, "__name__", type(inner).__name__)
    if not callable(given):
        raise InputError(f"give the {kind} as {example}, not as {quoted(given)}")
    return Code(name, given)


@dataclass(frozen=True)
class Agents:
    """Makes a new agent from any name in a recipe."""

    network: Code | None = None
    allow_pickle: bool = False
    # The names whose meaning has changed since the run began.
    renamed: Mapping[str, str] = field(default_factory=dict)
    stages: Mapping[str, Weights] = field(default_factory=dict)  # those that are finished

    def find(self, name: str) -> Any:
        """Return an earlier stage, a scripted hoarder, or anything that `load` takes."""
        found = self.resolved(name)
        return load(found, allow_pickle=self.allow_pickle) if isinstance(found, str) else found

    @contextmanager
    def player(self, name: str, role: str = "") -> Iterator[Player]:
        """Yield a player for the agent, which gets what it declares, as in the arena."""
        with player_for(self.resolved(name), self.allow_pickle) as player:
            player.name = f"{role} {name}".strip()
            yield player

    def resolved(self, name: str) -> Any:
        """Return the agent if only this run knows the name, and otherwise the name to give to `load`."""
        if name.lower() in self.stages:
            return self.playing(self.stages[name.lower()], name)
        name = self.renamed.get(name.strip().lower(), name)
        # A bare folder is played by this run's class. One that comes with a class is played by that.
        file = weights_file(name)
        if self.network and file and parse_spec(name).kind == "weights" and FILE.holds(file):
            return self.playing(load_module_weights(file), name)
        hoarder = re.fullmatch(r"hoarder-(\d{1,3})", name.lower())
        return Hoarder(int(hoarder[1])) if hoarder else name

    def playing(self, weights: Weights, name: str, seed: int | None = None) -> PolicyAgent | ModuleAgent:
        """Return the agent that plays weights of this run's kind."""
        if self.network and weights.config.architecture == MODULE:
            return ModuleAgent(self.network.call, weights, seed, name=self.network.name)
        return PolicyAgent(weights, seed, name=name)


def weights_file(name: str) -> Path | None:
    """Return the weights file that an agent's name leads to, if any. It may be that of a run's folder."""
    with suppress(InputError):
        spec = parse_spec(name)
        if spec.kind == "weights":
            return Path(spec.target).resolve()
        if isinstance(folder := spec.arguments.get("weights"), str):
            return weights_file(folder)
    return None


def imports_our_bots(name: str) -> bool:
    """Return whether the agent is code that could play through a shipped bot, as the arena judges that."""
    with suppress(InputError):
        return Dependencies(parse_spec(name)).imports_our_bots
    return False


def write_weights(path: str | os.PathLike[str], weights: Weights) -> None:
    (save_module_weights if weights.config.architecture == MODULE else save_weights)(path, weights)


def read_weights(path: str | os.PathLike[str]) -> Weights:
    return load_module_weights(path) if FILE.holds(path) else load_weights(path)
