"""Decisions as every network takes them, each with its own legal actions, and the choice among those."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Tensors = Mapping[str, Floats]


class Inputs(NamedTuple):
    """n decisions, with their m legal actions end to end."""

    positions: Floats  # (n, POSITION_WIDTH)
    action_features: Floats  # (m, ACTION_WIDTH)
    actions: NDArray[np.int64]  # (m,) ids
    counts: NDArray[np.int64]  # (n,) how many of the m belong to each decision

    @property
    def starts(self) -> NDArray[np.int64]:
        starts: NDArray[np.int64] = self.counts.cumsum() - self.counts
        return starts

    @property
    def owners(self) -> NDArray[np.int64]:
        """(m,) the decision that each action belongs to."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def take(self, decisions: NDArray[np.int64]) -> "Inputs":
        """These decisions alone, given by index."""
        counts = self.counts[decisions]
        rows = np.repeat(self.starts[decisions] - (np.cumsum(counts) - counts), counts)
        rows += np.arange(len(rows))
        return Inputs(
            self.positions.take(decisions, 0), self.action_features.take(rows, 0), self.actions[rows], counts
        )

    @classmethod
    def concatenate(cls, parts: Iterable["Inputs"]) -> "Inputs":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def softmax(self, logits: Floats, temperature: float = 1.0) -> Floats:
        """(m,) probabilities, which add up to 1 within each decision."""
        starts, counts = self.starts, self.counts
        odds = np.exp((logits - np.maximum.reduceat(logits, starts).repeat(counts)) / np.float32(temperature))
        probs: Floats = odds / np.add.reduceat(odds, starts).repeat(counts)
        return probs

    def sample(self, probs: Floats, rng: np.random.Generator) -> NDArray[np.int64]:
        """(n,) an index into the m actions for each decision."""
        ends, running = self.counts.cumsum(), np.zeros(len(probs) + 1)
        probs.cumsum(dtype=np.float64, out=running[1:])
        low, high = running[ends - self.counts], running[ends]
        chosen = running.searchsorted(low + rng.random(len(ends)) * (high - low), side="right")
        within: NDArray[np.int64] = np.minimum(chosen, ends) - 1
        return within
