"""The Numba loop behind one learner in each of many matches. Callers check all arguments."""

import numpy as np
from numpy.typing import NDArray

from eights_env._engine import dealing, scoring, turn
from eights_env._engine.jit import kernel
from eights_env._engine.state import Records

Vector = NDArray[np.int64]


@kernel
def take_round(
    states: Records,
    packed: Records,
    rows: Vector,
    actions: Vector,
    learners: Vector,
    kind: int,
    skips: bool,
    owed: NDArray[np.float64],
    endings: NDArray[np.int8],
) -> int:
    """Take an action in each of `rows`, where -1 is none, and add what it pays the row's learner to `owed`.

    Move the rows that must play on to the front of `rows`, and return their number: those where another seat
    is to move and, with `skips`, those where the learner has no choice. `learners`, `owed` and `endings` have
    an entry for each state.
    """
    rules, going = packed[0], 0
    for index in range(len(rows)):
        row = rows[index]
        g = states[row]
        if actions[index] >= 0:
            turn.act(g, rules, actions[index])
            endings[row] = g.ending
            if g.ending:
                owed[row] += scoring.reward(g, rules, learners[row], kind)
                dealing.deal_on(g, rules, False)
        rows[going] = row
        going += (g.winners == 0) & ((g.current != learners[row]) | skips & (g.legal & g.legal - 1 == 0))
    return going
