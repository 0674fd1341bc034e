"""Checks on what callers pass in. Each failure is an InputError of one line that names the cause."""

import difflib
import math
import re
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eights_env._support.numbers import GROUPED_IN_TEXT, ambiguity, small_number


class InputError(ValueError):
    """A value, file or agent was refused, for the reason in its one line. Any other error is a bug."""


def quoted(value: object) -> str:
    """Return a value for a message: short, on one line, with control characters escaped."""
    if isinstance(value, int) and value.bit_length() > 128:
        return "a huge number"
    text = " ".join(repr(value.item() if isinstance(value, np.generic) else value).splitlines())
    return text if len(text) <= 60 else text[:57] + "..."


def suggestion(word: object, choices: Iterable[str]) -> str:
    """Return ` (did you mean ...?)` if one of the choices is near `word`, or else an empty string."""
    near = (
        difflib.get_close_matches(word.lower()[:80], list(choices), 1, 0.5) if isinstance(word, str) else []
    )
    return f" (did you mean {near[0]!r}?)" if near else ""


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    """Return the choice that `value` spells, in any letter case."""
    spelt = value.strip().lower().replace("_", "-") if isinstance(value, str) else None
    for choice in choices:
        if spelt == choice.replace("_", "-"):
            return choice
    raise InputError(
        f"{name} must be one of {', '.join(choices)}, not {quoted(value)}{suggestion(value, choices)}"
    )


def refuse_ambiguous(name: str, value: object) -> None:
    """Raise InputError for a typed number, such as 1.000, that has or may have a thousands mark."""
    if problem := ambiguity(value):
        raise InputError(f"{name} {problem}".lstrip())


def listed_numbers(name: str, text: str) -> list[str]:
    """Split a typed list of numbers into words. A comma that could be a thousands mark is refused."""
    words = re.findall(r"[^\s,;/|]+", text)
    spaced = re.findall(r"[^ \t\n;/|]+", text)
    suspects = [word.strip(",") for word in spaced] if len(spaced) > 1 else []
    suspects += re.findall(r"(?<![0-9])[1-9][0-9]{0,2}[,\s]0[0-9]{2}(?![0-9])", text)
    for word in filter(GROUPED_IN_TEXT.fullmatch, suspects):
        digits = re.findall("[0-9]+", word)
        apart = ", ".join(str(int(each)) for each in digits)
        raise InputError(f"{name} {quoted(word)} is ambiguous: write {''.join(digits)[:40]} or {apart[:40]}")
    return words


def whole_number(name: str, value: object, low: int, high: int, also: str = "") -> int:
    """Return `value` as an int from `low` to `high`. In a refusal, `also` names what else is allowed."""
    if high < 1000:
        value = small_number(value)
    if isinstance(value, int | np.integer) and not isinstance(value, bool) and low <= value <= high:
        return int(value)
    refuse_ambiguous(name, value)
    raise InputError(f"{name} must be a whole number from {low:,} to {high:,}{also}, not {quoted(value)}")


def positive_number(name: str, value: object, below: float = math.inf) -> float:
    """Return `value` as a float above 0 and under `below`. With no limit, infinity itself is allowed."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if 0 < number < below or number == below == math.inf:
        return number
    limit = "" if below == math.inf else f" and below {below:g}"
    raise InputError(f"{name} must be a number above 0{limit}, not {quoted(value)}")


def flag(name: str, value: object) -> bool:
    """Return `value` as a bool. Text is refused, because "no" would count as true."""
    if isinstance(value, int | np.integer | np.bool_) and value in (0, 1):
        return bool(value)
    raise InputError(f"{name} must be True or False, not {quoted(value)}")


def whole_numbers(
    name: str, values: ArrayLike, low: int, high: int, length: int | None = None
) -> NDArray[Any]:
    """Return `values`, each from `low` to `high`, as a contiguous (n,) int64 array for compiled code."""
    array = integer_vector(name, values, length)
    if array.size and (array.min() < low or array.max() > high):
        bad = array[(array < low) | (array > high)][0]
        raise InputError(f"{name} must be from {low:,} to {high:,}, not {bad}")
    return np.require(array, np.int64, ("C", "A", "W"))


def integer_vector(name: str, values: ArrayLike, length: int | None = None) -> NDArray[Any]:
    """Return `values` as an (n,) array of their own integer dtype."""
    array = np.asarray(values)
    if array.ndim != 1 or length not in (None, len(array)):
        raise InputError(f"{name} must have shape ({'n' if length is None else length},), not {array.shape}")
    if array.dtype.kind not in "iu" and array.size:
        raise InputError(f"{name} must be integers, not {array.dtype}")
    return array
