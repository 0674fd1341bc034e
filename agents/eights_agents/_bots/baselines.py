"""The two random baselines."""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eights_agents._bots.batched import BatchedAgent, Bytes, prune_masks
from eights_env import observation
from eights_env._engine.api import nth_bit, popcount


def _any_of(masks: Bytes, rng: np.random.Generator) -> NDArray[np.int64]:
    legal = np.packbits(masks, axis=1, bitorder="little").view("<i8")[:, 0]
    chosen = nth_bit(legal, (rng.random(len(masks)) * popcount(legal)).astype(np.int64))
    return np.where(legal != 0, chosen, -1)


class _Uniform(BatchedAgent):
    """Chooses uniformly among the actions that it considers."""

    @abstractmethod
    def _considered(self, masks: Bytes) -> Bytes: ...

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> NDArray[np.float64]:
        """Return (n, 59) the probability of each action; all zero where none is legal."""
        considered = self._considered(self._checked(observations, masks)[1]) != 0
        shares: NDArray[np.float64] = considered / np.maximum(considered.sum(axis=1, keepdims=True), 1)
        return shares

    def _checked(self, observations: ArrayLike, masks: ArrayLike) -> tuple[Bytes, Bytes]:
        return observation.checked_masks(observations, masks)  # it reads no observation

    def _choose(self, observations: Bytes, masks: Bytes) -> NDArray[np.int64]:
        return _any_of(self._considered(masks), self._rng)


class Uniform(_Uniform):
    """Takes any legal action, needless draws included."""

    def _considered(self, masks: Bytes) -> Bytes:
        return masks


class RandomCard(_Uniform):
    """Plays a random card, and draws only when stuck."""

    def _considered(self, masks: Bytes) -> Bytes:
        return prune_masks(masks, only_when_stuck=True)
