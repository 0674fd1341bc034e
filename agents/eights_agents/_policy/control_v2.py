"""Version 2's columns on control: who can leave whom without an answer, looking two leads ahead.

A lead *blocks* a hand that holds neither its suit nor its rank. Once the stock has run out, two players know each
other's cards, and such leads decide the hand. Weights files depend on every value here, as in `features_v1`.
"""

import math
from typing import NamedTuple

import numpy as np

from eights_agents._bots.batched import Bytes
from eights_agents._bots.reading import place_after, suit_in_force, top_card
from eights_agents._policy.features_v1 import Table, sum_of, tanh
from eights_agents._policy.inputs import Floats
from eights_env._engine.api import AT, RANK_CARDS, RESHUFFLE, SUIT_CARDS, jitable, number, popcount
from eights_env._engine.api import vectors as v
from eights_env.cards import CALL, NAME_SUIT, NUM_CARDS

POSITION_WIDTH = 16
ACTION_WIDTH = 16

_ROOTS = np.sqrt(np.arange(65)) / 3


class Likely(NamedTuple):
    """Sets of cards, as masks without the wild ones. Those that are hidden are more likely there than not."""

    mine: int
    my_pairs: int  # both copies
    theirs: int  # the next player's
    drawn_first: int
    drawn_later: int  # the discards, if they can be reshuffled
    top: int  # likewise, but even if it is wild
    wild: int
    known: float  # the share of the next hand that `theirs` is sure to hold, which scales what rests on it
    pile: float  # how many cards a draw would come from


@jitable
def likely_cards(obs: Bytes, table: Table) -> Likely:
    cards, plain = table.cards, ~(RANK_CARDS << 4 * table.wild)
    theirs, reshuffles = v.above(cards.theirs, 0.5), int(obs[AT.empty_stock] == RESHUFFLE)
    return Likely(
        v.above(cards.mine, 0) & plain,
        v.above(cards.mine, 1) & plain,
        theirs & plain,
        v.above(cards.draw, 0.5) & plain,
        reshuffles * v.nonzero(v.load(obs, AT.discards, NUM_CARDS)) & plain,
        reshuffles << top_card(obs),
        ~plain,
        sum_of(cards.theirs, theirs) / max(obs[AT.hand_sizes + place_after(obs, 1)], 1),
        v.total(cards.draw),
    )


@jitable
def _suits_of(cards: int) -> int:
    """Return every card that shares a suit with one of these."""
    cards |= cards >> 32
    cards |= cards >> 16
    cards |= cards >> 8
    return ((cards | cards >> 4) & RANK_CARDS) * SUIT_CARDS


@jitable
def _ranks_of(cards: int) -> int:
    """Return every card that shares a rank with one of these."""
    cards |= cards >> 2
    return ((cards | cards >> 1) & SUIT_CARDS) * RANK_CARDS


@jitable
def _matching(cards: int) -> int:
    return _suits_of(cards) | _ranks_of(cards)


@jitable
def _alone_in_suit(cards: int) -> int:
    alone = 0
    for suit in range(4):
        own = cards & SUIT_CARDS << suit
        alone |= own * (own & own - 1 == 0)
    return alone


@jitable
def _alone_in_rank(cards: int) -> int:
    clubs, diamonds, hearts, spades = cards, cards >> 1, cards >> 2, cards >> 3
    several = clubs & diamonds | hearts & spades | (clubs | diamonds) & (hearts | spades)
    return cards & ~((several & SUIT_CARDS) * RANK_CARDS)


@jitable
def _root(cards: int) -> float:
    """Return a third of the square root of the number of cards."""
    return float(_ROOTS[popcount(cards)])


@jitable
def _draws(size: float, plain: float, wild: float) -> tuple[float, ...]:
    """Return four columns on drawing from `size` cards, of which `plain` and `wild` fit, until one does.

    They are the chance that the first fits, the number of draws, the chance that none fits, and that it is wild.
    """
    fits = plain + wild
    draws = min((size + 1) / (fits + 1), size)
    return fits / max(size, 1.0), math.sqrt(draws) / 3, max(1 - fits, 0.0), wild / max(fits, 1.0)


@jitable
def put_control(obs: Bytes, table: Table, likely: Likely, out: Floats, at: int) -> None:
    """Write the position's columns."""
    mine, theirs, known = likely.mine, likely.theirs, likely.known
    my_blocks, their_blocks = mine & ~_matching(theirs), theirs & ~_matching(mine)
    at = v.put(out, at, (known, known * _root(my_blocks), known * (my_blocks != 0), _root(their_blocks)))
    at = v.put(out, at, (known * _root(mine & ~_suits_of(theirs)), _root(theirs & ~_suits_of(mine))))
    at = v.put(out, at, (known * _root(mine & ~_ranks_of(theirs)), _root(theirs & ~_ranks_of(mine))))

    fitting = (SUIT_CARDS << suit_in_force(obs) | RANK_CARDS << (top_card(obs) & ~3)) & ~likely.wild
    at = v.put(out, at, _draws(likely.pile, sum_of(table.cards.draw, fitting), table.ranks.draw[table.wild]))
    place, left = place_after(obs, 1), number(obs, AT.moves_left, 6)
    more_cards = int(obs[AT.hand_sizes]) - int(obs[AT.hand_sizes + place])
    lead = (table.their_points - table.my_points) / (5 + 2 * left)
    age = min((number(obs, AT.max_moves, 6) - left) / 150, 1.0)  # capped, so that all move limits look alike
    v.put(out, at, (tanh(more_cards / 10), tanh(lead), obs[AT.bluffs + place] == 0, age))


@jitable
def _after_replies(mine: int, theirs: int, replies: int, known: float) -> tuple[float, ...]:
    """Return the share of the replies that block me, whether any does, the share that I block back, and if all.

    I block back with a card that matches the reply, and nothing that is left of `theirs` without the reply.
    """
    free_by_suit, free_by_rank = mine & ~_suits_of(theirs), mine & ~_ranks_of(theirs)
    last_of_suit, last_of_rank = _alone_in_suit(theirs), _alone_in_rank(theirs)
    answered = (
        _matching(free_by_suit & free_by_rank)
        | last_of_suit & _suits_of(free_by_rank)
        | last_of_rank & _ranks_of(free_by_suit)
        | last_of_suit & last_of_rank & mine  # with two decks, I can hold the reply's twin
    )
    blocked, blocking = replies & ~_matching(mine), replies & answered
    share = 1 / max(popcount(replies), 1)
    return (
        popcount(blocked) * share,
        1.0 * (blocked != 0),
        known * popcount(blocking) * share,
        known * (blocking == replies),
    )


@jitable
def put_replies(obs: Bytes, table: Table, likely: Likely, action: int, out: Floats, at: int) -> None:
    """Write a lead's columns: what the next player can reply from their hand or by drawing, and what I can then."""
    if NAME_SUIT <= action < CALL:
        mine, fitting, covered = likely.mine, SUIT_CARDS << action - NAME_SUIT & ~likely.wild, 0
    elif action < NUM_CARDS and action >> 2 != table.wild:
        mine, covered = likely.mine & ~(1 << action) | likely.my_pairs, likely.top
        fitting = (SUIT_CARDS << (action & 3) | RANK_CARDS << (action & ~3)) & ~likely.wild
    else:
        return
    size, plain, wild = likely.pile, sum_of(table.cards.draw, fitting), table.ranks.draw[table.wild]
    drawn = likely.drawn_first & fitting
    if obs[AT.stock_size] == 0:  # the covered card is reshuffled with the rest
        size, plain = size + (covered != 0), plain + (covered & fitting != 0)
        wild += covered & likely.wild != 0
    if obs[AT.stock_size] == 0 or not drawn:
        drawn |= (likely.drawn_later | covered) & fitting
    theirs, known = likely.theirs, likely.known
    at = v.put(out, at, _draws(size, plain, wild))
    at = v.put(out, at, (_root(theirs & fitting), known * (theirs & fitting | drawn == 0)))
    at = v.put(out, at, _after_replies(mine, theirs, theirs & fitting, known))
    at = v.put(out, at, _after_replies(mine, theirs | likely.drawn_first & ~fitting, drawn, known))
    blocks = mine & ~_matching(theirs | covered & ~likely.wild)
    v.put(out, at, (known * _root(blocks & fitting), _root(theirs & ~_matching(mine))))
