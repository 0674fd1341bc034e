"""Version 2's columns on control: who can leave whom without an answer, looking two leads ahead.

A lead *blocks* a hand that holds neither its suit nor its rank. Once the stock has run out, two players know each
other's cards, and such leads decide the hand. Weights files depend on every detail here, as in `features_v1`.
"""

import math
from typing import NamedTuple

from eights_agents._bots.batched import Bytes
from eights_agents._bots.beliefs import MINE, NEXT, NEXT_DRAW, Floats
from eights_agents._bots.reading import place_after, which
from eights_agents._policy.features_v1 import put
from eights_env._engine.api import (
    AT,
    RANK_CARDS,
    RESHUFFLE,
    SUIT_CARDS,
    jitable,
    number,
    popcount,
    rank_points,
    wild_rank,
)
from eights_env.cards import CALL, NAME_SUIT, NUM_CARDS

POSITION_WIDTH = 16
ACTION_WIDTH = 16


class Likely(NamedTuple):
    """Sets of cards, as masks without the wild ones. Those that are hidden are more likely there than not."""

    mine: int
    theirs: int  # the next player's
    drawn_first: int
    drawn_later: int  # the discards, if they can be reshuffled
    top: int
    wild: int
    known: float  # the share of the next hand that `theirs` is sure to hold, which scales what rests on it


@jitable
def likely_cards(seen: Bytes, cards: Floats) -> Likely:
    mine, theirs, first, later, known = 0, 0, 0, 0, 0.0
    for card in range(NUM_CARDS):
        mine |= int(cards[MINE, card] > 0) << card
        theirs |= int(cards[NEXT, card] > 0.5) << card
        first |= int(cards[NEXT_DRAW, card] > 0.5) << card
        later |= int(seen[AT.discards + card] > 0) << card
        known += cards[NEXT, card] * (cards[NEXT, card] > 0.5)
    wild, reshuffles = RANK_CARDS << 4 * wild_rank(seen), int(seen[AT.empty_stock] == RESHUFFLE)
    top = reshuffles << 4 * which(seen, AT.top_rank, 13) + which(seen, AT.top_suit, 4)
    known /= max(seen[AT.hand_sizes + place_after(seen, 1)], 1)
    return Likely(mine & ~wild, theirs & ~wild, first & ~wild, reshuffles * later & ~wild, top, wild, known)


@jitable
def _suits_of(cards: int) -> int:
    found = 0
    for suit in range(4):
        found |= (SUIT_CARDS << suit) * (cards & SUIT_CARDS << suit != 0)
    return found


@jitable
def _ranks_of(cards: int) -> int:
    return ((cards | cards >> 1 | cards >> 2 | cards >> 3) & SUIT_CARDS) * RANK_CARDS


@jitable
def _matching(cards: int) -> int:
    """Every card that shares a suit or a rank with one of these."""
    return _suits_of(cards) | _ranks_of(cards)


@jitable
def _root(cards: int) -> float:
    return math.sqrt(popcount(cards)) / 3


@jitable
def _any(cards: int) -> float:
    return 1.0 if cards else 0.0


@jitable
def _weight(cards: Floats, chosen: int) -> float:
    """The copies of these cards that a draw could bring."""
    total = 0.0
    while chosen:
        total += cards[NEXT_DRAW, popcount((chosen & -chosen) - 1)]
        chosen &= chosen - 1
    return total


@jitable
def _draws(size: float, plain: float, wild: float) -> tuple[float, ...]:
    """Of drawing from `size` cards until one fits: the chance at once, the draws, of no fit, and of a wild card."""
    fits = plain + wild
    draws = min((size + 1) / (fits + 1), size)
    return fits / max(size, 1.0), math.sqrt(draws) / 3, max(1 - fits, 0.0), wild / max(fits, 1.0)


@jitable
def describe_control(seen: Bytes, cards: Floats, likely: Likely, out: Floats, at: int) -> tuple[float, float]:
    """Fill the position's columns. Return how many cards a draw would come from, and how many are wild."""
    mine, theirs, known = likely.mine, likely.theirs, likely.known
    my_blocks, their_blocks = mine & ~_matching(theirs), theirs & ~_matching(mine)
    at = put(out, at, (known, known * _root(my_blocks), known * _any(my_blocks)))
    at = put(out, at, (_root(their_blocks),))
    at = put(out, at, (known * _root(mine & ~_suits_of(theirs)), _root(theirs & ~_suits_of(mine))))
    at = put(out, at, (known * _root(mine & ~_ranks_of(theirs)), _root(theirs & ~_ranks_of(mine))))

    size, lead = 0.0, 0.0
    for card in range(NUM_CARDS):
        size += cards[NEXT_DRAW, card]
        lead += (cards[NEXT, card] - cards[MINE, card]) * rank_points(seen, card >> 2)
    fitting = SUIT_CARDS << which(seen, AT.suit, 4) | RANK_CARDS << 4 * which(seen, AT.top_rank, 13)
    wild = _weight(cards, likely.wild)
    at = put(out, at, _draws(size, _weight(cards, fitting & ~likely.wild), wild))
    place, left = place_after(seen, 1), number(seen, AT.moves_left, 6)
    more_cards = int(seen[AT.hand_sizes]) - int(seen[AT.hand_sizes + place])
    honest = 0.0 if seen[AT.bluffs + place] else 1.0
    age = min((number(seen, AT.max_moves, 6) - left) / 150, 1.0)  # capped, so that all move limits look alike
    put(out, at, (math.tanh(more_cards / 10), math.tanh(lead / (5 + 2 * left)), honest, age))
    return size, wild


@jitable
def _after_replies(mine: int, theirs: int, replies: int) -> tuple[float, ...]:
    """The share of these replies that block me, and whether any does; the share that I block back, and if all."""
    count, blocked, blocking = popcount(replies), 0, 0
    while replies:
        reply = replies & -replies
        replies ^= reply
        answers = mine & _matching(reply)
        blocked += answers == 0
        blocking += answers & ~_matching(theirs & ~reply) != 0
    return blocked / max(count, 1), _any(blocked), blocking / max(count, 1), 1.0 if blocking == count else 0.0


@jitable
def describe_replies(
    seen: Bytes, cards: Floats, likely: Likely, pile: tuple[float, float], action: int, out: Floats, at: int
) -> None:
    """Fill a lead's columns: what the next player can reply from their hand or by drawing, and what I can then."""
    if NAME_SUIT <= action < CALL:
        mine, fitting, covered = likely.mine, SUIT_CARDS << action - NAME_SUIT & ~likely.wild, 0
    elif action < NUM_CARDS and not likely.wild >> action & 1:
        mine, fitting = likely.mine & ~(int(cards[MINE, action] < 2) << action), _matching(1 << action)
        fitting, covered = fitting & ~likely.wild, likely.top
    else:
        return
    (size, wild), plain, drawn = pile, _weight(cards, fitting), likely.drawn_first & fitting
    if seen[AT.stock_size] == 0:  # the covered card is reshuffled with the rest
        size, plain = size + _any(covered), plain + _any(covered & fitting)
        wild += _any(covered & likely.wild)
    if seen[AT.stock_size] == 0 or not drawn:
        drawn |= (likely.drawn_later | covered) & fitting
    theirs, known = likely.theirs, likely.known
    at = put(out, at, _draws(size, plain, wild))
    at = put(out, at, (_root(theirs & fitting), known * (1 - _any(theirs & fitting | drawn))))
    blocked, any_blocks, blocking, always = _after_replies(mine, theirs, theirs & fitting)
    at = put(out, at, (blocked, any_blocks, known * blocking, known * always))
    blocked, any_blocks, blocking, always = _after_replies(
        mine, theirs | likely.drawn_first & ~fitting, drawn
    )
    at = put(out, at, (blocked, any_blocks, known * blocking, known * always))
    blocks = mine & ~_matching(theirs | covered & ~likely.wild)
    put(out, at, (known * _root(blocks & fitting), _root(theirs & ~_matching(mine))))
