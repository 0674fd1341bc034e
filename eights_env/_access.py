"""The engine's states, of a Game or a Batch, sampled from an observation or walked in full, for other packages."""

import numpy as np
from numpy.typing import NDArray

from eights_env._batch import Batch, Outcome
from eights_env._engine.state import Records
from eights_env._game import Game
from eights_env._sampling import determinizations, new_key
from eights_env._tree import Decisions, Replay, Walked, walk

__all__ = [
    "Decisions",
    "Replay",
    "Walked",
    "cards_held",
    "determinizations",
    "new_key",
    "states_of",
    "step_unchecked",
    "walk",
]


def states_of(batch: Batch) -> Records:
    """Return a batch's (size,) STATE, not a copy. With the NumPy engine, ask again after any other use of the
    batch.
    """
    return batch._states


def cards_held(game: Game, seat: int) -> int:
    """Return the size of a seat's hand after the last action, and before any deal that followed it."""
    state = (game if game._paid is None else game.last_hand() or game)._state
    return int(state["hand"].item(seat).bit_count() + state["hand2"].item(seat).bit_count())


def step_unchecked(batch: Batch, actions: NDArray[np.int64]) -> Outcome:
    """Do `Batch.step` for (size,) actions that are each known to be legal, -1 or FORFEIT."""
    return batch._apply(actions)
