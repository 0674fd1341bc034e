"""The few operations that rules are built from, as NumPy runs them. `intrinsics` has their compiled forms."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

# An int64 (or bool) array with an entry per row under NumPy; one integer under Numba.
Ints: TypeAlias = Any
# The rows of a STATE array under NumPy; one record under Numba.
State: TypeAlias = Any
# The fields of PACKED_RULES as integers. Rules may branch on these with `if`.
PackedRules: TypeAlias = Any
# int8: (rows, n) under NumPy; (n,) under Numba.
Bytes: TypeAlias = Any

Step: TypeAlias = Callable[[State, PackedRules], None]
_Function = TypeVar("_Function", bound=Callable[..., Any])

JITABLE: list[Callable[..., Any]] = []


def jitable(function: _Function) -> _Function:
    """Let kernels call this function. Like them, it may not allocate arrays."""
    JITABLE.append(function)
    return function


rule = jitable  # marks a function that NumPy can run too


def where(condition: Ints, yes: Ints, no: Ints) -> Ints:
    return np.where(condition, yes, no)


def when(condition: Ints, step: Step, g: State, rules: PackedRules) -> None:
    """Take a step in the games where the condition holds."""
    (chosen,) = condition.nonzero()
    if chosen.size:
        step(g.narrowed(chosen), rules)


def repeat(condition: Callable[[State, PackedRules], Ints], step: Step, g: State, rules: PackedRules) -> None:
    """Take a step in each game for as long as the condition holds there."""
    while (chosen := condition(g, rules).nonzero()[0]).size:
        g = g.narrowed(chosen)
        step(g, rules)


def least(first: Ints, second: Ints) -> Ints:
    return np.minimum(first, second)


def as_index(value: Ints) -> Ints:
    """Return a number from 0 to 255 unchanged. Compiled code then need not allow for a negative index."""
    return value


def popcount(mask: Ints) -> Ints:
    """Count the set bits of a mask that is not negative."""
    if isinstance(mask, int):
        return mask.bit_count()
    return np.bitwise_count(mask).astype(np.int64)


_FEW_ROWS = 96
_ROW_STARTS = 64 * np.arange(_FEW_ROWS)
_BYTE_ONES = 0x0101010101010101
# [byte * 8 + n] is the position of that byte's nth set bit.
_NTH_IN_BYTE = np.argsort(1 - (np.arange(256)[:, None] >> np.arange(8) & 1), axis=1, kind="stable").ravel()


def nth_bit(mask: Ints, n: Ints) -> Ints:
    """Return the position of a mask's nth set bit, from 0 and from the low end. Undefined if there is none."""
    if len(mask) <= _FEW_ROWS:  # listing all set bits takes more work, but fewer calls
        (bits,) = np.unpackbits(_bytes_of(mask), bitorder="little").view(np.bool_).nonzero()
        firsts = bits.searchsorted(_ROW_STARTS[: len(mask)])
        return bits.take(firsts + n, mode="clip") & 63 if bits.size else firsts
    running = np.bitwise_count(mask.view(np.uint8)).view(np.int64) * _BYTE_ONES  # byte k: bits in bytes 0..k
    passed = ((n + 64) * _BYTE_ONES - running) & 64 * _BYTE_ONES  # a flag in each byte wholly below the bit
    shift = popcount(passed) << 3
    n = n - (running << 8 >> shift & 255)
    return shift + _NTH_IN_BYTE.take((mask >> shift & 255) << 3 | n, mode="clip")


def _put_rows(out: Bytes, start: int, count: int, rows: Bytes) -> None:
    block = f"V{count}"  # one copy a row, not one a byte
    out[:, start : start + count].view(block)[...] = rows[:, :count].view(block)


def _bytes_of(word: Ints) -> Bytes:
    return np.asarray(word, "<i8").view(np.uint8).reshape(-1, 8)


def put_bytes(out: Bytes, start: int, count: int, word: Ints) -> None:
    """Write the lowest 1, 2, 4 or 8 bytes of a word, lowest first. Here and below, `count` is a constant."""
    out[:, start : start + count].view(f"<i{count}")[:, 0] = word


def put_nibbles(out: Bytes, start: int, count: int, word: Ints) -> None:
    """Write the lowest `count` groups of four bits, a byte for each."""
    pairs = _bytes_of(word).astype("<u2")
    _put_rows(out, start, count, ((pairs | pairs << 4) & 0x0F0F).view(np.uint8))


# [n] is the three octal digits of n, one to a byte, the most significant in the lowest.
_DIGITS = np.array([n >> 6 | (n >> 3 & 7) << 8 | (n & 7) << 16 for n in range(512)], np.int64)
_LATER_DIGITS = _DIGITS << 24


def put_octal(out: Bytes, start: int, number: Ints) -> None:
    """Write six octal digits, the most significant first."""
    _put_rows(out, start, 6, _bytes_of(_DIGITS.take(number >> 9) | _LATER_DIGITS.take(number & 511)))


def put_bits(out: Bytes, start: int, count: int, ones: Ints, twos: Ints, fours: Ints) -> None:
    """Write `count` bytes; byte k has the binary digits found at bit k of the three masks."""
    total = _unpacked(ones)
    for weight, mask in ((2, twos), (4, fours)):
        if np.count_nonzero(mask):
            total += _unpacked(mask) * weight
    _put_rows(out, start, count, total)


def _unpacked(mask: Ints) -> Bytes:
    return np.unpackbits(_bytes_of(mask), bitorder="little").reshape(-1, 64)


def put_copy(out: Bytes, start: int, stop: int, source: Bytes) -> None:
    """Copy one row of bytes, `source`, from `start` to `stop`. Constant limits are quicker."""
    _put_rows(out, start, stop - start, source[None, start:stop])


def prefetch(array: Any, row: int, lines: int) -> None:
    """In a kernel, start to fetch the first cache lines of a row. Any row is safe; `lines` is a constant."""
