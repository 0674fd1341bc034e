"""A user's own `torch.nn.Module` as an agent, and the file that holds its weights.

The user names the class, and the file names no code. PyTorch is imported only once such a class is in hand.
"""

import inspect
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eights_agents._bots.batched import BatchedAgent, Bytes, prune_masks
from eights_agents._policy import Container, Floats, ModelConfig, Tensors, Weights
from eights_agents._policy.weights import pack_networks, unpack_networks
from eights_env import observation
from eights_env._agent import described
from eights_env._support import InputError, as_path, quoted
from eights_env.cards import NUM_ACTIONS

MODULE = "module"  # in a ModelConfig, the architecture; its features' version is then the observation's
FORMAT_VERSION = 1
FILE = Container("eights_module", {"version": (FORMAT_VERSION,), "observation_version": (1, 2)})

Factory = Callable[[int], Any]  # makes the module, given the observation's size

_GLOBAL_GENERATOR = threading.RLock()


def save_module_weights(path: str | os.PathLike[str], weights: Weights) -> None:
    """Write the state of one module, or of several that each play their own rules."""
    tensors, networks = pack_networks(weights.networks)
    note = {
        "version": FORMAT_VERSION,
        "observation_version": weights.config.features.OBSERVATION_VERSION,
        "networks": networks,
        "names": sorted(tensors),  # the checksum covers the note, and not the tensors' own names
        "training": weights.training,
    }
    FILE.save(path, tensors, note)


def load_module_weights(path: str | os.PathLike[str]) -> Weights:
    """Read what `save_module_weights` wrote."""
    tensors, note = FILE.load(path)
    if note.get("names") != sorted(tensors):
        raise InputError(f"{path} is damaged (a tensor's name has changed)")
    networks = tuple(unpack_networks(tensors, note["networks"]))
    return Weights(networks, note["training"], ModelConfig(note["observation_version"], MODULE))


def refuse_module_weights(path: str, text: str) -> None:
    """Raise InputError if the file, which the user named as `text`, can be played only with its class."""
    if FILE.holds(path):
        raise InputError(
            f"{text} holds the weights of your own network, and names no code: "
            f'give its class too, as in "nets.py:MyNetwork(weights={text})"'
        )


def is_module_class(factory: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(factory, type) and issubclass(factory, torch.nn.Module)


def is_network(factory: Any, arguments: Mapping[str, Any]) -> bool:
    """Return whether `factory` is a module's class for `module_maker`, rather than one that is an agent by itself."""
    if not is_module_class(factory):
        return False
    if any(hasattr(factory, method) for method in ("act", "act_batch", "predict")):
        return "weights" in arguments and "weights" not in inspect.signature(factory).parameters
    return True


def module_maker(factory: Any, arguments: Mapping[str, Any], text: str) -> Callable[[], "ModuleAgent"]:
    """Return a maker of agents for a `text` like `nets.py:Net(weights=DIR)`. The class gets the other arguments."""
    others = dict(arguments)
    if not isinstance(given := others.pop("weights", None), str | os.PathLike):
        raise InputError(f"{text} is a network, so name the folder of its run, as in (weights=runs/mine)")
    path = as_path(given)
    path = path / "policy.safetensors" if Path(path).is_dir() else path
    return partial(ModuleAgent, partial(factory, **others), load_module_weights(path), name=text)


@contextmanager
def as_global_generator(generator: Any) -> Iterator[None]:
    """Let a user's code draw from `generator` where it would draw from PyTorch's global one, which is kept."""
    import torch

    with _GLOBAL_GENERATOR:
        kept = torch.get_rng_state()
        torch.set_rng_state(generator.get_state())
        try:
            yield
        finally:
            generator.set_state(torch.get_rng_state())
            torch.set_rng_state(kept)


class UserModule:
    """A user's module, with every fault of its own turned into one line that names it."""

    def __init__(self, factory: Factory, observation_version: int, name: str, seed: int = 0) -> None:
        import torch

        self.name, self.generator = name, torch.Generator().manual_seed(seed)
        with self._running("cannot be made"):
            self.module = factory(observation.layout(observation_version).size)

    @contextmanager
    def _running(self, failure: str) -> Iterator[None]:
        try:
            with as_global_generator(self.generator):
                yield
        except (Exception, SystemExit) as error:
            raise InputError(f"the network {self.name} {failure}: {described(error)}") from error

    def __call__(self, observations: Bytes, masks: Bytes, device: Any = "cpu") -> tuple[Any, Any]:
        """Return float32 logits (n, 59), which are -inf where `masks` allow no action, and values (n,)."""
        import torch

        legal = torch.as_tensor(masks != 0, device=device)
        with self._running("failed"):
            outputs = self.module(
                torch.as_tensor(observation.scaled(observations), device=device), legal.clone()
            )
        if not (
            isinstance(outputs, tuple | list) and len(outputs) == 2 and all(map(torch.is_tensor, outputs))
        ):
            raise InputError(
                f"the network {self.name} must return two tensors, (logits, values), not {type(outputs).__name__}"
            )
        logits, values = outputs
        for kind, tensor, shape in ("logits", logits, masks.shape), ("values", values, masks.shape[:1]):
            if tensor.shape != shape:
                raise InputError(
                    f"the network {self.name} returned {kind} of shape {tuple(tensor.shape)}, not {shape}"
                )
        for kind, tensor in ("logits", logits.detach().where(legal, 0)), ("values", values.detach()):
            if not tensor.isfinite().all():
                raise InputError(f"the network {self.name} returned {kind} that are NaN or infinite")
        return logits.float().masked_fill(~legal, -torch.inf), values.float()

    def tensors(self) -> Tensors:
        """Return a copy of the module's state as NumPy arrays."""
        import torch

        state = self.module.state_dict()
        if other := [name for name, each in state.items() if not torch.is_tensor(each)]:
            raise InputError(f"the network {self.name} cannot be saved: {quoted(other[0])} is not a tensor")
        return {
            name: (each.float() if each.dtype == torch.bfloat16 else each).cpu().numpy().copy()
            for name, each in state.items()
        }

    def load_tensors(self, tensors: Tensors) -> None:
        import torch

        own = {name: tuple(each.shape) for name, each in self.module.state_dict().items()}
        stored = {name: each.shape for name, each in tensors.items()}
        for name in sorted(own.keys() | stored.keys()):
            if own.get(name) != stored.get(name):
                raise InputError(
                    f"the weights do not fit the network {self.name}: its {quoted(name)} is "
                    f"{own.get(name, 'missing')}, and theirs is {stored.get(name, 'missing')}"
                )
        self.module.load_state_dict({name: torch.tensor(each) for name, each in tensors.items()})


class ModuleAgent(BatchedAgent):
    """Samples its moves from a user's module, as a trained bot does from its network."""

    def __init__(self, factory: Factory, weights: Weights, seed: int | None = None, *, name: str) -> None:
        self.weights, self.name, self._name = weights, name, name
        self.observation_version = version = weights.config.features.OBSERVATION_VERSION
        self._modules = [UserModule(factory, version, name) for _ in weights.networks]
        for module, network in zip(self._modules, weights.networks, strict=True):
            module.load_tensors(network.tensors)
            module.module.eval()
        super().__init__(seed)

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> Floats:
        """Return (n, 59) the probability of each action; all zero where none is legal."""
        return self._probabilities(*self._checked(observations, masks))

    def _probabilities(self, observations: Bytes, masks: Bytes) -> Floats:
        import torch

        result = np.zeros((len(masks), NUM_ACTIONS), np.float32)
        players = self._network_indices(observations)
        for index, (module, network) in enumerate(zip(self._modules, self.weights.networks, strict=True)):
            (rows,) = np.nonzero(players == index)
            result[rows] = allowed = prune_masks((masks[rows] != 0).view(np.int8), network.only_when_stuck)
            if (choices := allowed.sum(axis=1) > 1).any():
                with torch.no_grad():
                    logits, _ = module(observations[rows[choices]], allowed[choices])
                result[rows[choices]] = (logits / network.temperature).softmax(dim=1).numpy()
        return result

    def _network_indices(self, observations: Bytes) -> NDArray[np.int64]:
        """Return (n,) which of the networks plays each observation's rules."""
        if len(self._modules) == 1:
            return np.zeros(len(observations), np.int64)
        rules = observations[:, observation.RULES_PART]
        _, firsts, inverse = np.unique(rules, axis=0, return_index=True, return_inverse=True)
        indices = [self.weights.index_for(observation.read_rules(observations[row])) for row in firsts]
        return np.array(indices, np.int64)[inverse.ravel()]

    def _choose(self, observations: Bytes, masks: Bytes) -> NDArray[np.int64]:
        running = self._probabilities(observations, masks).cumsum(axis=1, dtype=np.float64)
        actions = (running > self._rng.random((len(masks), 1)) * running[:, -1:]).argmax(axis=1)
        return np.where(running[:, -1] > 0, actions, -1)
