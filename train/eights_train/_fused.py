"""The network's last step as two compiled loops, forwards and backwards.

From each legal action's hidden layer to its decision's log-probability and entropy, PyTorch makes a dozen passes
over every action, and two dozen small calls. `PolicyNetwork.evaluate` is the plain form, and a test compares them.
"""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from eights_agents._policy import Floats, Inputs
from eights_env._engine.api import kernel
from eights_train._network import PolicyNetwork

Vector = NDArray[np.int64]
Layers = tuple[Floats, Floats, Floats]  # projected (m, width), gate (n, width) and readout (n, width)
Outputs = tuple[Floats, Floats]  # (n,) each: the taken action's log-probability, and the entropy

_ZERO = np.float32(0)


@kernel
def _forward(layers: Layers, counts: Vector, taken: Vector, log_probs: Floats, out: Outputs) -> None:
    """Fill `out`, and `log_probs` (m,) for every action."""
    (projected, gate, readout), first = layers, 0
    for decision, count in enumerate(counts):
        actions, peak, total, entropy = range(first, first + count), np.float32(-np.inf), _ZERO, _ZERO
        for action in actions:
            score = _ZERO
            for unit in range(gate.shape[1]):
                score += max(projected[action, unit] + gate[decision, unit], _ZERO) * readout[decision, unit]
            log_probs[action], peak = score, max(peak, score)
        for action in actions:
            total += math.exp(log_probs[action] - peak)
        for action in actions:
            log_probs[action] -= peak + math.log(total)
            entropy -= math.exp(log_probs[action]) * log_probs[action]
        out[0][decision], out[1][decision] = log_probs[taken[decision]], entropy
        first += count


@kernel
def _backward(
    layers: Layers,
    counts: Vector,
    taken: Vector,
    log_probs: Floats,
    entropy: Floats,
    by: Outputs,
    out: Layers,
) -> None:
    """Given the loss's slopes `by` the outputs, fill `out` with those by the layers. Its last two start as zeros."""
    (projected, gate, readout), (by_projected, by_gate, by_readout), first = layers, out, 0
    for decision, count in enumerate(counts):
        for action in range(first, first + count):
            prob = math.exp(log_probs[action])
            by_score = by[0][decision] * (np.float32(action == taken[decision]) - prob)
            by_score -= by[1][decision] * prob * (log_probs[action] + entropy[decision])
            for unit in range(gate.shape[1]):
                hidden = max(projected[action, unit] + gate[decision, unit], _ZERO)
                by_projected[action, unit] = slope = (
                    by_score * readout[decision, unit] * np.float32(hidden > 0)
                )
                by_gate[decision, unit] += slope
                by_readout[decision, unit] += by_score * hidden
        first += count


class _LogProbAndEntropy(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, counts: Vector, taken: Vector, *tensors: Tensor) -> tuple[Tensor, ...]:
        layers: Any = tuple(tensor.detach().numpy() for tensor in tensors)
        log_probs = np.empty(len(layers[0]), np.float32)
        out = np.empty(len(counts), np.float32), np.empty(len(counts), np.float32)
        _forward(layers, counts, taken, log_probs, out)
        ctx.saved = layers, counts, taken, log_probs, out[1]
        return tuple(map(torch.from_numpy, out))

    @staticmethod
    def backward(ctx: Any, *slopes: Tensor) -> Any:
        projected, gate, readout = ctx.saved[0]
        out = np.empty_like(projected), np.zeros_like(gate), np.zeros_like(readout)
        _backward(*ctx.saved, tuple(slope.contiguous().numpy() for slope in slopes), out)  # type: ignore[call-arg]
        return None, None, *map(torch.from_numpy, out)


class FusedNetwork(PolicyNetwork):
    """The same network, quicker to train on a CPU."""

    def evaluate(
        self, inputs: Inputs, actions: ArrayLike, critic_features: Floats | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        *layers, values = self._activations(inputs, critic_features)
        log_probs, entropy = _LogProbAndEntropy.apply(inputs.counts, self._taken(inputs, actions), *layers)
        return log_probs, entropy, values
