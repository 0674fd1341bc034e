"""The architecture `action-scorer`, compiled for play. `eights_train` has the same one in PyTorch.

Two layers encode the position. From that encoding come a bias and a set of output weights for one small layer,
which scores each legal action in turn.

Half of the features and up to six in seven hidden units are zero. The kernels never read their weights, which makes
them several times as fast as dense products. A decision's logits do not depend on the rest of its batch.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eights_agents._policy.inputs import Floats, Inputs, Tensors
from eights_env._engine.api import Vector, jitable, kernel, popcount
from eights_env._engine.api import vectors as v

_TILE = v.LANES  # a layer's outputs that are summed at once, in registers
_ONE = np.uint64(1)


def tensor_shapes(feature_widths: Sequence[int], widths: Sequence[int]) -> dict[str, tuple[int, ...]]:
    """Return the shape of every tensor, from the widths of the three kinds of features and of the four layers."""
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


class Scorer:
    """One network's tensors, arranged for the kernel."""

    def __init__(self, tensors: Tensors) -> None:
        names = "first", "second", "gate", "readout", "scorer"
        self._layers = tuple(_tiled(tensors[f"{name}.weight"], tensors[f"{name}.bias"]) for name in names)
        self._units = _TILE * sum(map(len, self._layers[:-1]))
        on_encoding, on_features = np.hsplit(tensors["critic.weight"], [len(tensors["second.bias"])])
        bias, self._value_bias = tensors["critic.bias"], tensors["value.bias"].item()
        value = np.pad(tensors["value.weight"][0], (0, -len(bias) % _TILE)).astype(np.float32)
        self._critic = _tiled(on_encoding, bias), _tiled(on_features, np.zeros_like(bias)), value

    def __call__(self, inputs: Inputs) -> Floats:
        """Return the logits (m,) of inputs from `featurize`."""
        return self._forward(inputs)[0]

    def with_values(self, inputs: Inputs, critic_features: Floats) -> tuple[Floats, Floats]:
        """Return the logits (m,), and the critic's values (n,) given its own features (n, CRITIC_WIDTH)."""
        (logits, scratch), rows = self._forward(inputs), len(inputs.counts)
        first, second = (_TILE * len(layer) for layer in self._layers[:2])
        values = np.full(rows, self._value_bias, np.float32)
        features = _fit(critic_features, rows, self._critic[1])
        _add_values(self._critic, scratch[rows * first :], second, features, values)
        return logits, values

    def _forward(self, inputs: Inputs) -> tuple[Floats, Floats]:
        rows, logits = len(inputs.counts), np.zeros(len(inputs.actions), np.float32)
        positions = _fit(inputs.positions, rows, self._layers[0])
        actions = _fit(inputs.action_features, len(logits), self._layers[-1])
        scratch = np.empty(rows * self._units, np.float32)
        _score(self._layers, (positions, actions, inputs.counts), scratch, logits)
        return logits, scratch


scorer = Scorer


def _fit(values: Floats, rows: int, tiles: Floats) -> Floats:
    """Return a layer's inputs as `_linear` needs them: contiguous float32, with _TILE entries or more."""
    if values.shape != (rows, tiles.shape[1] - 1):
        raise ValueError(f"the layer takes shape {rows, tiles.shape[1] - 1}, not {values.shape}")
    padded = values if values.size >= _TILE else np.concatenate([values, np.zeros((_TILE, values.shape[1]))])
    return np.ascontiguousarray(padded, np.float32)


def _tiled(weight: Floats, bias: Floats) -> Floats:
    """Return (tiles, inputs + 1, _TILE): each tile's weights and then its bias, starting on a cache line."""
    matrix = np.pad(np.vstack([weight.T, bias]), ((0, 0), (0, -len(bias) % _TILE)))
    raw = np.empty(matrix.size + 16, np.float32)
    tiles = raw[-raw.ctypes.data % 64 // 4 :][: matrix.size].reshape(-1, len(matrix), _TILE)
    tiles[:] = matrix.reshape(len(matrix), -1, _TILE).swapaxes(0, 1)
    return tiles


@jitable
def _linear(tile: Floats, values: Floats, start: int) -> Vector:
    """Return a tile's outputs for the inputs from flat index `start` of `values`, which has _TILE entries or more."""
    width = len(tile) - 1
    outputs = v.load(tile, width * _TILE, _TILE)
    for first in range(0, width, _TILE):
        at = min(start + first, values.size - _TILE)  # never read beyond the end
        used = np.uint64(v.nonzero(v.load(values, at, _TILE))) >> np.uint64(start + first - at)
        used &= ~np.uint64(0) >> np.uint64(max(first + _TILE - width, 0))
        while used:
            index = first + popcount(~used & used - _ONE)
            used &= used - _ONE
            outputs = outputs + v.load(tile, index * _TILE, _TILE) * values.flat[start + index]
    return outputs


@jitable
def _layer(tiles: Floats, values: Floats, rows: int, stride: int, floor: float, out: Floats) -> int:
    """Write max(values @ weights + bias, floor) to the start of `out`, and return the width of its rows."""
    width = len(tiles) * _TILE
    for index in range(len(tiles)):  # outermost, so that a tile stays in the nearest cache
        for row in range(rows):
            outputs = _linear(tiles[index], values, row * stride)
            v.store(out, row * width + index * _TILE, v.maximum(outputs, floor))
    return width


@kernel
def _score(layers: tuple[Floats, ...], inputs: Any, scratch: Floats, logits: Floats) -> None:
    """Add to `logits`. `scratch` has room for the outputs of the first four layers, one after another."""
    (first, second, gate, readout, scorer), (positions, action_features, counts) = layers, inputs
    rows, hidden = len(counts), scratch
    width = _layer(first, positions, rows, positions.shape[1], 0.0, hidden)
    encoded = hidden[rows * width :]
    width = _layer(second, hidden, rows, width, 0.0, encoded)
    gates = encoded[rows * width :]
    readouts = gates[rows * _layer(gate, encoded, rows, width, -np.inf, gates) :]
    width = _layer(readout, encoded, rows, width, -np.inf, readouts)
    for index in range(len(scorer)):
        stop = 0
        for row in range(rows):
            at = row * width + index * _TILE
            bias, weights = v.load(gates, at, _TILE), v.load(readouts, at, _TILE)
            start, stop = stop, stop + counts[row]
            for action in range(start, stop):
                units = _linear(scorer[index], action_features, action * action_features.shape[1])
                logits[action] += v.total(v.maximum(units + bias, 0) * weights)


@kernel
def _add_values(critic: Any, encoded: Floats, width: int, features: Floats, values: Floats) -> None:
    """Add the critic's output to `values`. `encoded` is flat, with `width` entries for each row."""
    on_encoding, on_features, value = critic
    for index in range(len(on_encoding)):
        for row in range(len(values)):
            units = _linear(on_encoding[index], encoded, row * width)
            units = units + _linear(on_features[index], features, row * features.shape[1])
            values[row] += v.total(v.maximum(units, 0) * v.load(value, index * _TILE, _TILE))
