"""The engine's states, of a Batch, sampled from an observation or walked in full, for other packages."""

# ruff: noqa: F401

import numpy as np
from numpy.typing import NDArray

from eights_env._batch import Batch, Outcome
from eights_env._engine.state import Records
from eights_env._sampling import determinizations, new_key
from eights_env._tree import Decisions, Replay, Walked, walk


def states_of(batch: Batch) -> Records:
    """Return a batch's (size,) STATE, not a copy. With the NumPy engine, ask again after any other call."""
    return batch._states


def step_unchecked(batch: Batch, actions: NDArray[np.int64]) -> Outcome:
    """Do `Batch.step` for (size,) actions that are each known to be legal, -1 or FORFEIT."""
    return batch._apply(actions)
