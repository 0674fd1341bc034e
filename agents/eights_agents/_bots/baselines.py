"""Two bots that think about nothing."""

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots.batched import BatchedAgent, Bytes, sensible
from eights_env._engine.api import nth_bit, popcount


def _any_of(masks: Bytes, rng: np.random.Generator) -> NDArray[np.int64]:
    legal = np.packbits(masks, axis=1, bitorder="little").view("<i8")[:, 0]
    chosen = nth_bit(legal, (rng.random(len(masks)) * popcount(legal)).astype(np.int64))
    return np.where(legal != 0, chosen, -1)


class Uniform(BatchedAgent):
    """Any legal action, needless draws included."""

    def _choose(self, observations: Bytes, masks: Bytes) -> NDArray[np.int64]:
        return _any_of(masks, self._rng)


class RandomCard(BatchedAgent):
    """A random card; draws only when stuck."""

    def _choose(self, observations: Bytes, masks: Bytes) -> NDArray[np.int64]:
        return _any_of(sensible(masks, only_when_stuck=True), self._rng)
