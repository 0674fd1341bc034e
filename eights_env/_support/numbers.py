"""Typed numbers that read two ways: 1.000 and 1,000 are each a thousand in some countries, and one in others."""

import re
from typing import Self

MAX_DIGITS = 1000

_MARK = "[.,'\u2019\\s]"
_GROUPED = re.compile(rf"[+-]?[1-9][0-9]{{0,2}}(?:{_MARK}[0-9]{{3}})+")
GROUPED_IN_TEXT = re.compile(rf"(?<![\w.]){_GROUPED.pattern}(?![\w.])")


class AmbiguousFloat(float):
    """A number such as 1.000 in a file. It is ambiguous only for a setting that can run to thousands."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = str(text)
        return number


def typed_float(text: str) -> float:
    """Parse a float, and keep its text if its point may be a thousands mark."""
    return AmbiguousFloat(text) if _GROUPED.fullmatch(text) else float(text)


def json_number(text: str) -> float:
    """Parse a JSON number. JSON has only one kind, so 4.0 gives the int 4."""
    number = typed_float(text)
    return int(number) if type(number) is float and number.is_integer() else number


def small_number(value: object) -> object:
    """Return 4 for a typed 4.000, for a setting that cannot run to thousands. Other values are unchanged."""
    return int(value) if isinstance(value, AmbiguousFloat) and value.is_integer() else value


def ambiguity(value: object) -> str | None:
    """Return advice on what to write if `value` has or may have a thousands mark, or else None."""
    text = (
        value.text if isinstance(value, AmbiguousFloat) else value.strip() if isinstance(value, str) else ""
    )
    if len(text) > 40 or not _GROUPED.fullmatch(text):
        return None
    whole, *groups = re.split(_MARK, text)
    plain = whole + "".join(groups)
    if len(groups) > 1 or text[len(whole)] not in ".,":
        return f"{text!r} has thousands marks: write {plain}"
    small = f"{whole}.{groups[0]}"
    small = small.rstrip("0").rstrip(".") if small.endswith("0") else f"{small}0"
    return f"{text} is ambiguous: write {plain} or {small}"
