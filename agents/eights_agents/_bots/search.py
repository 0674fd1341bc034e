"""A player that samples the hidden cards and plays each of its moves out."""

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots.batched import BatchedAgent, Bytes, prune_masks
from eights_agents._bots.playouts import add_values, legal_in
from eights_env._access import determinizations, new_key
from eights_env._engine.api import decoding as read
from eights_env._support import InputError, whole_number

MAX_PLAYOUTS = 1_000_000
_MAX_DETERMINIZATIONS = 4096  # beyond this they are used again, with other random draws


class Search(BatchedAgent):
    """Information-set Monte Carlo search. It draws only when stuck, and always calls last card.

    `playouts` is the budget for one decision. It is a count, not a time, so that a seed repeats.
    """

    def __init__(self, playouts: int = 500, seed: int | None = None) -> None:
        super().__init__(seed)
        self._playouts = whole_number("playouts", playouts, 1, MAX_PLAYOUTS)

    def _choose(self, observations: Bytes, masks: Bytes) -> NDArray[np.int64]:
        masks = prune_masks(masks, only_when_stuck=True)
        choices = np.count_nonzero(masks, axis=1)
        actions = np.where(choices > 0, (masks != 0).argmax(axis=1), -1)
        for row in (choices > 1).nonzero()[0]:
            (candidates,) = masks[row].nonzero()
            wild = candidates >> 2 == read.wild_rank(observations[row])
            candidates = candidates[~wild | (wild.cumsum() == 1)]  # one wild card is as good as another
            if len(candidates) > 1:
                actions[row] = self._search(observations[row], candidates)
        return actions

    def _search(self, obs: Bytes, candidates: NDArray[np.int64]) -> int:
        """Return the best candidate by successive halving. Each round tries the moves in the same states."""
        size = min(self._playouts // 2 + 1, _MAX_DETERMINIZATIONS)
        states, packed = determinizations(obs, candidates, size, self._rng)
        if int(states["legal"][0]) & ~legal_in(states, packed):
            raise InputError("the mask offers an action that the observation does not allow")
        rounds, scratch = (len(candidates) - 1).bit_length(), np.empty(1, states.dtype)
        totals, used, key = np.zeros(len(candidates)), 0, new_key(self._rng)
        for _ in range(rounds):
            each = max(self._playouts // (rounds * len(candidates)), 1)
            add_values(states, packed, candidates, used, used + each, key, scratch, totals)
            better = np.argsort(-totals, kind="stable")[: (len(candidates) + 1) // 2]
            candidates, totals, used = candidates[better], totals[better], used + each
        return int(candidates[0])
