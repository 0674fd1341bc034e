"""Sets of cards as bit masks. A pile is two masks: cards with a copy in it, and cards with two."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from eights_env._engine.primitives import Bytes, Ints, State, as_index, least, popcount, rule
from eights_env.cards import NUM_ACTIONS, NUM_CARDS

ALL_CARDS = (1 << NUM_CARDS) - 1
RANK_CARDS = 0xF  # shifted left by 4 * rank
SUIT_CARDS = ALL_CARDS // 0xF  # shifted left by the suit


@rule
def has(mask: Ints, bit: Ints) -> Ints:
    return (mask >> bit & 1) != 0


@rule
def lowest_bit(mask: Ints) -> Ints:
    """Return the position of the lowest set bit of a mask that is not zero."""
    return popcount(~mask & mask - 1)


@rule
def count(once: Ints, twice: Ints) -> Ints:
    return popcount(once) + popcount(twice)


@rule
def hand_size(g: State, seat: Ints) -> Ints:
    return count(g.hand[as_index(seat)], g.hand2[as_index(seat)])


@rule
def plus(once: Ints, twice: Ints, cards: Ints) -> tuple[Ints, Ints]:
    """Return the pile with one more copy of each of the cards."""
    return once | cards, twice | once & cards


@rule
def minus(once: Ints, twice: Ints, cards: Ints) -> tuple[Ints, Ints]:
    """Return the pile with one copy fewer of each of the cards that it has."""
    return once & ~cards | twice, twice & ~cards


@rule
def without(once: Ints, twice: Ints, other: Ints, other2: Ints) -> tuple[Ints, Ints]:
    """Return the pile less another pile."""
    once, twice = minus(once, twice, other)
    return minus(once, twice, other2)


@rule
def face_down(size: Ints) -> tuple[Ints, Ints]:
    """Return a placeholder pile of `size` cards, which reveals nothing but its size."""
    return ALL_CARDS >> NUM_CARDS - least(size, NUM_CARDS), (1 << size - least(size, NUM_CARDS)) - 1


def set_bits(mask: int) -> tuple[int, ...]:
    """Return the cards, actions or seats in a mask, in order."""
    bits = []
    while mask:
        lowest = mask & -mask
        bits.append(lowest.bit_length() - 1)
        mask ^= lowest
    return tuple(bits)


def to_bits(masks: Bytes) -> NDArray[np.int64]:
    """Turn (n, NUM_ACTIONS) int8 or bool action masks into (n,) bit masks."""
    return np.packbits(masks, axis=1, bitorder="little").view("<i8")[:, 0]


def to_masks(bits: NDArray[np.int64]) -> NDArray[np.int8]:
    """Turn (n,) bit masks into (n, NUM_ACTIONS) int8 action masks."""
    octets = np.ascontiguousarray(bits, "<i8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(octets, axis=1, count=NUM_ACTIONS, bitorder="little").view(np.int8)


def cards_in(once: int, twice: int) -> tuple[int, ...]:
    """Return a pile's cards, sorted, with copies repeated."""
    return tuple(sorted(set_bits(int(once)) + set_bits(int(twice)))) if twice else set_bits(int(once))


def pile_of(cards: Iterable[int]) -> tuple[int, int]:
    once = twice = 0
    for card in cards:
        once, twice = plus(once, twice, 1 << card)
    return once, twice
