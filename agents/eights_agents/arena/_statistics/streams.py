"""A run's random numbers. Any stretch of a stream can be had without the numbers before it."""

import numpy as np
from numpy.typing import NDArray

from eights_env._support import hashed_seed


def words(seed: int, purpose: str, first: int, count: int) -> NDArray[np.uint64]:
    """Return uint64 (count,) entries of a stream, from entry `first`."""
    stream = np.random.PCG64(hashed_seed(purpose, seed, size=16))
    return np.asarray(stream.advance(first).random_raw(count), np.uint64)


def agent_seed(seed: int, game: int, player: int) -> int:
    return hashed_seed("agents", seed, game, player)
