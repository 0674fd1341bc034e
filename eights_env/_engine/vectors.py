"""Short vectors of floats for kernels, which may not allocate arrays. `intrinsics` compiles them to SIMD.

A vector has 4 lanes (suits), 16 (ranks) or 64 (cards, or units of a network), and is float32 unless `double`
widened it. It supports indexing and `+ - * /`, with another vector or a number, as a NumPy array does. A set of
lanes is a bit mask, so a set of cards selects from a vector of cards. The bodies here are the NumPy equivalents.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = Any

LANES = 64


def load(array: NDArray[Any], start: int, count: int) -> Vector:
    """Read `count` entries, a constant, of a contiguous int8 or float32 array. Zeros pad them to a power of two."""
    vector = np.zeros(1 << (count - 1).bit_length(), np.float32)
    vector[:count] = array.ravel()[start : start + count]
    return vector


def store(array: NDArray[np.float32], start: int, vector: Vector) -> None:
    """Write every lane to a contiguous array. Here and in `load`, `start` is a flat index."""
    array.ravel()[start : start + len(vector)] = vector


def put(array: NDArray[np.float32], start: int, numbers: tuple[Any, ...]) -> int:
    """Write numbers and booleans to a contiguous array, and return the index after them."""
    array[start : start + len(numbers)] = numbers
    return start + len(numbers)


def double(vector: Vector) -> Vector:
    return vector.astype(np.float64)


def single(vector: Vector) -> Vector:
    return vector.astype(np.float32)


def minimum(vector: Vector, other: Vector | float) -> Vector:
    return np.minimum(vector, other)


def maximum(vector: Vector, other: Vector | float) -> Vector:
    return np.maximum(vector, other)


def above(first: Vector | float, second: Vector | float) -> int:
    """Return the mask of the lanes where the first is greater."""
    return int((1 << np.flatnonzero(first > second)).sum())


def nonzero(vector: Vector) -> int:
    """Return the mask of the lanes that are not zero."""
    return above(vector != 0, 0)


def select(mask: int, yes: Vector | float, no: Vector | float) -> Vector:
    """Return `yes` in the lanes of the mask, and `no` in the others. Two numbers give 64 lanes."""
    lanes = max(np.size(yes), np.size(no))
    chosen = mask >> np.arange(lanes if lanes > 1 else LANES) & 1
    return np.where(chosen, yes, no).astype(np.result_type(yes, no, np.float32))


def total(vector: Vector) -> float:
    return float(vector.sum())


def product(vector: Vector) -> float:
    return float(vector.prod())


def largest(vector: Vector) -> float:
    return float(vector.max())


def suit_sums(cards: Vector) -> Vector:
    """Return each suit's sum, adding the ranks from the lowest up."""
    return cards[:52].reshape(13, 4).sum(axis=0)


def suit_products(cards: Vector) -> Vector:
    return cards[:52].reshape(13, 4).prod(axis=0)


def rank_sums(cards: Vector) -> Vector:
    return cards.reshape(16, 4).sum(axis=1)


def of_rank(cards: Vector, rank: int) -> Vector:
    """Return the four lanes of one rank."""
    return cards.reshape(16, 4)[rank]


def per_card(vector: Vector) -> Vector:
    """Give each card the value of its suit, from 4 lanes, or of its rank, from 16."""
    return np.tile(vector, 16) if len(vector) == 4 else np.repeat(vector, 4)
