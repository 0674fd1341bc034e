"""A network's inputs, from observations alone: a vector for the position, and one for each legal action.

No input names a suit. The position lists its suits in order of their standing, and an action is described by
what it does, so all weights are shared across suits. `names` lists the columns. Weights files depend on every
value here: other features need a new module, listed in `model_config`, with this one kept for the old files.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots.batched import Bytes
from eights_agents._bots.beliefs import Beliefs, beliefs_in
from eights_agents._policy.inputs import Floats, Inputs
from eights_env._engine.api import (
    AT,
    END,
    FREE,
    NEVER,
    PENALTY,
    RANK_CARDS,
    RESHUFFLE,
    WINS,
    Vector,
    has,
    jitable,
    kernel,
    lowest_bit,
    popcount,
    skipping_cards,
)
from eights_env._engine.api import decoding as read
from eights_env._engine.api import vectors as v
from eights_env.cards import CALL, DRAW, NAME_SUIT, NUM_ACTIONS, NUM_CARDS, PASS

OBSERVATION_VERSION = 1
POSITION_WIDTH = 128
ACTION_WIDTH = 32
CRITIC_WIDTH = 16  # inputs that only the critic gets, and only in training

_SUIT_WIDTH = 13  # columns for each suit


class Facts(NamedTuple):
    """What the columns of one decision share."""

    cards: Beliefs
    ranks: Beliefs  # summed by rank
    roles: read.Roles
    wild: int  # the rank
    my_points: float
    their_points: float
    to_draw: float  # the cards that a draw would come from, but at least 1


class Suits(NamedTuple):
    """What the columns of an action need to know of each suit, wild cards aside."""

    my_length: Vector
    their_length: Vector
    they_lack: Vector  # the chance that the next player has none
    places: int  # two bits for each suit: its place in the position's columns


@jitable
def tanh(value: float) -> float:
    """Return the hyperbolic tangent, to within 1e-15 and in a third of the time of `math.tanh`."""
    return 1 - 2 / (math.exp(2 * min(value, 20.0)) + 1)


@jitable
def _decay(value: float) -> float:
    """Return exp(-value), or 0 where that is so small that it would slow the arithmetic of some processors."""
    return math.exp(-value) if value < 40 else 0.0


@jitable
def sum_of(cards: Vector, chosen: int) -> float:
    """Return the sum of a vector over a set of cards."""
    return v.total(v.select(chosen, cards, 0))


@jitable
def facts_in(obs: Bytes) -> Facts:
    cards, points = beliefs_in(obs), read.card_points(obs)
    mine, unseen, theirs, draw = cards
    ranks = Beliefs(v.rank_sums(mine), v.rank_sums(unseen), v.rank_sums(theirs), v.rank_sums(draw))
    my_points, their_points = v.total(mine * points), v.total(theirs * points)
    return Facts(
        cards,
        ranks,
        read.roles_in(obs),
        read.wild_rank(obs),
        my_points,
        their_points,
        max(v.total(draw), 1.0),
    )


@jitable
def _room_shares(obs: Bytes, place: int) -> Vector:
    return v.load(obs, AT.suit_room + 4 * place, 4) / max(obs[AT.hand_sizes + place], 1)


@jitable
def _put_suits(obs: Bytes, facts: Facts, out: Floats) -> Suits:
    """Write each suit's columns, the suit in force first and then the longest in hand."""
    cards, wilds = facts.cards, RANK_CARDS << 4 * facts.wild
    mine, theirs = v.select(wilds, 0, cards.mine), v.select(wilds, 0, cards.theirs)
    partnered = v.above(v.per_card(facts.ranks.mine), cards.mine)  # I hold the rank in another suit
    unanswered = v.maximum(1 - (v.per_card(facts.ranks.theirs) - theirs), 0)  # they do not

    length, their_length = v.suit_sums(mine), v.suit_sums(theirs)
    they_lack = v.suit_products(v.maximum(1 - theirs, 0))
    room = _room_shares(obs, read.place_after(obs, 1))
    unseen = v.suit_sums(v.select(wilds, 0, cards.unseen)) / 8
    draw_chance = v.suit_sums(v.select(wilds, 0, cards.draw)) / facts.to_draw
    safe, linked = v.suit_sums(mine * unanswered) / 5, v.suit_sums(v.select(partnered, mine, 0)) / 5
    covered = v.suit_sums(v.select(partnered, theirs, 0)) / 3
    loose_ends = v.suit_sums(v.select(partnered, 0, theirs)) / 2
    points = v.suit_sums(mine * read.card_points(obs))
    previous_room = _room_shares(obs, read.place_after(obs, -1)) * int(read.players_in(obs) > 2)

    by_length = v.double(1000 * v.load(obs, AT.suit, 4) + 20 * length)
    standing, places = v.single(by_length + their_length + v.double(points) / 200), 0
    for suit in range(4):
        ties_won = ~v.above(standing[suit], standing) & (1 << suit) - 1  # by the lower suits
        place = popcount(v.above(standing, standing[suit]) | ties_won)
        places |= place << 2 * suit
        at = v.put(out, place * _SUIT_WIDTH, (math.sqrt(length[suit]) / 2, length[suit] == 0))
        at = v.put(out, at, (math.sqrt(their_length[suit]) / 2, they_lack[suit], room[suit], unseen[suit]))
        at = v.put(out, at, (draw_chance[suit], safe[suit], linked[suit], covered[suit], loose_ends[suit]))
        v.put(out, at, (points[suit] / 40, previous_room[suit]))
    return Suits(length, their_length, they_lack, places)


@jitable
def _put_hands(obs: Bytes, facts: Facts, out: Floats, at: int) -> int:
    for size in (obs[AT.hand_sizes], obs[AT.hand_sizes + read.place_after(obs, 1)]):
        at = v.put(out, at, (size / 20, 2 / (1 + size), size == 1, size == 2))
    crowd = read.players_in(obs) > 2
    before, later = (
        obs[AT.hand_sizes + read.place_after(obs, -1)],
        obs[AT.hand_sizes + read.place_after(obs, 2)],
    )
    at = v.put(out, at, (crowd * 2 / (1 + before), crowd * 2 / (1 + later), 2 / (1 + read.fewest_cards(obs))))
    ranks, wild = facts.ranks, facts.wild
    at = v.put(out, at, (ranks.mine[wild] / 2, ranks.mine[wild] > 0))
    at = v.put(out, at, (ranks.theirs[wild], ranks.unseen[wild] / 3))
    mine, theirs = facts.my_points / 100, facts.their_points / 100
    at = v.put(out, at, (mine / 2, theirs / 2, tanh(theirs - mine), tanh(6 * (theirs - mine))))
    cards, roles = facts.cards, facts.roles
    penalties, skips = roles.penalty_cards, roles.skip_cards | roles.reverse_cards
    at = v.put(out, at, (sum_of(cards.mine, penalties) / 2, sum_of(cards.theirs, penalties) / 2))
    return v.put(out, at, (sum_of(cards.mine, skips) / 2,))


@jitable
def _put_piles(obs: Bytes, facts: Facts, suits: Suits, out: Floats, at: int) -> int:
    ranks, wild, to_draw, pack, decks = (
        facts.ranks,
        facts.wild,
        facts.to_draw,
        read.pack_in(obs),
        obs[AT.decks],
    )
    stock, rank = obs[AT.stock_size], read.top_card(obs) >> 2
    elsewhere = ranks.mine + ranks.unseen
    under = popcount(pack) * decks - 1 - v.total(elsewhere)
    at = v.put(out, at, (stock / 30, 2 / (2 + stock), stock == 0, under / 30, 2 / (2 + under)))
    spent = popcount(pack & RANK_CARDS << 4 * wild) * decks - elsewhere[wild] - (rank == wild)
    at = v.put(out, at, (3 * ranks.draw[wild] / to_draw, ranks.draw[rank] / to_draw, spent / 2))
    draw_points = v.total(facts.cards.draw * read.card_points(obs)) / to_draw
    at = v.put(out, at, (draw_points / 20, rank == wild, read.rank_points(obs, rank) / 30))
    stuck = suits.my_length[read.suit_in_force(obs)] + ranks.mine[rank] * (rank != wild) == 0
    return v.put(out, at, (stuck, ranks.mine[rank] / 2, ranks.theirs[rank]))


@jitable
def _put_turn(obs: Bytes, out: Floats, at: int) -> int:
    at = v.put(out, at, (obs[AT.drawn] != 0, obs[AT.fitted], obs[AT.naming], obs[AT.penalty] / 4))
    reshuffles, bluffs = obs[AT.reshuffles], obs[AT.bluffs + read.place_after(obs, 1)]
    at = v.put(out, at, (obs[AT.passes] != 0, reshuffles != 0, reshuffles / 7, bluffs / 4))
    # Beyond a few hundred moves all limits look alike, so short hands can teach the endgame of long ones.
    left = read.number(obs, AT.moves_left, 6)
    near = _decay(left / 12)
    at = v.put(out, at, (_decay(left / 3), near, near * (left & 1)))
    return v.put(out, at, (_decay(left / 40), max(1 - left / 250, 0.0)))


@jitable
def _put_rules(obs: Bytes, facts: Facts, out: Floats, at: int) -> int:
    players, limit = read.players_in(obs), obs[AT.draw_limit]
    at = v.put(out, at, (players == 2, players == 3, players == 4, players / 6, obs[AT.decks] == 2))
    voluntary, empty, roles = obs[AT.voluntary_draw], obs[AT.empty_stock], facts.roles
    at = v.put(out, at, (1 / limit if limit else 0.0, voluntary == NEVER, voluntary == FREE))
    at = v.put(out, at, (empty not in (RESHUFFLE, END), empty == END, roles.penalty_cards != 0))
    at = v.put(out, at, (roles.skip_cards | roles.reverse_cards != 0, obs[AT.finish_on_eight] == 0))

    # Only where points decide a match: what each side needs, against what this hand could bring.
    target, scoring = read.number(obs, AT.target, 6), obs[AT.scoring]
    if target == 0 or scoring == WINS:
        return at
    best = 0
    for place in range(1, players):
        best = max(best, read.number(obs, AT.scores + 6 * place, 6))
    my_need, their_need = max(target - read.number(obs, AT.scores, 6), 1), max(target - best, 1)
    at = v.put(out, at, (1, scoring == PENALTY, tanh((their_need - my_need) / 100)))
    at = v.put(out, at, (30 / (30 + my_need), 30 / (30 + their_need)))
    to_win = facts.their_points * (players - 1)
    return v.put(out, at, (min(facts.my_points / their_need, 1.5), min(to_win / my_need, 1.5)))


@jitable
def put_position(obs: Bytes, facts: Facts, out: Floats) -> Suits:
    """Write the position's columns into a row of zeros."""
    suits = _put_suits(obs, facts, out)
    at = _put_hands(obs, facts, out, 4 * _SUIT_WIDTH)
    at = _put_piles(obs, facts, suits, out, at)
    _put_rules(obs, facts, out, _put_turn(obs, out, at))
    return suits


@jitable
def _put_lead(obs: Bytes, facts: Facts, suits: Suits, position: Floats, action: int, out: Floats) -> None:
    """Write what the next player would face after a named suit, or a card that is not wild."""
    is_card, cards, ranks = int(action < NUM_CARDS), facts.cards, facts.ranks
    suit, rank = (action & 3, action >> 2) if is_card else (action - NAME_SUIT, facts.wild)
    v.store(out, 6, v.load(position, (suits.places >> 2 * suit & 3) * _SUIT_WIDTH, _SUIT_WIDTH))
    at = v.put(out, 6 + _SUIT_WIDTH, (suits.my_length[suit] == is_card, obs[AT.suit + suit] == 0))

    # For each other suit: can they turn to it by this rank, and would that suit me? Can I?
    others = is_card * ~(1 << suit)
    theirs = v.select(others, v.minimum(v.of_rank(cards.theirs, rank), 1), 0)
    mine = v.select(others, v.minimum(v.of_rank(cards.mine, rank), 1), 0)
    no_turn, turn_to_void = v.product(1 - theirs), v.total(v.select(v.nonzero(suits.my_length), 0, theirs))
    their_gain = math.sqrt(v.largest(theirs * theirs * suits.their_length)) / 2
    blocked = suits.they_lack[suit] * no_turn
    way_out, no_wild = v.largest(mine * (0.5 + suits.they_lack)), max(1 - ranks.theirs[facts.wild], 0.0)
    at = v.put(out, at, (no_turn, turn_to_void, their_gain, way_out, blocked))
    at = v.put(out, at, (is_card * (ranks.mine[rank] - 1) / 2, is_card * ranks.unseen[rank] / 3))
    v.put(out, at, (is_card * ranks.draw[rank] / facts.to_draw, blocked * no_wild))


@jitable
def put_action(obs: Bytes, facts: Facts, suits: Suits, position: Floats, action: int, out: Floats) -> None:
    """Write an action's columns into a row of zeros, once `position` has been written."""
    is_card, is_wild, is_suit = action < NUM_CARDS, action >> 2 == facts.wild, NAME_SUIT <= action < CALL
    at = v.put(out, 0, (is_card and not is_wild, is_wild, is_suit, action == DRAW, action == PASS))
    if is_suit or (is_card and not is_wild):
        _put_lead(obs, facts, suits, position, action, out)
    if is_card:
        v.put(out, at, (read.rank_points(obs, action >> 2) / (50 if is_wild else 8),))
        # Positive for a card that costs the next player a turn, negative for one that turns the play round.
        turns_round = -1 if has(facts.roles.reverse_cards, action) else 0
        skip = 1 if has(skipping_cards(facts.roles), action) else turns_round
        v.put(out, ACTION_WIDTH - 2, (has(facts.roles.penalty_cards, action), skip))


@jitable
def list_actions(mask: Bytes, actions: NDArray[np.int64], start: int) -> int:
    """Write the actions that a mask allows from index `start` on, and return the index after them."""
    legal = v.nonzero(v.load(mask, 0, NUM_ACTIONS))
    while legal:
        actions[start] = lowest_bit(legal)
        legal &= legal - 1
        start += 1
    return start


@kernel
def _fill(observations: Bytes, masks: Bytes, inputs: Any) -> None:
    (positions, action_features, actions, counts), stop = inputs, 0
    for row in range(len(masks)):
        obs, position = observations[row], positions[row]
        start, stop = stop, list_actions(masks[row], actions, stop)
        counts[row], facts = stop - start, facts_in(obs)
        suits = put_position(obs, facts, position)
        for index in range(start, stop):
            put_action(obs, facts, suits, position, actions[index], action_features[index])


def inputs_by(
    fill: Callable[..., None], observations: Bytes, masks: Bytes, position_width: int, action_width: int
) -> Inputs:
    """Make the arrays for a kernel that takes what `_fill` does, and run it."""
    masks = np.ascontiguousarray(masks, np.int8)
    size, total = len(masks), np.count_nonzero(masks)
    inputs = Inputs(
        np.zeros((size, position_width), np.float32),
        np.zeros((total, action_width), np.float32),
        np.empty(total, np.int64),
        np.empty(size, np.int64),
    )
    fill(np.ascontiguousarray(observations), masks, tuple(inputs))
    return inputs


def featurize(observations: Bytes, masks: Bytes) -> Inputs:
    """Return the inputs for int8 observations (n, observation.SIZE) and their int8 or bool masks (n, 59)."""
    return inputs_by(_fill, observations, masks, POSITION_WIDTH, ACTION_WIDTH)
