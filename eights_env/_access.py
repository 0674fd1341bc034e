"""The engine's states, of a Batch, sampled from an observation or walked in full, for other packages."""

# ruff: noqa: F401

from eights_env._batch import Batch
from eights_env._engine.state import Records
from eights_env._sampling import determinizations, new_key
from eights_env._tree import Decisions, Replay, Walked, walk


def states_of(batch: Batch) -> Records:
    """Return a batch's (size,) STATE, not a copy. With the NumPy engine, ask again after any other call."""
    return batch._states
