"""A player that follows four tips heard at any table."""

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots.batched import BatchedAgent, Bytes
from eights_agents._bots.tips import choose
from eights_env._support import whole_number


class Heuristic(BatchedAgent):
    """Draws only when stuck, answers a penalty if it can, calls last card, and follows the tips switched on.

    keep_eights: play a wild card only when nothing else fits.
    longest_suit: change suit by rank into the suit it holds most of.
    watch: note what the next player drew on, and lead what they lack.
    dump: shed high cards when someone is about to go out.
    """

    _hoard = 0

    def __init__(
        self,
        *,
        keep_eights: bool = True,
        longest_suit: bool = True,
        watch: bool = True,
        dump: bool = True,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed)
        self._tips = bool(keep_eights), bool(longest_suit), bool(watch), bool(dump)

    def _choose(self, observations: Bytes, masks: Bytes) -> NDArray[np.int64]:
        actions = np.empty(len(masks), np.int64)
        key = self._rng.bit_generator.random_raw() >> 1
        choose(
            np.ascontiguousarray(observations),
            np.ascontiguousarray(masks),
            self._tips,
            self._hoard,
            key,
            actions,
        )
        return actions


class Hoarder(Heuristic):
    """A sparring partner that draws on purpose, until it holds `depth` cards or the first stock is gone."""

    def __init__(self, depth: int, seed: int | None = None) -> None:
        super().__init__(dump=False, seed=seed)
        self._hoard = whole_number("a hoarder's depth", depth, 1, 104)


def easy() -> Heuristic:
    """Keeps wild cards, plays into its longest suit, and dumps high cards late."""
    return Heuristic(watch=False)


def watcher() -> Heuristic:
    """Easy, and also watches who draws and leads what they lack."""
    return Heuristic()
