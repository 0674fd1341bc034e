"""The engine's side of a Batch, for the compiled code of the other packages. It shows every card."""

import numpy as np
from numpy.typing import NDArray

from eights_env._batch import Batch, Outcome
from eights_env._engine.state import Records


def states_of(batch: Batch) -> Records:
    """(size,) STATE, not a copy."""
    return batch._states


def step_unchecked(batch: Batch, actions: NDArray[np.int64]) -> Outcome:
    """`Batch.step`, for (size,) actions that are each known to be legal, -1 or FORFEIT."""
    return batch._apply(actions)
