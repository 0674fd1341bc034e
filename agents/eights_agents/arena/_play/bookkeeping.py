"""The work between a batch's steps, compiled. In NumPy it costs as much as the moves do."""

import numpy as np
from numpy.typing import NDArray

from eights_env._engine.api import ALL_CARDS, FORFEIT, Records, kernel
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
def count_endings(endings: NDArray[np.int8], games: Ints, totals: Ints) -> None:
    for row in range(len(endings)):
        if endings[row]:
            totals[games[row], endings[row]] += 1
