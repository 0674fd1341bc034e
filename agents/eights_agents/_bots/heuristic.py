"""A player that follows four tips heard at any table. Each adds to the merit of an action; chance breaks ties."""

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots.batched import BatchedAgent, Bytes
from eights_agents._bots.beliefs import beliefs_in
from eights_env._access import new_key
from eights_env._engine.api import (
    AT,
    RANK_CARDS,
    SUIT_CARDS,
    Vector,
    attacking_cards,
    below,
    has,
    jitable,
    kernel,
    lowest_bit,
    popcount,
    random_word,
)
from eights_env._engine.api import decoding as read
from eights_env._engine.api import vectors as v
from eights_env._support import whole_number
from eights_env.cards import CALL, DRAW, NAME_SUIT, NUM_CARDS, PASS

Tips = tuple[bool, bool, bool, bool]  # keep_eights, longest_suit, watch, dump

# Merits, in units of one card of suit length.
_KEPT_WILD = -100.0
_NO_ANSWER = 12.0  # for a lead that the next player surely cannot follow
_PER_POINT = 0.05  # for a dumped card
_ATTACK = 3.0  # for a penalty or skip against a player about to go out
_ABOUT_TO_GO_OUT = 2  # cards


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
        actions, key = np.empty(len(masks), np.int64), new_key(self._rng)
        observations, masks = np.ascontiguousarray(observations), np.ascontiguousarray(masks)
        _fill_actions(observations, masks, self._tips, self._hoard, key, actions)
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


@jitable
def _chance_of_no_answer(theirs: Vector, suit: int, rank: int, wild: int) -> float:
    """Return the chance that the next player has neither the suit nor the rank, wild cards aside."""
    chance, answers = 1.0, (SUIT_CARDS << suit | RANK_CARDS << 4 * rank) & ~(RANK_CARDS << 4 * wild)
    while answers:
        chance *= max(1 - theirs[lowest_bit(answers)], 0.0)
        answers &= answers - 1
    return chance


@jitable
def _merit(obs: Bytes, theirs: Vector, action: int, tips: Tips) -> float:
    keep_eights, longest_suit, watch, dump = tips
    is_card, wild = action < NUM_CARDS, read.wild_rank(obs)
    suit, rank = (action & 3, action >> 2) if is_card else (action - NAME_SUIT, wild)
    if is_card and rank == wild and keep_eights:
        return _KEPT_WILD
    merit = float(read.suit_length(obs, suit)) if longest_suit or not is_card else 0.0
    if watch:
        merit += _NO_ANSWER * _chance_of_no_answer(theirs, suit, rank, wild)
    if dump and is_card and read.fewest_cards(obs) <= _ABOUT_TO_GO_OUT:
        merit += _PER_POINT * read.rank_points(obs, rank)
    attacks = has(attacking_cards(read.roles_in(obs)), action)
    if attacks and obs[AT.hand_sizes + read.place_after(obs, 1)] <= _ABOUT_TO_GO_OUT:
        merit += _ATTACK
    return merit


@jitable
def _best(obs: Bytes, options: int, tips: Tips, key: int, row: int) -> int:
    """Return the action of the greatest merit among those in the mask `options`."""
    theirs = beliefs_in(obs).theirs if tips[2] else v.select(0, 0, 0)
    chosen, best = -1, -np.inf
    while options:
        action = lowest_bit(options)
        options &= options - 1
        merit = _merit(obs, theirs, action, tips) + 1e-6 * below(random_word(key, 64 * row + action), 1000)
        if merit > best or chosen < 0:
            chosen, best = action, merit
    return chosen


@kernel
def _fill_actions(
    observations: Bytes, masks: Bytes, tips: Tips, hoard: int, key: int, actions: NDArray[np.int64]
) -> None:
    """Fill `actions` (n,) with the heuristic's choice in each row."""
    for row in range(len(masks)):
        obs, mask = observations[row], masks[row]
        hoards = obs[AT.hand_sizes] < hoard and obs[AT.stock_size] > 0 and obs[AT.reshuffles] == 0
        if mask[CALL] or (hoards and mask[DRAW]):
            actions[row] = CALL if mask[CALL] else DRAW
            continue
        options = v.nonzero(v.load(mask, 0, CALL)) & ~(1 << DRAW | 1 << PASS)
        if popcount(options) > 1:
            actions[row] = _best(obs, options, tips, key, row)
        elif options:
            actions[row] = lowest_bit(options)
        else:
            actions[row] = DRAW if mask[DRAW] else PASS if mask[PASS] else -1
