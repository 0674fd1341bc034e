"""The heuristic's choice, compiled. Each tip adds to the merit of an action; chance breaks ties."""

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots.batched import Bytes
from eights_agents._bots.beliefs import beliefs_in
from eights_agents._bots.reading import fewest_cards, lowest_bit, place_after, suit_length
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
    popcount,
    random_word,
    rank_points,
    roles_in,
    wild_rank,
)
from eights_env._engine.api import vectors as v
from eights_env.cards import CALL, DRAW, NAME_SUIT, NUM_CARDS, PASS

Tips = tuple[bool, bool, bool, bool]  # keep_eights, longest_suit, watch, dump

# Merits, in units of one card of suit length.
_KEPT_WILD = -100.0
_NO_ANSWER = 12.0  # for a lead that the next player surely cannot follow
_PER_POINT = 0.05  # for a dumped card
_ATTACK = 3.0  # for a penalty or skip against a player about to go out
_ABOUT_TO_GO_OUT = 2  # cards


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
    is_card, wild = action < NUM_CARDS, wild_rank(obs)
    suit, rank = (action & 3, action >> 2) if is_card else (action - NAME_SUIT, wild)
    if is_card and rank == wild and keep_eights:
        return _KEPT_WILD
    merit = float(suit_length(obs, suit)) if longest_suit or not is_card else 0.0
    if watch:
        merit += _NO_ANSWER * _chance_of_no_answer(theirs, suit, rank, wild)
    if dump and is_card and fewest_cards(obs) <= _ABOUT_TO_GO_OUT:
        merit += _PER_POINT * rank_points(obs, rank)
    attacks = has(attacking_cards(roles_in(obs)), action)
    if attacks and obs[AT.hand_sizes + place_after(obs, 1)] <= _ABOUT_TO_GO_OUT:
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
def choose(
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
        else:  # as in most turns
            actions[row] = (
                popcount(options - 1) if options else DRAW if mask[DRAW] else PASS if mask[PASS] else -1
            )
