"""Taking an action in each way that the cards can fall. A *way* numbers one set of cards that it may draw."""

from math import comb
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_env._engine import dealing, scoring, turn, vectorised
from eights_env._engine.cardsets import count, hand_size, minus, pile_of, plus, to_masks, without
from eights_env._engine.columns import working_copy
from eights_env._engine.jit import kernel
from eights_env._engine.primitives import State, jitable, nth_bit, popcount
from eights_env._engine.state import WIN_REWARD, Records, Vector, new_states, pack_rules
from eights_env._rules import Rules
from eights_env._tree.odds import Deal, every_deal
from eights_env.cards import NUM_CARDS

Floats = NDArray[np.float64]

ANY_WAY = -1  # the engine's own random stream decides
# Floats, because a full pack's would overflow. They are exact in any game that can be walked.
_CHOOSE = np.array([[comb(n, k) for k in range(2 * NUM_CARDS + 1)] for n in range(2 * NUM_CARDS + 1)], float)
_STEP = np.dtype([("drew", "i8"), ("drew2", "i8"), ("reshuffled", "?"), ("ended", "?"), ("reward", "i1")])


class Moves(NamedTuple):
    """Every legal action of some states, in order. Each is (n,)."""

    rows: Vector
    actions: Vector
    ways: Floats  # how many, all equally likely


def dealt_states(rules: Rules) -> tuple[Records, Floats]:
    """Return (n,) STATE for every deal by the last seat, and (n,) their probabilities."""
    merged: dict[tuple[int, ...], float] = {}
    for deal, probability in every_deal(Deal.begin(rules)):
        key = (deal.starter or 0, *(mask for hand in deal.hands for mask in pile_of(hand)))
        merged[key] = merged.get(key, 0.0) + probability
    starters, *hands = np.array(list(merged), np.int64).T.copy()
    states, piles = new_states(len(merged)), zip(hands[::2], hands[1::2], strict=True)
    g = working_copy(states, rules)
    dealing.deal_given(g, vectorised.unpacked(rules), rules.players - 1, piles, starters)
    g.columns.store()
    return states, np.array(list(merged.values()))


def moves_in(rules: Rules, states: Records) -> Moves:
    rows, actions = (np.ascontiguousarray(each) for each in to_masks(states["legal"]).nonzero())
    once, twice, size, _ = draws_of(rules, states, rows, actions)
    return Moves(rows, actions, _CHOOSE[count(once, twice), size])


def draws_of(rules: Rules, states: Records, rows: Vector, actions: Vector) -> Vector:
    """Return (4, n): the two masks of the pile that each move draws from, its draws, and 1 if it reshuffles."""
    draws = np.empty((4, len(rows)), np.int64)
    _find_draws(states, pack_rules(rules), rows, actions, np.empty(1, states.dtype), draws)
    return draws


def stepped(
    rules: Rules, states: Records, rows: Vector, actions: Vector, ways: Vector
) -> tuple[Records, Records]:
    """Return the STATE after each move that does not end the hand, and (n,) _STEP: what each did, for seat 0."""
    after, steps = new_states(len(rows)), np.zeros(len(rows), _STEP)
    going_on = _step(states, pack_rules(rules).copy(), (rows, actions, ways), after, steps)
    return after[:going_on], steps


@jitable
def _choice(before: State, after: State, action: int) -> tuple[int, int, int]:
    """Return the pile that an action took cards from by chance, and how many. A reshuffle first empties the stock."""
    seat = before.current
    drew = hand_size(after, seat) - hand_size(before, seat) + (action < NUM_CARDS)
    if after.reshuffles != before.reshuffles:
        return after.pool, after.pool2, drew - count(before.stock, before.stock2)
    return before.stock, before.stock2, drew


@jitable
def _nth_way(once: int, twice: int, size: int, way: int) -> tuple[int, int]:
    """Return subset number `way` of a pile's subsets of this size, by the combinatorial number system."""
    chosen, chosen2, firsts = 0, 0, popcount(once)
    for copy in range(count(once, twice) - 1, -1, -1):
        if size and way >= _CHOOSE[copy, size]:
            way, size = way - int(_CHOOSE[copy, size]), size - 1
            card = nth_bit(once, copy) if copy < firsts else nth_bit(twice, copy - firsts)
            chosen, chosen2 = plus(chosen, chosen2, 1 << card)
    return chosen, chosen2


@jitable
def _joined(once: int, twice: int, other: int, other2: int) -> tuple[int, int]:
    once, twice = plus(once, twice, other)
    return plus(once, twice, other2)


@kernel
def _find_draws(
    states: Records, packed: Records, rows: Vector, actions: Vector, scratch: Records, draws: Vector
) -> None:
    for index in range(len(rows)):
        before = states[rows[index]]
        scratch[0] = before
        turn.act(scratch[0], packed[0], actions[index])
        draws[0, index], draws[1, index], draws[2, index] = _choice(before, scratch[0], actions[index])
        draws[3, index] = scratch[0].reshuffles != before.reshuffles


@kernel
def _step(states: Records, packed: Records, moves: tuple[Vector, ...], after: Records, steps: Records) -> int:
    """Do the work of `stepped`. A draw is made twice: to learn from what pile, and then with the cards stacked."""
    rules, (rows, actions, ways), going_on = packed[0], moves, 0
    for index in range(len(rows)):
        before, action, g, step = states[rows[index]], actions[index], after[going_on], steps[index]
        seat = before.current
        kept, kept2 = minus(before.hand[seat], before.hand2[seat], 1 << action if action < NUM_CARDS else 0)
        rules.stacked = rules.stacked2 = 0
        for _ in range(2):
            after[going_on] = before
            turn.act(g, rules, action)
            once, twice, size = _choice(before, g, action)
            if rules.stacked or not size or ways[index] == ANY_WAY:
                break
            once, twice = _nth_way(once, twice, size, ways[index])
            if g.reshuffles != before.reshuffles:
                once, twice = _joined(once, twice, before.stock, before.stock2)
            rules.stacked, rules.stacked2 = _joined(once, twice, kept, kept2)
        step.drew, step.drew2 = without(g.hand[seat], g.hand2[seat], kept, kept2)
        step.reshuffled, step.ended = g.reshuffles != before.reshuffles, g.ending != 0
        if g.ending:
            step.reward = scoring.reward(g, rules, 0, WIN_REWARD)
        else:
            going_on += 1
    return going_on
