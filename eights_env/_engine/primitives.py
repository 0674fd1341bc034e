"""The few operations that rules are built from, as NumPy runs them. `jit` gives each a compiled twin."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

# An int64 (or bool) array with an entry per row under NumPy; one integer under Numba.
Ints: TypeAlias = Any
# The rows of a STATE array under NumPy; one record under Numba.
Table: TypeAlias = Any
# The fields of OPTIONS as integers. Rules may branch on these with `if`.
Options: TypeAlias = Any
# int8: (rows, n) under NumPy; (n,) under Numba.
Bytes: TypeAlias = Any

Step: TypeAlias = Callable[[Table, Options], None]
_Function = TypeVar("_Function", bound=Callable[..., Any])

RULEBOOK: list[Callable[..., Any]] = []


def rule(function: _Function) -> _Function:
    """Mark a function as one that both executors run."""
    RULEBOOK.append(function)
    return function


def where(condition: Ints, yes: Ints, no: Ints) -> Ints:
    return np.where(condition, yes, no)


def when(condition: Ints, step: Step, g: Table, rules: Options) -> None:
    """Take a step in the games where the condition holds."""
    (chosen,) = condition.nonzero()
    if chosen.size:
        step(g.narrowed(chosen), rules)


def repeat(condition: Callable[[Table, Options], Ints], step: Step, g: Table, rules: Options) -> None:
    """Take a step in each game for as long as the condition holds there."""
    while (chosen := condition(g, rules).nonzero()[0]).size:
        g = g.narrowed(chosen)
        step(g, rules)


def least(first: Ints, second: Ints) -> Ints:
    return np.minimum(first, second)


def popcount(mask: Ints) -> Ints:
    """How many bits are set in a mask that is not negative."""
    return np.bitwise_count(mask).astype(np.int64)


_BYTE_ONES = 0x0101010101010101
# [byte * 8 + n] is the position of that byte's nth set bit.
_NTH_IN_BYTE = np.argsort(1 - (np.arange(256)[:, None] >> np.arange(8) & 1), axis=1, kind="stable").ravel()


def nth_bit(mask: Ints, n: Ints) -> Ints:
    """The position of a mask's nth set bit, from 0 and from the low end. Undefined if there is none."""
    running = np.bitwise_count(mask.view(np.uint8)).view(np.int64) * _BYTE_ONES  # byte k: bits in bytes 0..k
    passed = ((n + 64) * _BYTE_ONES - running) & 64 * _BYTE_ONES  # a flag in each byte wholly below the bit
    shift = popcount(passed) << 3
    n = n - (running << 8 >> shift & 255)
    return shift + _NTH_IN_BYTE.take((mask >> shift & 255) << 3 | n, mode="clip")


def put_bytes(out: Bytes, start: int, count: int, word: Ints) -> None:
    """Write the lowest `count` bytes of a word, lowest first. `count` must be a constant."""
    if count == 8:
        out[:, start : start + 8].view("<i8")[:, 0] = word
    else:
        lump = f"V{count}"  # one copy a row, not one a byte
        source = np.asarray(word, "<i8").view(np.int8).reshape(-1, 8)
        out[:, start : start + count].view(lump)[...] = source[:, :count].view(lump)


def put_bits(out: Bytes, start: int, count: int, ones: Ints, twos: Ints, fours: Ints) -> None:
    """Write `count` bytes; byte k has the binary digits found at bit k of the three masks."""
    total = _unpacked(ones)
    for weight, mask in ((2, twos), (4, fours)):
        if np.any(mask):
            total += _unpacked(mask) * np.int8(weight)
    lump = f"V{count}"
    out[:, start : start + count].view(lump)[...] = total[:, :count].view(lump)


def _unpacked(mask: Ints) -> Bytes:
    return (
        np.unpackbits(np.asarray(mask, "<i8").view(np.uint8), bitorder="little").view(np.int8).reshape(-1, 64)
    )


def put_all(out: Bytes, source: Bytes) -> None:
    """Copy one row of bytes, `source`, to the start of `out`."""
    out[:] = source
