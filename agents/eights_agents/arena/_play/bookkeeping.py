"""The work between a batch's steps, compiled. In NumPy it costs as much as the moves do."""

import numpy as np
from numpy.typing import NDArray

from eights_env._engine.api import ALL_CARDS, FORFEIT, FORFEITED, Records, act, hand_size, kernel
from eights_env.cards import DRAW, NUM_ACTIONS

Ints = NDArray[np.int64]


@kernel
def sort_by_mover(states: Records, seating: Ints, rows: Ints, counts: Ints) -> int:
    """Fill the start of `rows` (agents, size) and `counts` (agents,). Return how many matches are over."""
    for agent in range(len(counts)):
        counts[agent] = 0
    over = 0
    for row in range(len(states)):
        if states[row].legal:
            agent = seating[row, states[row].current]
            rows[agent, counts[agent]] = row
            counts[agent] += 1
        else:
            over += 1
    return over


@kernel
def accept(states: Records, rows: Ints, chosen: Ints, actions: Ints) -> tuple[int, int]:
    """Enter each choice in `actions` (size,), or FORFEIT. Return the numbers of forfeits and needless draws."""
    forfeits, needless = 0, 0
    for place in range(len(rows)):
        action, legal = chosen[place], states[rows[place]].legal
        if not (0 <= action < NUM_ACTIONS and legal >> action & 1):
            action, forfeits = FORFEIT, forfeits + 1
        needless += (action == DRAW) & (legal & ALL_CARDS != 0)
        actions[rows[place]] = action
    return forfeits, needless


@kernel
def look_ahead(
    states: Records,
    packed: Records,
    seating: Ints,
    actions: Ints,
    scratch: Records,
    moves: Ints,
    largest: Ints,
) -> None:
    """Note each row's `moves` and each agent's `largest` hand after a step, which may deal them away."""
    rules = packed[0]
    for row in range(len(states)):
        g, action = states[row], actions[row]
        moves[row] = g.moves + 1
        if action == DRAW or (rules.last_card_penalty and action >= 0):
            seat, agent = g.current, seating[row, g.current]
            if hand_size(g, seat) + max(g.penalty, 1, rules.last_card_penalty) > largest[agent]:
                scratch[0] = g
                act(scratch[0], rules, action)
                largest[agent] = max(largest[agent], hand_size(scratch[0], seat))


@kernel
def count_endings(endings: NDArray[np.int8], games: Ints, moves: Ints, totals: Ints, lengths: Ints) -> None:
    """`lengths` (max_moves + 1,) counts the hands by their moves, but for those forfeited."""
    for row in range(len(endings)):
        if endings[row]:
            totals[games[row], endings[row]] += 1
            lengths[min(moves[row], len(lengths) - 1)] += endings[row] != FORFEITED
