"""A network's inputs for observation version 2: version 1's, the pack and its penalty cards, then control.

Version 1's columns speak of wild cards and penalty cards, whichever those are. No column names a rank either, so
one network can play many rule sets. Weights files depend on every value here, as in `features_v1`.

The columns on control say who can leave whom without an answer, looking two leads ahead. A lead *blocks* a hand
that holds neither its suit nor its rank. Once the stock has run out, such leads decide a hand between two players.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from eights_agents._bots.batched import Bytes
from eights_agents._policy import features_v1 as v1
from eights_agents._policy.features_v1 import Facts, sum_of, tanh
from eights_agents._policy.inputs import Floats, Inputs
from eights_env._engine.api import (
    AT,
    RANK_CARDS,
    RESHUFFLE,
    SUIT_CARDS,
    Vector,
    answers_to,
    jitable,
    kernel,
    popcount,
)
from eights_env._engine.api import decoding as read
from eights_env._engine.api import vectors as v
from eights_env.cards import CALL, NAME_SUIT, NUM_CARDS

OBSERVATION_VERSION = 2
# The first columns of the features on control.
_POSITION_CONTROL = v1.POSITION_WIDTH + 16
_ACTION_CONTROL = v1.ACTION_WIDTH + 8
POSITION_WIDTH = _POSITION_CONTROL + 16
ACTION_WIDTH = _ACTION_CONTROL + 16
# The critic also gets how the opponent has fared, and what a decision costs.
CRITIC_WIDTH = v1.CRITIC_WIDTH + 2

_ROOTS = np.sqrt(np.arange(65)) / 3


@jitable
def _threat(cards: Vector, penalties: Vector, chosen: int) -> tuple[float, float, float]:
    """Return the sum of the chosen cards' penalties, the largest, and the chance that none of them is there."""
    if not chosen:
        return 0.0, 0.0, 1.0
    copies = v.select(chosen, cards, 0)
    chances = v.minimum(copies, 1)
    return v.total(copies * penalties), v.largest(chances * penalties), v.product(1 - chances)


@jitable
def _put_pack(obs: Bytes, facts: Facts, attacks: int, answers: int, out: Floats) -> None:
    """Write the columns on the pack, of which `attacks` are the penalty cards and `answers` pass a penalty on."""
    pack, cards, penalties, top = read.pack_in(obs), facts.cards, read.penalties_in(obs), read.top_card(obs)
    size, suits = max(popcount(pack), 1), max(popcount(pack & RANK_CARDS << 4 * facts.wild), 1)
    stock_share = obs[AT.stock_size] / (size * max(obs[AT.decks], 1))
    at = v.put(out, v1.POSITION_WIDTH, (size / NUM_CARDS, suits / 4, 4 * suits / size, stock_share))
    if not attacks:
        return
    at = v.put(out, at, (4 * popcount(attacks) / size, answers != 0, tanh(obs[AT.penalty] / 8)))
    mine, my_largest, _ = _threat(cards.mine, penalties, attacks)
    theirs, their_largest, they_lack = _threat(cards.theirs, penalties, attacks)
    unseen, largest_unseen, _ = _threat(cards.unseen, penalties, attacks)
    at = v.put(out, at, (mine / 8, my_largest / 5, theirs / 8, their_largest / 5, 1 - they_lack))
    playable, _, _ = _threat(cards.mine, penalties, answers_to(attacks, top))
    v.put(out, at, (unseen / 16, largest_unseen / 5, penalties[top] / 5, playable / 5))


@jitable
def _put_attack(obs: Bytes, facts: Facts, attacks: int, answers: int, action: int, out: Floats) -> None:
    """Write what a lead makes the next player draw, and which penalty cards it lets them play back."""
    penalties = read.penalties_in(obs)
    if NAME_SUIT <= action < CALL:
        own, follows = 0.0, attacks & SUIT_CARDS << action - NAME_SUIT
    elif action < NUM_CARDS and action >> 2 != facts.wild:
        own = penalties[action]
        follows = answers_to(answers if own else attacks, action)
    else:
        return
    theirs, their_largest, they_lack = _threat(facts.cards.theirs, penalties, follows)
    mine, _, i_lack = _threat(facts.cards.mine, penalties, follows & ~(1 << action))
    at = v1.ACTION_WIDTH
    if own:
        pending = own + obs[AT.penalty]
        v.put(out, at, (own / 5, tanh(pending / 8), tanh(pending * they_lack / 8)))
    v.put(out, at + 3, (1 - they_lack, theirs / 5, their_largest / 5, mine / 5, 1 - i_lack))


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
def _likely_cards(obs: Bytes, facts: Facts) -> Likely:
    cards, plain = facts.cards, ~(RANK_CARDS << 4 * facts.wild)
    theirs, reshuffles = v.above(cards.theirs, 0.5), int(obs[AT.empty_stock] == RESHUFFLE)
    return Likely(
        v.above(cards.mine, 0) & plain,
        v.above(cards.mine, 1) & plain,
        theirs & plain,
        v.above(cards.draw, 0.5) & plain,
        reshuffles * v.nonzero(v.load(obs, AT.discards, NUM_CARDS)) & plain,
        reshuffles << read.top_card(obs),
        ~plain,
        sum_of(cards.theirs, theirs) / max(obs[AT.hand_sizes + read.place_after(obs, 1)], 1),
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
def _put_control(obs: Bytes, facts: Facts, likely: Likely, out: Floats, at: int) -> None:
    """Write the position's columns."""
    mine, theirs, known = likely.mine, likely.theirs, likely.known
    my_blocks, their_blocks = mine & ~_matching(theirs), theirs & ~_matching(mine)
    at = v.put(out, at, (known, known * _root(my_blocks), known * (my_blocks != 0), _root(their_blocks)))
    at = v.put(out, at, (known * _root(mine & ~_suits_of(theirs)), _root(theirs & ~_suits_of(mine))))
    at = v.put(out, at, (known * _root(mine & ~_ranks_of(theirs)), _root(theirs & ~_ranks_of(mine))))

    fitting = (SUIT_CARDS << read.suit_in_force(obs) | RANK_CARDS << (read.top_card(obs) & ~3)) & ~likely.wild
    at = v.put(out, at, _draws(likely.pile, sum_of(facts.cards.draw, fitting), facts.ranks.draw[facts.wild]))
    place, left = read.place_after(obs, 1), read.number(obs, AT.moves_left, 6)
    more_cards = int(obs[AT.hand_sizes]) - int(obs[AT.hand_sizes + place])
    lead = (facts.their_points - facts.my_points) / (5 + 2 * left)
    age = min(
        (read.number(obs, AT.max_moves, 6) - left) / 150, 1.0
    )  # capped, so that all move limits look alike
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
def _put_replies(obs: Bytes, facts: Facts, likely: Likely, action: int, out: Floats, at: int) -> None:
    """Write a lead's columns: what the next player can reply from their hand or by drawing, and what I can then."""
    if NAME_SUIT <= action < CALL:
        mine, fitting, covered = likely.mine, SUIT_CARDS << action - NAME_SUIT & ~likely.wild, 0
    elif action < NUM_CARDS and action >> 2 != facts.wild:
        mine, covered = likely.mine & ~(1 << action) | likely.my_pairs, likely.top
        fitting = (SUIT_CARDS << (action & 3) | RANK_CARDS << (action & ~3)) & ~likely.wild
    else:
        return
    size, plain, wild = likely.pile, sum_of(facts.cards.draw, fitting), facts.ranks.draw[facts.wild]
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


@kernel
def _fill(observations: Bytes, masks: Bytes, inputs: Any) -> None:
    (positions, action_features, actions, counts), stop = inputs, 0
    for row in range(len(masks)):
        obs, position = observations[row], positions[row]
        start, stop = stop, v1.list_actions(masks[row], actions, stop)
        counts[row], facts = stop - start, v1.facts_in(obs)
        suits, likely = v1.put_position(obs, facts, position), _likely_cards(obs, facts)
        attacks = facts.roles.penalty_cards & read.pack_in(obs)
        answers = attacks if read.stacks_in(obs) else 0
        _put_pack(obs, facts, attacks, answers, position)
        _put_control(obs, facts, likely, position, _POSITION_CONTROL)
        for index in range(start, stop):
            action, out = actions[index], action_features[index]
            v1.put_action(obs, facts, suits, position, action, out)
            if attacks:
                _put_attack(obs, facts, attacks, answers, action, out)
            _put_replies(obs, facts, likely, action, out, _ACTION_CONTROL)


def featurize(observations: Bytes, masks: Bytes) -> Inputs:
    """Return the inputs for int8 observations (n, version 2's size) and their int8 or bool masks (n, 59)."""
    return v1.inputs_by(_fill, observations, masks, POSITION_WIDTH, ACTION_WIDTH)
