"""Playing a hand out, compiled. In a playout each seat goes by its own cards and by what all can see."""

import math

import numpy as np
from numpy.typing import NDArray

from eights_env._engine.api import (
    ALL_CARDS,
    COLLECT,
    PENALTY,
    RANK_CARDS,
    STALLED,
    SUIT_CARDS,
    WINS,
    PackedRules,
    Records,
    State,
    act,
    attacking_cards,
    count,
    end_hand,
    hand_size,
    has,
    jitable,
    kernel,
    legal_actions,
    lowest_bit,
    points_of,
    popcount,
    random_word,
    seat_after,
)
from eights_env.cards import CALL, DRAW, NAME_SUIT, PASS

_LONGEST_PLAYOUT = 400  # moves; play can cycle, and `max_moves` may be huge
_POINTS_IN_A_HAND = 25  # roughly, when another seat goes out

# Merits of a move, in units of one card of suit length.
_VOID = 3.0  # for leading a suit that the next player lacks
_SAME_RANK = 0.5  # against playing a card whose rank could change the suit later
_PER_POINT = 0.05  # for a card dumped when the next player is about to go out
_ATTACK = 3.0  # for a penalty or skip then
_TIE_BREAK = 1e-4
_ABOUT_TO_GO_OUT = 2  # cards
_VOID_CHANCE = 0.6 ** np.arange(256)  # by the room for the suit


@jitable
def _suit_merit(g: State, rules: PackedRules, suit: int, follower: int) -> float:
    cards = SUIT_CARDS << suit & ~rules.wild_cards
    length = count(g.hand[g.current] & cards, g.hand2[g.current] & cards)
    return float(length + _VOID * _VOID_CHANCE[g.suit_room[follower] >> 8 * suit & 0xFF])


@jitable
def usual_move(g: State, rules: PackedRules, word: int, noise: float) -> int:
    """Return the move of a simple player, who keeps wild cards, stays in long suits, and leads what the next lacks.

    The random `word` gives each move a number from 0 to 31, which times `noise` is added to its merit.
    """
    legal = g.legal
    if has(legal, CALL):
        return CALL
    if not (legal & ALL_CARDS or g.naming):
        return DRAW if has(legal, DRAW) else PASS
    choices = legal if g.naming else legal & ALL_CARDS & ~rules.wild_cards
    if choices == 0:
        choices = legal & rules.wild_cards
    chosen, best = lowest_bit(choices), -np.inf
    if choices & choices - 1 == 0:
        return int(chosen)

    follower = seat_after(rules, g.current, g.direction)
    urgent = hand_size(g, follower) <= _ABOUT_TO_GO_OUT
    while choices:
        card = choices & -choices
        choices ^= card
        action = popcount(card - 1)
        merit = noise * (word >> action & 0x1F)
        if g.naming:
            merit += _suit_merit(g, rules, action - NAME_SUIT, follower)
        else:
            merit += _suit_merit(g, rules, action & 3, follower)
            merit -= _SAME_RANK * popcount(g.hand[g.current] & RANK_CARDS << (action & ~3))
            if urgent:
                merit += _PER_POINT * points_of(rules, card, 0)
                merit += _ATTACK * (card & attacking_cards(rules) != 0)
        if merit > best:
            chosen, best = action, merit
    return int(chosen)


@jitable
def finish_hand(g: State, rules: PackedRules, word: int, noise: float) -> None:
    """After a playout's first move, make the usual ones until the hand is scored."""
    for _ in range(_LONGEST_PLAYOUT - 1):
        if g.ending:
            return
        act(g, rules, usual_move(g, rules, word, noise))
    if not g.ending:
        g.ending = STALLED
        end_hand(g, rules)


@jitable
def chance_of_match(g: State, rules: PackedRules, player: int) -> float:
    """Return a seat's share of the win once a hand has ended, or an estimate from the scores if the match goes on."""
    if g.winners:
        return float(has(g.winners, player) / popcount(g.winners))
    typical_gain = _POINTS_IN_A_HAND * (rules.players - 1 if rules.scoring == COLLECT else 1)
    typical_gain = 1 if rules.scoring == WINS else typical_gain
    highest = 0
    for seat in range(rules.players):
        highest = max(highest, g.score[seat])
    hands_to_go = min(0.5 + (rules.target - highest) / typical_gain, rules.max_hands - 1 - g.hand_number)
    # A lead is worth less the more hands remain, as in a random walk.
    scale = (-1 if rules.scoring == PENALTY else 1) / (typical_gain * math.sqrt(hands_to_go))
    rivals = 0.0
    for seat in range(rules.players):
        rivals += math.exp(min((g.score[seat] - g.score[player]) * scale, 50.0))
    return 1 / rivals


@kernel
def legal_in(states: Records, packed: Records) -> int:
    """Return the mask of the legal actions in the first state."""
    return int(legal_actions(states[0], packed[0]))


@kernel
def add_values(
    states: Records,
    packed: Records,
    actions: NDArray[np.int64],
    first: int,
    stop: int,
    key: int,
    scratch: Records,
    totals: NDArray[np.float64],
) -> None:
    """Play each of seat 0's actions out in trials `first` to `stop`, and add its results to `totals`.

    Within a trial every action meets the same hands, stock and random numbers, which lowers the variance.
    """
    rules, g = packed[0], scratch[0]
    for trial in range(first, stop):
        word = random_word(key, trial)
        for index in range(len(actions)):
            scratch[0] = states[trial % len(states)]
            g.key = word
            act(g, rules, actions[index])
            finish_hand(g, rules, word, _TIE_BREAK)
            totals[index] += chance_of_match(g, rules, 0)
