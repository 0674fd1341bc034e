"""The heuristic's choice, compiled. Each tip adds to the merit of an action; chance breaks ties."""

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots.batched import Bytes
from eights_agents._bots.beliefs import NEXT, Floats, fill_beliefs
from eights_agents._bots.reading import fewest_cards, place_after, suit_length
from eights_env._engine.api import (
    AT,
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
from eights_env.cards import CALL, DRAW, NAME_SUIT, NUM_CARDS, PASS

Tips = tuple[bool, bool, bool, bool]  # keep_eights, longest_suit, watch, dump

# Merits, in units of one card of suit length.
_KEPT_WILD = -100.0
_NO_ANSWER = 12.0  # for a lead that the next player surely cannot follow
_PER_POINT = 0.05  # for a dumped card
_ATTACK = 3.0  # for a penalty or skip against a player about to go out
_ABOUT_TO_GO_OUT = 2  # cards


@jitable
def _chance_of_no_answer(cards: Floats, suit: int, rank: int, wild: int) -> float:
    """That the next player has neither the suit nor the rank. Wild cards answer any lead, so do not count."""
    chance = 1.0
    for card in range(NUM_CARDS):
        if card >> 2 != wild and (card & 3 == suit or card >> 2 == rank):
            chance *= max(1 - cards[NEXT, card], 0.0)
    return chance


@jitable
def _merit(seen: Bytes, cards: Floats, action: int, tips: Tips) -> float:
    keep_eights, longest_suit, watch, dump = tips
    is_card, wild = action < NUM_CARDS, wild_rank(seen)
    suit, rank = (action & 3, action >> 2) if is_card else (action - NAME_SUIT, wild)
    if is_card and rank == wild and keep_eights:
        return _KEPT_WILD
    merit = float(suit_length(seen, AT.hand, suit)) if longest_suit or not is_card else 0.0
    if watch:
        merit += _NO_ANSWER * _chance_of_no_answer(cards, suit, rank, wild)
    if dump and is_card and fewest_cards(seen) <= _ABOUT_TO_GO_OUT:
        merit += _PER_POINT * rank_points(seen, rank)
    attacks = has(attacking_cards(roles_in(seen)), action)
    if attacks and seen[AT.hand_sizes + place_after(seen, 1)] <= _ABOUT_TO_GO_OUT:
        merit += _ATTACK
    return merit


@jitable
def _best(seen: Bytes, cards: Floats, options: int, tips: Tips, key: int, row: int) -> int:
    """Of the actions whose bits are set in `options`."""
    if tips[2]:
        fill_beliefs(seen, cards)
    chosen, best = -1, -np.inf
    while options:
        action = popcount((options & -options) - 1)
        options &= options - 1
        merit = _merit(seen, cards, action, tips) + 1e-6 * below(random_word(key, 64 * row + action), 1000)
        if merit > best or chosen < 0:
            chosen, best = action, merit
    return chosen


@kernel
def choose(
    observations: Bytes,
    masks: Bytes,
    tips: Tips,
    hoard: int,
    key: int,
    cards: Floats,
    actions: NDArray[np.int64],
) -> None:
    """Fill `actions`. `cards` (CARD_ROWS, 52) is scratch space."""
    for row in range(len(masks)):
        seen, mask = observations[row], masks[row]
        hoards = seen[AT.hand_sizes] < hoard and seen[AT.stock_size] > 0 and seen[AT.reshuffles] == 0
        if mask[CALL] or (hoards and mask[DRAW]):
            actions[row] = CALL if mask[CALL] else DRAW
            continue
        options = 0
        for action in range(CALL):
            options |= (mask[action] != 0) << action
        options &= ~(1 << DRAW | 1 << PASS)
        if popcount(options) > 1:
            actions[row] = _best(seen, cards, options, tips, key, row)
        else:  # as in most turns
            actions[row] = (
                popcount(options - 1) if options else DRAW if mask[DRAW] else PASS if mask[PASS] else -1
            )
