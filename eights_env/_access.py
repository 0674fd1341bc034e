"""The engine's states, of a Batch or sampled from an observation, for the other packages' compiled code."""

import numpy as np
from numpy.typing import NDArray

from eights_env._batch import Batch, Outcome
from eights_env._engine.state import Records
from eights_env._sampling import new_key, worlds_from

__all__ = ["new_key", "states_of", "step_unchecked", "worlds_from"]


def states_of(batch: Batch) -> Records:
    """(size,) STATE, not a copy."""
    return batch._states


def step_unchecked(batch: Batch, actions: NDArray[np.int64]) -> Outcome:
    """`Batch.step`, for (size,) actions that are each known to be legal, -1 or FORFEIT."""
    return batch._apply(actions)
