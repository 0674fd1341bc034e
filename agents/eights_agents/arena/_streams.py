"""A run's random numbers. Any stretch of a stream can be had without the numbers before it."""

import hashlib

import numpy as np
from numpy.typing import NDArray


def words(seed: int, purpose: str, first: int, count: int) -> NDArray[np.uint64]:
    """(count,) entries of a stream, from entry `first`."""
    stream = np.random.PCG64(_hashed(16, purpose, seed))
    return np.asarray(stream.advance(first).random_raw(count), np.uint64)


def agent_seed(seed: int, game: int, player: int) -> int:
    """A one-way hash, so it says nothing of the deals. It has 32 bits, which every generator accepts."""
    return _hashed(4, "agents", seed, game, player)


def _hashed(size: int, *parts: object) -> int:
    return int.from_bytes(hashlib.blake2b(" ".join(map(str, parts)).encode(), digest_size=size).digest())
