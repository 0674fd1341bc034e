"""The trained network, run by NumPy. `eights_train` has the same one in PyTorch.

Two layers read the position. From that reading come a bias and a set of output weights for one small layer,
which scores each legal action in turn.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

POSITION_WIDTH = 128
ACTION_WIDTH = 32
SECRETS_WIDTH = 16  # what only the critic is told, and only in training

Floats = NDArray[np.float32]
Tensors = Mapping[str, Floats]


class Inputs(NamedTuple):
    """n decisions, with their m legal actions end to end."""

    positions: Floats  # (n, POSITION_WIDTH)
    options: Floats  # (m, ACTION_WIDTH)
    actions: NDArray[np.int64]  # (m,) ids
    counts: NDArray[np.int64]  # (n,) how many of the m belong to each decision

    @property
    def starts(self) -> NDArray[np.int64]:
        return np.cumsum(self.counts) - self.counts

    def take(self, decisions: NDArray[np.int64]) -> "Inputs":
        counts = self.counts[decisions]
        options = np.repeat(self.starts[decisions] - (np.cumsum(counts) - counts), counts)
        options += np.arange(len(options))
        return Inputs(
            self.positions.take(decisions, 0), self.options.take(options, 0), self.actions[options], counts
        )


def tensor_shapes(first: int, second: int, scorer: int, critic: int) -> dict[str, tuple[int, ...]]:
    """Every tensor of a network whose layers have these widths."""
    layers = {
        "first": (first, POSITION_WIDTH),
        "second": (second, first),
        "gate": (scorer, second),
        "readout": (scorer, second),
        "scorer": (scorer, ACTION_WIDTH),
        "critic": (critic, second + SECRETS_WIDTH),
        "value": (1, critic),
    }
    weights = {f"{name}.weight": shape for name, shape in layers.items()}
    return weights | {f"{name}.bias": shape[:1] for name, shape in layers.items()}


def widths_of(tensors: Tensors) -> tuple[int, int, int, int]:
    first, second, scorer, critic = (
        len(tensors[f"{name}.bias"]) for name in ("first", "second", "scorer", "critic")
    )
    return first, second, scorer, critic


def _linear(tensors: Tensors, layer: str, values: Floats) -> Floats:
    result: Floats = values @ tensors[f"{layer}.weight"].T
    result += tensors[f"{layer}.bias"]
    return result


def _relu(values: Floats) -> Floats:
    return np.maximum(values, 0, out=values)


def read_positions(tensors: Tensors, positions: Floats) -> Floats:
    return _relu(_linear(tensors, "second", _relu(_linear(tensors, "first", positions))))


def score_actions(tensors: Tensors, reading: Floats, inputs: Inputs) -> Floats:
    """(m,) logits."""
    hidden = inputs.options @ tensors["scorer.weight"].T
    hidden += np.repeat(_linear(tensors, "gate", reading) + tensors["scorer.bias"], inputs.counts, axis=0)
    logits: Floats = np.einsum(
        "ij,ij->i", _relu(hidden), np.repeat(_linear(tensors, "readout", reading), inputs.counts, axis=0)
    )
    return logits


def criticise(tensors: Tensors, reading: Floats, secrets: Floats) -> Floats:
    """(n,) values."""
    return _linear(tensors, "value", _relu(_linear(tensors, "critic", np.hstack([reading, secrets]))))[:, 0]


def chances(logits: Floats, inputs: Inputs, temperature: float) -> Floats:
    """(m,) a softmax within each decision."""
    starts = inputs.starts
    odds = np.exp(
        (logits - np.repeat(np.maximum.reduceat(logits, starts), inputs.counts)) / np.float32(temperature)
    )
    result: Floats = odds / np.repeat(np.add.reduceat(odds, starts), inputs.counts)
    return result


def draw_options(shares: Floats, inputs: Inputs, rng: np.random.Generator) -> NDArray[np.int64]:
    """(n,) an index into the m options for each decision, drawn by their chances."""
    starts = inputs.starts
    running = np.concatenate([[0], np.cumsum(shares, dtype=np.float64)])
    low, high = running[starts], running[starts + inputs.counts]
    chosen = np.searchsorted(running, low + rng.random(len(starts)) * (high - low), side="right") - 1
    within: NDArray[np.int64] = np.minimum(chosen, starts + inputs.counts - 1)
    return within
