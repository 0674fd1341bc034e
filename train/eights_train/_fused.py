"""The network's forward and backward passes, written out for a CPU.

On layers this small, autograd's hundred or so calls take longer than the arithmetic. Every process of a team pays
for them in full, so they also limit what more cores gain. `PolicyNetwork` is the plain form; a test compares them.
"""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from eights_agents._policy import Floats, Inputs, Tensors
from eights_env._engine.api import kernel
from eights_train._network import PolicyNetwork

Vector = NDArray[np.int64]

_ZERO = np.float32(0)
_ROWS = 64  # batches are padded to a multiple, since PyTorch prepares new kernels for each new size
_HEADS = "gate", "readout", "critic"


@kernel
def _score(projected: Floats, heads: Floats, counts: Vector, log_probs: Floats, entropy: Floats) -> None:
    """Fill `log_probs` (m,) and `entropy` (n,). `projected` (m, width) becomes the actions' hidden layer."""
    width, first = projected.shape[1], 0
    for decision, count in enumerate(counts):
        actions, peak, total, spread = range(first, first + count), np.float32(-np.inf), _ZERO, _ZERO
        gate, readout = heads[decision, :width], heads[decision, width:]
        for action in actions:
            hidden, score = projected[action], _ZERO
            for unit in range(width):
                hidden[unit] = max(hidden[unit] + gate[unit], _ZERO)
            for unit in range(width):
                score += hidden[unit] * readout[unit]
            log_probs[action], peak = score, max(peak, score)
        for action in actions:
            total += math.exp(log_probs[action] - peak)
        shift = peak + math.log(total)
        for action in actions:
            log_probs[action] -= shift
            spread -= math.exp(log_probs[action]) * log_probs[action]
        entropy[decision] = spread
        first += count


@kernel
def _unscore(
    hidden: Floats, heads: Floats, counts: Vector, by_scores: Floats, by_projected: Floats, by_heads: Floats
) -> None:
    """From the loss's slopes by the scores, fill `by_projected` and add to `by_heads`."""
    width, first = hidden.shape[1], 0
    for decision, count in enumerate(counts):
        readout, by_gate, by_readout = heads[decision, width:], by_heads[decision], by_heads[decision, width:]
        for action in range(first, first + count):
            by_score, units, slopes = by_scores[action], hidden[action], by_projected[action]
            for unit in range(width):
                slopes[unit] = by_score * readout[unit] * np.float32(units[unit] > 0)
            for unit in range(width):
                by_gate[unit] += slopes[unit]
            for unit in range(width):
                by_readout[unit] += by_score * units[unit]
        first += count


class Layers:
    """Weights laid out for a `Pass`. The large products are PyTorch's, in the type that autocast asks for.

    The gate, the readout and the critic all read the encoding, so they make one layer: the heads.
    """

    def __init__(self, tensors: Tensors) -> None:
        self.dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else torch.float32
        self.tensors, encoding = tensors, len(tensors["second.bias"])
        weights = np.concatenate([tensors[f"{name}.weight"][:, :encoding] for name in _HEADS])
        biases = (
            tensors["gate.bias"] + tensors["scorer.bias"],
            tensors["readout.bias"],
            tensors["critic.bias"],
        )
        dense = [(tensors[f"{name}.weight"], tensors[f"{name}.bias"]) for name in ("first", "second")]
        dense.append((weights, np.concatenate(biases)))
        self.dense = [(self.cast(weight), self.cast(bias)) for weight, bias in dense]
        self.told = tensors["critic.weight"][:, encoding:]  # the weights of the critic's own features

    def cast(self, array: Floats) -> Tensor:
        return torch.from_numpy(array).to(self.dtype)


class Pass:
    """The network on n decisions: `log_probs` (m,) for all their legal actions, `entropy` and `values` (n,)."""

    def __init__(self, layers: Layers, inputs: Inputs, critic_features: Floats) -> None:
        self._layers, self._inputs, self._told = layers, inputs, critic_features
        tensors, (count, width) = layers.tensors, inputs.positions.shape
        flow = torch.zeros(count + -count % _ROWS, width, dtype=layers.dtype)
        flow[:count] = torch.from_numpy(inputs.positions)
        self._flows: list[Tensor] = []  # into each dense layer
        for weight, bias in layers.dense:
            self._flows.append(flow.relu_() if self._flows else flow)
            flow = torch.nn.functional.linear(flow, weight, bias)
        self._heads = flow.float().numpy()

        self._hidden = inputs.action_features @ tensors["scorer.weight"].T
        self.log_probs, self.entropy = np.empty(len(self._hidden), np.float32), np.empty(count, np.float32)
        _score(self._hidden, self._heads, inputs.counts, self.log_probs, self.entropy)

        self._critic = critic_features @ layers.told.T
        self._critic += self._heads[:count, -len(layers.told) :]
        np.maximum(self._critic, 0, out=self._critic)
        self.values = self._critic @ tensors["value.weight"][0] + tensors["value.bias"]

    def gradients(self, taken: Vector, by_taken: Floats, by_entropy: Floats, by_values: Floats) -> Tensors:
        """By name, given the loss's slopes (n,) by the log-probabilities at `taken`, the entropy and the values."""
        layers, inputs, owners = self._layers, self._inputs, self._inputs.owners
        surprise = self.log_probs + self.entropy[owners]
        by_scores = -np.exp(self.log_probs) * (by_taken[owners] + by_entropy[owners] * surprise)
        by_scores[taken] += by_taken
        by_projected, by_heads = np.empty_like(self._hidden), np.zeros_like(self._heads)
        _unscore(self._hidden, self._heads, inputs.counts, by_scores, by_projected, by_heads)
        by_critic = by_values[:, None] * layers.tensors["value.weight"]
        by_critic *= self._critic > 0
        by_heads[: len(by_critic), -len(layers.told) :] = by_critic

        found, slope = {}, layers.cast(by_heads)
        for index, name in reversed(list(enumerate(("first", "second", "heads")))):
            flow = self._flows[index]
            found[f"{name}.weight"] = (slope.T @ flow).float().numpy()
            found[f"{name}.bias"] = slope.sum(dim=0).float().numpy()
            if index:
                slope = torch.ops.aten.threshold_backward(slope @ layers.dense[index][0], flow, 0)

        width = self._hidden.shape[1]
        parts = slice(width), slice(width, 2 * width), slice(2 * width, None)
        for kind in "weight", "bias":
            heads = found.pop(f"heads.{kind}")
            found |= {f"{name}.{kind}": heads[part] for name, part in zip(_HEADS, parts, strict=True)}
        return found | {
            "critic.weight": np.hstack([found["critic.weight"], by_critic.T @ self._told]),
            "scorer.weight": by_projected.T @ inputs.action_features,
            "scorer.bias": found["gate.bias"].copy(),
            "value.weight": by_values[None] @ self._critic,
            "value.bias": by_values.sum(keepdims=True),
        }


class _Evaluate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, done: Pass, taken: Vector, names: list[str], *_: Tensor) -> tuple[Tensor, ...]:
        ctx.saved = done, taken, names
        return tuple(map(torch.from_numpy, (done.log_probs[taken], done.entropy, done.values)))

    @staticmethod
    def backward(ctx: Any, *slopes: Tensor) -> Any:
        done, taken, names = ctx.saved
        found = done.gradients(taken, *(slope.numpy() for slope in slopes))
        return None, None, None, *(torch.from_numpy(found[name]) for name in names)


class FusedNetwork(PolicyNetwork):
    """The same network, quicker to train on a CPU."""

    def evaluate(
        self, inputs: Inputs, actions: ArrayLike, critic_features: Floats | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        parts = dict(self.layers.named_parameters())
        layers = Layers({name: part.detach().numpy() for name, part in parts.items()})
        done = Pass(layers, inputs, self._told(inputs, critic_features))
        apply: Any = _Evaluate.apply
        found = apply(done, self._taken(inputs, actions), list(parts), *parts.values())
        return found[0], found[1], found[2]
