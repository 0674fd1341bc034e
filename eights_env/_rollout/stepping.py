"""The compiled loop behind `Rollout`. In NumPy, the work between moves costs as much as the moves do."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from eights_env._engine import dealing, scoring, turn
from eights_env._engine.cardsets import ALL_CARDS, hand_size
from eights_env._engine.jit import kernel
from eights_env._engine.primitives import jitable, popcount
from eights_env._engine.state import FORFEIT, FORFEITED, Records
from eights_env.cards import CALL, DRAW, PASS

Vector = NDArray[np.int64]

# Who is to move in a row, if not a player: the caller, nobody, or one that `take_actions` has yet to look at.
LEARNER, OVER, UNKNOWN = -1, -2, -3
# The rows of a match's counts.
MOVES, NEEDLESS_DRAWS, LARGEST_HAND = range(3)


class Skip(IntEnum):
    """Which of a seat's moves are made for it. Each level includes those before it."""

    NONE = 0
    FORCED = 1  # the only legal action
    CALLS = 2  # calling last card, which is never wrong
    ONLY_CARD = 3  # its only card that fits, for a seat that never draws or passes while it can play


_FORCED, _CALLS, _ONLY_CARD = int(Skip.FORCED), int(Skip.CALLS), int(Skip.ONLY_CARD)


@jitable
def _automatic_action(legal: int, skip: int) -> int:
    """Return the action to take for a seat with this `Skip`, or -1 if it must be asked."""
    if skip >= _CALLS and legal >> CALL & 1:
        return CALL
    if skip >= _ONLY_CARD and legal & ALL_CARDS:
        legal &= ~(1 << DRAW | 1 << PASS)
    return popcount(legal - 1) if skip >= _FORCED and legal & legal - 1 == 0 else -1


@kernel
def take_actions(
    states: Records,
    packed: Records,
    settings: tuple[int, bool, bool],
    seating: Vector,
    skips: Vector,
    rows: Vector,
    actions: Vector,
    movers: Vector,
    by_player: Vector,
    bounds: Vector,
    rewards: NDArray[np.float64],
    endings: NDArray[np.int32],
    counts: NDArray[np.int32],
    hand_lengths: Vector,
) -> int:
    """Take the `actions` (size,) of `rows`, where -1 is none, and bring those rows' `movers` (size,) up to date.

    Move the rows that must play on to the front of `rows`, and return their number. Those in which player p is
    to move are also listed in `by_player[bounds[p]:bounds[p + 1]]`. `skips` (players + 1,) has the learner's last.

    `settings` are the kind of reward; whether a row stops with its hand; and whether automatic actions are taken
    at once, and not left in `actions` for the next call. The other arrays are described in `Rollout`.
    """
    rules, (kind, one_hand, at_once), going = packed[0], settings, 0
    bounds[:] = 0
    for index in range(len(rows)):
        row = rows[index]
        action, mover = actions[row], movers[row]
        if action < 0 and (mover == LEARNER or mover == OVER):  # noqa: SIM109
            continue
        g, stops = states[row], False
        while True:
            if action >= 0:
                seat, could_play = g.current, g.legal & ALL_CARDS != 0
                turn.act(g, rules, action)
                if len(counts):
                    own = counts[row]
                    own[MOVES, seat] += action != FORFEIT
                    own[NEEDLESS_DRAWS, seat] += action == DRAW and could_play
                    own[LARGEST_HAND, seat] = max(own[LARGEST_HAND, seat], hand_size(g, seat))
                if g.ending:
                    endings[row, g.ending] += 1
                    if len(counts) and g.ending != FORFEITED:
                        hand_lengths[g.moves] += 1
                    for seat in range(rules.players):
                        rewards[row, seat] += scoring.reward(g, rules, seat, kind)
                    dealing.deal_on(g, rules, False)
                    stops = one_hand
            mover = OVER if stops or not g.legal else seating[row, g.current]
            action = -1 if mover == OVER else _automatic_action(g.legal, skips[mover])
            if action < 0 or not at_once:
                break
        actions[row], movers[row] = action, mover if action < 0 else UNKNOWN
        if action >= 0 or mover >= 0:
            rows[going] = row
            going += 1
            bounds[mover + 1] += action < 0

    # A counting sort. Entry p + 1 holds player p's count, then its start, and at last its end.
    start = 0
    for player in range(1, len(bounds)):
        start, bounds[player] = start + bounds[player], start
    for index in range(going):
        mover = movers[rows[index]]
        if mover >= 0:
            by_player[bounds[mover + 1]] = rows[index]
            bounds[mover + 1] += 1
    return going
