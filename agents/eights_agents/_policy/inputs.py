"""Decisions as every network takes them, each with its own legal actions, and the choice among those."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_env._engine.api import kernel
from eights_env._support import InputError

Floats = NDArray[np.float32]
Tensors = Mapping[str, Floats]

_MISCOUNTED = "there must be one number for each action of these inputs"


class Inputs(NamedTuple):
    """The features of n decisions, with their m legal actions end to end."""

    positions: Floats  # (n, POSITION_WIDTH)
    action_features: Floats  # (m, ACTION_WIDTH)
    actions: NDArray[np.int64]  # (m,) ids
    counts: NDArray[np.int64]  # (n,) how many of the m belong to each decision

    @property
    def starts(self) -> NDArray[np.int64]:
        """(n,) the index of each decision's first action."""
        starts: NDArray[np.int64] = self.counts.cumsum() - self.counts
        return starts

    @property
    def owners(self) -> NDArray[np.int64]:
        """(m,) the decision that each action belongs to."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def take(self, decisions: NDArray[np.int64]) -> "Inputs":
        """Return the inputs of these decisions alone, given by index."""
        counts = self.counts[decisions]
        rows = np.repeat(self.starts[decisions] - (np.cumsum(counts) - counts), counts)
        rows += np.arange(len(rows))
        positions, action_features = self.positions.take(decisions, 0), self.action_features.take(rows, 0)
        return Inputs(positions, action_features, self.actions[rows], counts)

    @classmethod
    def concatenate(cls, parts: Iterable["Inputs"]) -> "Inputs":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def softmax(self, logits: Floats, temperature: float = 1.0) -> Floats:
        """Return (m,) probabilities, which add up to 1 within each decision."""
        probs = np.array(logits, np.float32)
        if probs.ndim != 1 or not _softmax(probs, self.counts, 1 / temperature):
            raise InputError(_MISCOUNTED)
        return probs

    def sample(self, probs: Floats, rng: np.random.Generator) -> NDArray[np.int64]:
        """Return (n,) an index into the m actions for each decision, drawn by their probabilities."""
        chosen = np.empty(len(self.counts), np.int64)
        probs = np.asarray(probs, np.float32)
        if probs.ndim != 1 or not _sample(probs, self.counts, rng.random(len(chosen)), chosen):
            raise InputError(_MISCOUNTED)
        return chosen


@kernel
def _softmax(values: Floats, counts: NDArray[np.int64], scale: float) -> bool:
    """Turn logits into probabilities in place. Return whether `counts` fits them."""
    stop = 0
    for count in counts:
        start, stop = stop, stop + count
        if not start <= stop <= len(values):
            return False
        peak, total = np.float32(-np.inf), np.float32(0)
        for index in range(start, stop):
            peak = max(peak, values[index])
        for index in range(start, stop):
            values[index] = math.exp(np.float32((values[index] - peak) * scale))
            total += values[index]
        for index in range(start, stop):
            values[index] /= total
    return stop == len(values)


@kernel
def _sample(
    probs: Floats, counts: NDArray[np.int64], uniforms: NDArray[np.float64], chosen: NDArray[np.int64]
) -> bool:
    """Fill `chosen` by the inverse of each decision's distribution. Return whether `counts` fits `probs`."""
    stop = 0
    for row in range(len(counts)):
        start, stop = stop, stop + counts[row]
        if not start <= stop <= len(probs):
            return False
        total = 0.0
        for index in range(start, stop):
            total += probs[index]
        left, passed = uniforms[row] * total, 0
        for index in range(start, stop - 1):
            left -= probs[index]
            passed += left >= 0
        chosen[row] = start + passed
    return stop == len(probs)
