"""The trained bots' network as a plain `nn.Module`. Its NumPy twin is `action_scorer`, in `eights_agents`."""

import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn
from torch.nn.functional import linear, relu

from eights_agents._policy import (
    Floats,
    Inputs,
    ModelConfig,
    Network,
    PolicyAgent,
    Tensors,
    Weights,
    save_weights,
)
from eights_agents.policy import NumpyNetwork
from eights_env import Rules
from eights_env._support import InputError, check_writable, quoted, whole_number
from eights_env.cards import NUM_ACTIONS

WIDTHS = (192, 128, 64, 64)
_MAX_WIDTH = 4096
_GAINS = {"readout": 0.02, "gate": 0.5, "value": 0.1}  # a near-zero readout makes the first policy uniform


def bf16_autocast(device: torch.device) -> torch.autocast:
    """Return a context that multiplies in bfloat16 if the processor does so natively, and otherwise does nothing."""
    native = device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())
    return torch.autocast("cpu", torch.bfloat16, enabled=native)


class _Linear(nn.Linear):
    def reset_parameters(self) -> None:
        """Do nothing, since PyTorch's own would draw from the global generator."""


class PolicyNetwork(nn.Module):
    """Scores each legal action from its own features, and values the position.

    `widths` are those of the position's two layers, the action's layer and the critic's. The optional
    `critic_features` (n, 16; 18 in version 2) reach the value alone, so they may describe hidden cards. Under
    `torch.autocast` the scores and values are still worked out in float32.
    """

    def __init__(
        self,
        widths: Sequence[int] = WIDTHS,
        features_version: int = 1,
        *,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(widths, Sequence) or len(widths) != len(WIDTHS):
            raise InputError(f"widths must be four numbers, such as {WIDTHS}, not {quoted(widths)}")
        self.widths = tuple(whole_number("a width", width, 1, _MAX_WIDTH) for width in widths)
        self.features_version, self._config = features_version, ModelConfig.of_features(features_version)
        self.layers = nn.ModuleDict()
        for key, shape in self._config.tensor_shapes(self.widths).items():
            name, kind = key.split(".")
            if kind == "weight":
                layer = self.layers[name] = _Linear(shape[1], shape[0])
                nn.init.orthogonal_(layer.weight, _GAINS.get(name, 2**0.5), generator)
                nn.init.zeros_(layer.bias)

    def forward(self, inputs: Inputs, critic_features: Floats | None = None) -> tuple[Tensor, Tensor]:
        """Return logits (n, 59), which are -inf where an action is not legal, and values (n,)."""
        scores, owners, values = self._scores(inputs, critic_features)
        logits = scores.new_full((len(values), NUM_ACTIONS), -torch.inf)
        return logits.index_put((owners, self._tensor(inputs.actions)), scores), values

    def evaluate(
        self, inputs: Inputs, actions: ArrayLike, critic_features: Floats | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the log-probabilities of `actions` (n,), the entropies and the values: what PPO's loss needs."""
        taken = self._taken(inputs, actions)
        scores, owners, values = self._scores(inputs, critic_features)
        zeros = torch.zeros_like(values)
        peaks = zeros.scatter_reduce(0, owners, scores.detach(), "amax", include_self=False)
        scores = scores - peaks.index_select(0, owners)
        log_probs = scores - zeros.index_add(0, owners, scores.exp()).log().index_select(0, owners)
        entropy = zeros.index_add(0, owners, -log_probs.exp() * log_probs)
        return log_probs.index_select(0, self._tensor(taken)), entropy, values

    def _taken(self, inputs: Inputs, actions: ArrayLike) -> NDArray[np.int64]:
        """Return (n,) where each of `actions` stands among the m legal ones."""
        (taken,) = np.nonzero(inputs.actions == np.repeat(np.asarray(actions), inputs.counts))
        if len(taken) != len(inputs.counts):
            raise InputError("cannot evaluate an action that its decision's mask did not allow")
        return taken

    def _scores(self, inputs: Inputs, critic_features: Floats | None) -> tuple[Tensor, Tensor, Tensor]:
        """Return the scores of the m legal actions, the decision that each belongs to, and the values (n,)."""
        self._config.check(inputs)
        layers: Any = self.layers
        owners = self._tensor(inputs.owners)
        encoded = relu(layers.second(relu(layers.first(self._tensor(inputs.positions)))))
        gate, readout = layers.gate(encoded).float(), layers.readout(encoded).float()
        if critic_features is None:
            critic_features = np.zeros((len(encoded), self._config.features.CRITIC_WIDTH), np.float32)
        hidden_cards = self._tensor(critic_features).to(encoded.dtype)
        critic = relu(layers.critic(torch.cat([encoded, hidden_cards], dim=1))).float()
        with torch.autocast(encoded.device.type, enabled=False):
            hidden = linear(self._tensor(inputs.action_features), layers.scorer.weight)
            hidden = relu(hidden + (gate + layers.scorer.bias).index_select(0, owners))
            return (hidden * readout.index_select(0, owners)).sum(dim=1), owners, layers.value(critic)[:, 0]

    def _tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=next(self.parameters()).device)

    def tensors(self) -> Tensors:
        """Return a copy of the weights as NumPy arrays, named as in a weights file."""
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.layers.state_dict().items()}

    def load_tensors(self, tensors: Tensors) -> None:
        """Take these weights. Those of a network of another shape are refused, and change nothing."""
        # PyTorch would copy the layers that fit before it complained of the rest.
        if {name: each.shape for name, each in tensors.items()} != self._config.tensor_shapes(self.widths):
            raise InputError(
                f"these weights do not fit a network with widths={self.widths} and features_version="
                f"{self.features_version}: make it with those of the network that they come from. "
                "An EightsPolicy takes its version from the environment's observation_version"
            )
        self.layers.load_state_dict({name: torch.tensor(tensor) for name, tensor in tensors.items()})

    def agent(self, seed: int | None = None) -> PolicyAgent:
        """Return a frozen copy that plays without PyTorch: an opponent, or an entrant for the arena."""
        return PolicyAgent(self._weights({}), seed)

    def save(
        self, path: str | os.PathLike[str], *, overwrite: bool = False, training: dict[str, Any] | None = None
    ) -> None:
        """Write a weights file, which every command takes as a bot. `training` is a note kept in it, as JSON."""
        check_writable(path, overwrite=overwrite)
        save_weights(path, self._weights(training or {}))

    def _weights(self, training: dict[str, Any]) -> Weights:
        tensors = self.tensors()
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise InputError("the network's weights are not all finite: its training has diverged")
        return Weights((Network(tensors),), training, self._config)

    @classmethod
    def load(cls, source: str | os.PathLike[str], rules: Rules | None = None) -> Self:
        """Read a weights file or a trained bot. Of several networks, take the one that plays `rules`."""
        twin = NumpyNetwork.load(source, rules)
        network = cls(
            ModelConfig(twin.features_version).network.widths_of(twin.tensors), twin.features_version
        )
        network.load_tensors(twin.tensors)
        return network
