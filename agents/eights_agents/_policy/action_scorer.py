"""The architecture `action-scorer`, run by NumPy. `eights_train` has the same one in PyTorch.

Two layers encode the position. From that encoding come a bias and a set of output weights for one small layer,
which scores each legal action in turn.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from eights_agents._policy.inputs import Floats, Inputs, Tensors
from eights_env._engine.api import jitable, kernel


def tensor_shapes(feature_widths: Sequence[int], widths: Sequence[int]) -> dict[str, tuple[int, ...]]:
    position, action, critic_features = feature_widths
    first, second, scorer, critic = widths
    layers = {
        "first": (first, position),
        "second": (second, first),
        "gate": (scorer, second),
        "readout": (scorer, second),
        "scorer": (scorer, action),
        "critic": (critic, second + critic_features),
        "value": (1, critic),
    }
    weights = {f"{name}.weight": shape for name, shape in layers.items()}
    return weights | {f"{name}.bias": shape[:1] for name, shape in layers.items()}


def widths_of(tensors: Tensors) -> tuple[int, ...]:
    return tuple(len(tensors[f"{name}.bias"]) for name in ("first", "second", "scorer", "critic"))


def _linear(tensors: Tensors, layer: str, values: Floats) -> Floats:
    result: Floats = values @ tensors[f"{layer}.weight"].T
    result += tensors[f"{layer}.bias"]
    return result


def _relu(values: Floats) -> Floats:
    return np.maximum(values, 0, out=values)


def encode(tensors: Tensors, positions: Floats) -> Floats:
    return _relu(_linear(tensors, "second", _relu(_linear(tensors, "first", positions))))


def logits(tensors: Tensors, encoded: Floats, inputs: Inputs) -> Floats:
    hidden = inputs.action_features @ tensors["scorer.weight"].T
    hidden += np.repeat(_linear(tensors, "gate", encoded) + tensors["scorer.bias"], inputs.counts, axis=0)
    readout = np.repeat(_linear(tensors, "readout", encoded), inputs.counts, axis=0)
    scores: Floats = np.einsum("ij,ij->i", _relu(hidden), readout)
    return scores


def value(tensors: Tensors, encoded: Floats, critic_features: Floats) -> Floats:
    hidden = _relu(_linear(tensors, "critic", np.hstack([encoded, critic_features])))
    return _linear(tensors, "value", hidden)[:, 0]


class Scorer:
    """`logits` of `encode`, with the gate and the readout as one layer."""

    def __init__(self, tensors: Tensors) -> None:
        gate = _matrix(tensors, "gate")
        gate[-1] += tensors["scorer.bias"]
        heads = np.hstack([gate, _matrix(tensors, "readout")])
        self._layers = _matrix(tensors, "first"), _matrix(tensors, "second"), heads
        self._per_action = np.ascontiguousarray(tensors["scorer.weight"].T)
        self._room = sum(layer.shape[1] for layer in (*self._layers, self._per_action))

    def logits(self, inputs: Inputs) -> Floats:
        first, second, heads = self._layers
        both = _through(heads, _through(second, _through(first, inputs.positions, 0.0), 0.0), -np.inf)
        hidden, scores = inputs.action_features @ self._per_action, np.empty(len(inputs.actions), np.float32)
        _read_out(both, hidden, inputs.counts, scores)
        return scores

    def logits_of_one(self, inputs: Inputs) -> Floats:
        scores, scratch = np.empty(len(inputs.actions), np.float32), np.zeros(self._room, np.float32)
        _score_one(*self._layers, self._per_action, inputs.positions, inputs.action_features, scratch, scores)
        return scores


scorer = Scorer


def _matrix(tensors: Tensors, layer: str) -> Floats:
    """(inputs + 1, outputs): the weights, then the bias."""
    return np.ascontiguousarray(
        np.vstack([tensors[f"{layer}.weight"].T, tensors[f"{layer}.bias"]]), np.float32
    )


def _through(matrix: Floats, values: Floats, floor: float) -> Floats:
    result: Floats = values @ matrix[:-1]
    _add_and_floor(result, matrix[-1], floor)
    return result


@kernel
def _add_and_floor(values: Floats, bias: Floats, floor: float) -> None:
    for row in range(len(values)):
        for unit in range(len(bias)):
            values[row, unit] = max(values[row, unit] + bias[unit], np.float32(floor))


@jitable
def _score(both: Floats, hidden: Floats) -> float:
    """From a position's gate and readout, end to end, and an action's `hidden`, which is overwritten."""
    width = len(hidden)
    readout = both[width:]
    for unit in range(width):
        hidden[unit] = max(hidden[unit] + both[unit], np.float32(0)) * readout[unit]
    score = np.float32(0)
    for unit in range(width):
        score += hidden[unit]
    return float(score)


@kernel
def _read_out(both: Floats, hidden: Floats, counts: NDArray[np.int64], scores: Floats) -> None:
    action = 0
    for decision in range(len(counts)):
        for _ in range(counts[decision]):
            scores[action] = _score(both[decision], hidden[action])
            action += 1


@jitable
def _add_product(values: Floats, floor: float, matrix: Floats, out: Floats) -> None:
    """Add max(values, floor) @ matrix to `out`, with any bias. Most rows are for a zero, and are never read."""
    for row in range(len(matrix)):
        factor = np.float32(max(values[row], floor) if row < len(values) else 1)
        if factor:
            for column in range(len(out)):
                out[column] += factor * matrix[row, column]


@kernel
def _score_one(
    first: Floats,
    second: Floats,
    heads: Floats,
    per_action: Floats,
    positions: Floats,
    action_features: Floats,
    scratch: Floats,
    scores: Floats,
) -> None:
    """`scratch` holds zeros, as many as the four layers have outputs."""
    values, floor = positions[0], -np.inf
    for layer in (first, second, heads):
        out, scratch = scratch[: layer.shape[1]], scratch[layer.shape[1] :]
        _add_product(values, floor, layer, out)
        values, floor = out, 0.0
    for action in range(len(scores)):
        for unit in range(len(scratch)):
            scratch[unit] = 0
        _add_product(action_features[action], -np.inf, per_action, scratch)
        scores[action] = _score(values, scratch)
