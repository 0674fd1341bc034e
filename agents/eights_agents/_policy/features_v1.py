"""A network's inputs, from observations alone: a vector for the position, and one for each legal action.

No input names a suit. The position lists its suits in order of their standing, and an action is described by
what it does, so all weights are shared across suits. Weights files depend on every detail here: any change
needs a new module, listed in `model_config`, with this one kept for the old files.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots.batched import Bytes
from eights_agents._bots.beliefs import CARD_ROWS, MINE, NEXT, NEXT_DRAW, UNSEEN, Floats, fill_beliefs
from eights_agents._bots.reading import fewest_cards, place_after, players_in, which
from eights_agents._policy.inputs import Inputs
from eights_env._engine.api import (
    ALL_CARDS,
    AT,
    END,
    FREE,
    NEVER,
    PENALTY,
    RANK_CARDS,
    RESHUFFLE,
    WINS,
    copies_in_pack,
    has,
    jitable,
    kernel,
    number,
    popcount,
    rank_points,
    roles_in,
    skipping_cards,
    wild_rank,
)
from eights_env.cards import CALL, DRAW, NAME_SUIT, NUM_ACTIONS, NUM_CARDS, PASS

OBSERVATION_VERSION = 1
POSITION_WIDTH = 128
ACTION_WIDTH = 32
CRITIC_WIDTH = 16  # what only the critic is told, and only in training

# Columns of a `sums` array (CARD_ROWS, _SUM_COLUMNS): the beliefs added up by rank, by suit (wild aside),
# in all, and weighted by points.
_SUIT, _ALL, _POINTS, _SUM_COLUMNS = 13, 17, 18, 19
# Columns of a `suits` array (4, _SUIT_WIDTH).
_LENGTH, _VOID, _THEIRS, _THEY_LACK, _ROOM, _UNSEEN, _TO_DRAW, _SAFE, _LINKED, _COVERED = range(10)
_LOOSE_END, _WORTH, _LATER_ROOM = range(10, 13)
_SUIT_WIDTH = 13
_STANDING = _SUIT_WIDTH  # one more column, for sorting


@jitable
def _add_up(seen: Bytes, cards: Floats, sums: Floats) -> None:
    for row in range(CARD_ROWS):
        for column in range(_SUIT, _SUM_COLUMNS):
            sums[row, column] = 0
    wild = wild_rank(seen)
    for rank in range(13):
        points = rank_points(seen, rank)
        for row in range(CARD_ROWS):
            of_rank = np.float32(0)
            for suit in range(4):
                of_rank += cards[row, 4 * rank + suit]
                if rank != wild:
                    sums[row, _SUIT + suit] += cards[row, 4 * rank + suit]
            sums[row, rank] = of_rank
            sums[row, _ALL] += of_rank
            sums[row, _POINTS] += of_rank * points


@jitable
def _room_share(seen: Bytes, place: int, suit: int) -> float:
    return float(seen[AT.suit_room + 4 * place + suit] / max(seen[AT.hand_sizes + place], 1))


@jitable
def _describe_suit(seen: Bytes, cards: Floats, sums: Floats, suit: int, out: Floats) -> None:
    they_lack, safe, linked, covered, loose_end, worth = 1.0, 0.0, 0.0, 0.0, 0.0, 0.0
    wild = wild_rank(seen)
    for rank in range(13):
        if rank != wild:
            mine, theirs = cards[MINE, 4 * rank + suit], cards[NEXT, 4 * rank + suit]
            they_lack *= max(1 - theirs, 0.0)
            safe += mine * max(1 - (sums[NEXT, rank] - theirs), 0.0)  # mine that no rank of theirs answers
            linked += mine * (sums[MINE, rank] > mine)  # mine that lead on to another of my suits
            covered += theirs * (sums[MINE, rank] > mine)  # theirs that I can answer by rank
            loose_end += theirs * (sums[MINE, rank] == mine)
            worth += mine * rank_points(seen, rank)
    length = sums[MINE, _SUIT + suit]
    out[_LENGTH], out[_VOID] = math.sqrt(length) / 2, length == 0
    out[_THEIRS], out[_THEY_LACK] = math.sqrt(sums[NEXT, _SUIT + suit]) / 2, they_lack
    out[_ROOM] = _room_share(seen, place_after(seen, 1), suit)
    out[_UNSEEN] = sums[UNSEEN, _SUIT + suit] / 8
    out[_TO_DRAW] = sums[NEXT_DRAW, _SUIT + suit] / max(sums[NEXT_DRAW, _ALL], 1.0)
    out[_SAFE], out[_LINKED] = safe / 5, linked / 5
    out[_COVERED], out[_LOOSE_END], out[_WORTH] = covered / 3, loose_end / 2, worth / 40
    out[_LATER_ROOM] = _room_share(seen, place_after(seen, -1), suit) * (players_in(seen) > 2)
    out[_STANDING] = 1000 * seen[AT.suit + suit] + 20 * length + sums[NEXT, _SUIT + suit] + worth / 200


@jitable
def put(out: Floats, start: int, values: tuple[float, ...]) -> int:
    for index in range(len(values)):
        out[start + index] = values[index]
    return start + len(values)


@jitable
def _is(condition: object) -> float:
    return 1.0 if condition else 0.0


@jitable
def _size(cards: int) -> tuple[float, ...]:
    return cards / 20, 2 / (1 + cards), _is(cards == 1), _is(cards == 2)


@jitable
def _among(cards: Floats, row: int, chosen: int) -> float:
    """Half the sum of a row's beliefs in a set of cards."""
    total = np.float32(0)
    while chosen:
        total += cards[row, popcount((chosen & -chosen) - 1)]
        chosen &= chosen - 1
    return float(total / 2.0)


@jitable
def _describe_cards(seen: Bytes, cards: Floats, sums: Floats, out: Floats, at: int) -> int:
    at = put(out, at, _size(seen[AT.hand_sizes]))
    at = put(out, at, _size(seen[AT.hand_sizes + place_after(seen, 1)]))
    crowd = players_in(seen) > 2
    before, later = seen[AT.hand_sizes + place_after(seen, -1)], seen[AT.hand_sizes + place_after(seen, 2)]
    at = put(out, at, (crowd * 2 / (1 + before), crowd * 2 / (1 + later), 2 / (1 + fewest_cards(seen))))
    wild, roles = wild_rank(seen), roles_in(seen)
    wilds = sums[MINE, wild]
    at = put(out, at, (wilds / 2.0, _is(wilds > 0), sums[NEXT, wild] / 1.0, sums[UNSEEN, wild] / 3.0))
    mine, theirs = sums[MINE, _POINTS] / 100.0, sums[NEXT, _POINTS] / 100.0
    at = put(out, at, (mine / 2, theirs / 2, math.tanh(theirs - mine), math.tanh(6 * (theirs - mine))))
    penalties, skips = roles.penalty_cards, roles.skip_cards | roles.reverse_cards
    at = put(out, at, (_among(cards, MINE, penalties), _among(cards, NEXT, penalties)))
    at = put(out, at, (_among(cards, MINE, skips),))

    stock, rank, suit = seen[AT.stock_size], which(seen, AT.top_rank, 13), which(seen, AT.suit, 4)
    under = copies_in_pack(seen, ALL_CARDS) - 1 - sums[MINE, _ALL] - sums[UNSEEN, _ALL]
    at = put(out, at, (stock / 30, 2 / (2 + stock), _is(stock == 0), under / 30.0, 2.0 / (2 + under)))
    to_draw = max(sums[NEXT_DRAW, _ALL], 1.0)
    spent = copies_in_pack(seen, RANK_CARDS << 4 * wild) - wilds - sums[UNSEEN, wild] - (rank == wild)
    at = put(out, at, (3 * sums[NEXT_DRAW, wild] / to_draw, sums[NEXT_DRAW, rank] / to_draw, spent / 2.0))
    at = put(
        out, at, (sums[NEXT_DRAW, _POINTS] / to_draw / 20, _is(rank == wild), rank_points(seen, rank) / 30)
    )
    stuck = sums[MINE, _SUIT + suit] + sums[MINE, rank] * (rank != wild) == 0
    return put(out, at, (_is(stuck), sums[MINE, rank] / 2.0, sums[NEXT, rank] / 1.0))


@jitable
def _describe_turn(seen: Bytes, out: Floats, at: int) -> int:
    at = put(out, at, (_is(seen[AT.drawn]), _is(seen[AT.fitted]), _is(seen[AT.naming]), seen[AT.penalty] / 4))
    bluffs = seen[AT.bluffs + place_after(seen, 1)]
    at = put(out, at, (_is(seen[AT.passes]), _is(seen[AT.reshuffles]), seen[AT.reshuffles] / 7, bluffs / 4))
    # Beyond a few hundred moves all limits look alike, so short hands can teach the endgame of long ones.
    left = number(seen, AT.moves_left, 6)
    near = math.exp(-left / 12)
    return put(
        out,
        at,
        (math.exp(-left / 3), near, near * (left & 1), math.exp(-left / 40), max(1 - left / 250, 0.0)),
    )


@jitable
def _describe_rules(seen: Bytes, sums: Floats, out: Floats, at: int) -> int:
    players, limit = players_in(seen), seen[AT.draw_limit]
    at = put(
        out,
        at,
        (_is(players == 2), _is(players == 3), _is(players == 4), players / 6, _is(seen[AT.decks] == 2)),
    )
    voluntary, empty, roles = seen[AT.voluntary_draw], seen[AT.empty_stock], roles_in(seen)
    at = put(out, at, (1 / limit if limit else 0.0, _is(voluntary == NEVER), _is(voluntary == FREE)))
    at = put(out, at, (_is(empty not in (RESHUFFLE, END)), _is(empty == END), _is(roles.penalty_cards)))
    at = put(out, at, (_is(roles.skip_cards | roles.reverse_cards), _is(not seen[AT.finish_on_eight])))

    # Only where points decide a match: what each side needs, against what this hand could bring.
    target, scoring = number(seen, AT.target, 6), seen[AT.scoring]
    counts = _is(target > 0 and scoring != WINS)
    best = 0
    for place in range(1, players):
        best = max(best, number(seen, AT.scores + 6 * place, 6))
    my_need, their_need = max(target - number(seen, AT.scores, 6), 1), max(target - best, 1)
    at = put(
        out, at, (counts, counts * (scoring == PENALTY), counts * math.tanh((their_need - my_need) / 100))
    )
    at = put(out, at, (counts * 30 / (30 + my_need), counts * 30 / (30 + their_need)))
    at_stake, to_win = sums[MINE, _POINTS], sums[NEXT, _POINTS] * (players - 1)
    return put(out, at, (counts * min(at_stake / their_need, 1.5), counts * min(to_win / my_need, 1.5)))


@jitable
def _describe_lead(seen: Bytes, cards: Floats, sums: Floats, suits: Floats, action: int, out: Floats) -> None:
    """A card that is not wild, or a named suit: what the next player would then face."""
    is_card, wild = action < NUM_CARDS, wild_rank(seen)
    suit, rank = (action & 3, action >> 2) if is_card else (action - NAME_SUIT, wild)
    for column in range(_SUIT_WIDTH):
        out[6 + column] = suits[suit, column]
    left = sums[MINE, _SUIT + suit] - is_card
    at = put(out, 6 + _SUIT_WIDTH, (_is(left == 0), _is(not seen[AT.suit + suit])))

    # For each other suit: can they turn to it by this rank, and would that suit me? Can I?
    no_turn, turn_to_void, their_gain, my_way_out = 1.0, 0.0, 0.0, 0.0
    for other in range(4):
        if is_card and other != suit:
            theirs = min(cards[NEXT, 4 * rank + other], 1.0)
            no_turn *= 1 - theirs
            turn_to_void += theirs * suits[other, _VOID]
            their_gain = max(their_gain, theirs * suits[other, _THEIRS])
            my_way_out = max(
                my_way_out, min(cards[MINE, 4 * rank + other], 1.0) * (0.5 + suits[other, _THEY_LACK])
            )
    blocked = suits[suit, _THEY_LACK] * no_turn
    at = put(out, at, (no_turn, turn_to_void, their_gain, my_way_out, blocked))
    partners, to_draw = is_card * (sums[MINE, rank] - 1) / 2.0, max(sums[NEXT_DRAW, _ALL], 1.0)
    at = put(
        out, at, (partners, is_card * sums[UNSEEN, rank] / 3.0, is_card * sums[NEXT_DRAW, rank] / to_draw)
    )
    out[at] = blocked * max(1 - sums[NEXT, wild], 0.0)


@jitable
def _describe_action(
    seen: Bytes, cards: Floats, sums: Floats, suits: Floats, action: int, out: Floats
) -> None:
    is_card, rank = action < NUM_CARDS, action >> 2
    is_wild, is_suit = is_card and rank == wild_rank(seen), NAME_SUIT <= action < CALL
    at = put(out, 0, (_is(is_card and not is_wild), _is(is_wild), _is(is_suit), _is(action == DRAW)))
    put(out, at, (_is(action == PASS), is_card * rank_points(seen, rank % 13) / (50 if is_wild else 8)))
    if is_suit or (is_card and not is_wild):
        _describe_lead(seen, cards, sums, suits, action, out)
    if is_card:
        roles = roles_in(seen)
        out[ACTION_WIDTH - 2] = has(roles.penalty_cards, action)
        # Positive for a card that costs the next player a turn, negative for one that turns the play round.
        turns_round = -1 if has(roles.reverse_cards, action) else 0
        out[ACTION_WIDTH - 1] = 1 if has(skipping_cards(roles), action) else turns_round


@jitable
def describe_decision(
    seen: Bytes,
    mask: Bytes,
    out: Floats,
    action_features: Floats,
    actions: NDArray[np.int64],
    filled: int,
    cards: Floats,
    sums: Floats,
    suits: Floats,
) -> int:
    """Fill `out`, and a row for each legal action from `filled` on. Return the next row; `cards` has the beliefs."""
    fill_beliefs(seen, cards)
    _add_up(seen, cards, sums)
    for suit in range(4):
        _describe_suit(seen, cards, sums, suit, suits[suit])
    for suit in range(4):
        place = 0
        for other in range(4):
            ahead = suits[other, _STANDING] - suits[suit, _STANDING]
            place += ahead > 0 or (ahead == 0 and other < suit)
        for column in range(_SUIT_WIDTH):
            out[place * _SUIT_WIDTH + column] = suits[suit, column]
    at = _describe_cards(seen, cards, sums, out, 4 * _SUIT_WIDTH)
    _describe_rules(seen, sums, out, _describe_turn(seen, out, at))
    for action in range(NUM_ACTIONS):
        if mask[action]:
            actions[filled] = action
            _describe_action(seen, cards, sums, suits, action, action_features[filled])
            filled += 1
    return filled


@kernel
def _fill(
    observations: Bytes,
    masks: Bytes,
    positions: Floats,
    action_features: Floats,
    actions: NDArray[np.int64],
    cards: Floats,
    sums: Floats,
    suits: Floats,
) -> None:
    filled = 0
    for row in range(len(masks)):
        seen, out = observations[row], positions[row]
        filled = describe_decision(
            seen, masks[row], out, action_features, actions, filled, cards, sums, suits
        )


def inputs_by(
    fill: Callable[..., None], observations: Bytes, masks: Bytes, position_width: int, action_width: int
) -> Inputs:
    """Make the arrays for a kernel that takes what `_fill` does, and run it."""
    total = np.count_nonzero(masks)
    counts = np.array([total]) if len(masks) == 1 else np.count_nonzero(masks, axis=1)
    positions = np.zeros((len(masks), position_width), np.float32)
    action_features, actions = np.zeros((total, action_width), np.float32), np.empty(total, np.int64)
    cards, sums = (
        np.empty((CARD_ROWS, NUM_CARDS), np.float32),
        np.empty((CARD_ROWS, _SUM_COLUMNS), np.float32),
    )
    suits = np.empty((4, _SUIT_WIDTH + 1), np.float32)
    fill(observations, masks, positions, action_features, actions, cards, sums, suits)
    return Inputs(positions, action_features, actions, counts)


def featurize(observations: Bytes, masks: Bytes) -> Inputs:
    """The inputs for observations (n, observation.SIZE) whose masks (n, 59) each allow something."""
    return inputs_by(_fill, observations, masks, POSITION_WIDTH, ACTION_WIDTH)
