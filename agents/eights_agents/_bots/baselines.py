"""The two random baselines."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eights_agents._bots.batched import BatchedAgent, Bytes, prune_actions
from eights_env import observation
from eights_env._engine.api import nth_bit, popcount, to_bits, to_masks


class Uniform(BatchedAgent):
    """Takes any legal action, needless draws included."""

    _prunes = False

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> NDArray[np.float64]:
        """Return (n, 59) the probability of each action; all zero where none is legal."""
        choices = self._choices(self._checked(observations, masks)[1])
        return np.asarray(to_masks(choices) / np.maximum(popcount(choices), 1)[:, None])

    def _checked(self, observations: ArrayLike, masks: ArrayLike) -> tuple[Bytes, Bytes]:
        return observation.checked_masks(observations, masks)  # it reads no observation

    def _choices(self, masks: Bytes) -> NDArray[np.int64]:
        return prune_actions(to_bits(masks), only_when_stuck=True) if self._prunes else to_bits(masks)

    def _choose(self, observations: Bytes, masks: Bytes) -> NDArray[np.int64]:
        choices = self._choices(masks)
        chosen = nth_bit(choices, (self._rng.random(len(masks)) * popcount(choices)).astype(np.int64))
        return np.where(choices != 0, chosen, -1)


class RandomCard(Uniform):
    """Plays a random card, and draws only when stuck."""

    _prunes = True
