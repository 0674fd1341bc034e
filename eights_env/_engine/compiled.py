"""The Numba executor: loops that run the rules on one game after another. Callers check all arguments."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_env._engine import dealing, observing, scoring, turn
from eights_env._engine.cardsets import has, minus, without
from eights_env._engine.chance import random_bit, random_word
from eights_env._engine.jit import kernel
from eights_env._engine.primitives import Bytes, prefetch
from eights_env._engine.state import POINTS_REWARD, WIN_REWARD, Observed, Records, Stepped, Vector
from eights_env.cards import NUM_ACTIONS, NUM_CARDS

# Rows that `step` moves, then observes: they fit the nearest cache. One loop for both runs out of registers.
_BLOCK = 32
_ROW_LINES = 8  # cache lines in a state, and in most of an observation


@kernel
def start_matches(states: Records, packed: Records, rows: Vector, seeds: Vector) -> None:
    """Start a match in each of `rows`, from its seed."""
    for index in range(len(rows)):
        dealing.start_match(states[rows[index]], packed[0], seeds[index])


@kernel
def first_illegal(states: Records, actions: Vector) -> int:
    """Return the first row whose action is neither legal nor -1, or -1 if there is none."""
    for row in range(len(states)):
        action = actions[row]
        if action != -1 and not (0 <= action < NUM_ACTIONS and has(states[row].legal, action)):
            return row
    return -1


@kernel
def step(
    states: Records, packed: Records, actions: Vector, mode: tuple[int, bool], results: Stepped, out: Any
) -> None:
    """Take an action in each row, and fill `results`. `mode` is the kind of reward, and whether to autoreset.

    Unless `out` is None, each row is observed into it from the seat to move, while its state is still in the cache.
    """
    rules, (kind, autoreset), (rewards, done, endings) = packed[0], mode, results
    for start in range(0, len(states), _BLOCK):
        stop = min(start + _BLOCK, len(states))
        for index in range(start * rules.players, stop * rules.players):
            rewards.flat[index] = 0.0
        for row in range(start, stop):
            g = states[row]
            if actions[row] < 0:
                done[row], endings[row] = g.winners != 0, 0
                continue
            turn.act(g, rules, actions[row])
            done[row], endings[row] = g.winners != 0, g.ending
        # A loop of its own for this rare work keeps the one above small.
        for row in range(start, stop):
            if endings[row]:
                for seat in range(rules.players):
                    rewards[row, seat] = scoring.reward(states[row], rules, seat, kind)
                dealing.deal_on(states[row], rules, autoreset)
        if out is not None:
            for row in range(start, stop):
                prefetch(states, row + _BLOCK, _ROW_LINES)
                prefetch(out[0], row + 4, _ROW_LINES)
                observing.observe(states[row], rules, states[row].current, out[0][row], out[1][row])


@kernel
def observe(states: Records, packed: Records, rows: Vector, seats: Vector, out: Observed) -> None:
    """Observe some rows from these seats or, if `seats` is empty, from the seats to move."""
    for index in range(len(rows)):
        g = states[rows[index]]
        seat = seats[index] if len(seats) else g.current
        observing.observe(g, packed[0], seat, out[0][index], out[1][index])


@kernel
def random_actions(states: Records, key: int, first: int, actions: Vector) -> None:
    """Fill `actions` with random legal ones, from entry `first` of a stream on; -1 for a finished match."""
    for row in range(len(states)):
        legal = states[row].legal
        actions[row] = random_bit(random_word(key, first + row), legal) if legal else -1


@kernel
def act_once(states: Records, packed: Records, action: int) -> tuple[int, int, int, int, int, bool]:
    """Act in row 0. Return the mover, legal actions, ending, the pile drawn, and whether it reshuffled."""
    g = states[0]
    seat, reshuffles = g.current, g.reshuffles
    kept, kept2 = minus(g.hand[seat], g.hand2[seat], 1 << action if action < NUM_CARDS else 0)
    turn.act(g, packed[0], action)
    drew, drew2 = without(g.hand[seat], g.hand2[seat], kept, kept2)
    return g.current, g.legal, g.ending, drew, drew2, g.reshuffles != reshuffles


@kernel
def settle_once(states: Records, packed: Records, sheet: NDArray[np.float64]) -> int:
    """Score row 0's ended hand, deal the next, and return the mask of the hand's winners.

    `sheet` (4, players) is filled with the points held, the gains, and both kinds of reward.
    """
    g, rules = states[0], packed[0]
    for seat in range(rules.players):
        sheet[0, seat] = scoring.points_held(g, rules, seat)
        sheet[1, seat] = scoring.gain(g, rules, seat)
        for kind in (WIN_REWARD, POINTS_REWARD):
            sheet[2 + kind, seat] = scoring.reward(g, rules, seat, kind)
    dealing.deal_on(g, rules, False)
    return int(g.hand_winners)


@kernel
def view_once(states: Records, packed: Records, seat: int, known: Records, obs: Bytes, mask: Bytes) -> None:
    """Copy row 0 to `known` without its secrets, and observe that copy."""
    known[0] = states[0]
    observing.hide_secrets(known[0], packed[0], seat)
    observing.observe(known[0], packed[0], seat, obs, mask)


@kernel
def observe_once(states: Records, packed: Records, seat: int, obs: Bytes, mask: Bytes) -> None:
    """Observe row 0 from a seat."""
    observing.observe(states[0], packed[0], seat, obs, mask)
