"""The layout of an observation: one int8 vector, of one size for all rules and tables.

Per-seat parts start with the observer and go leftwards; absent seats are zero. Large numbers are written as
octal digits, most significant first, which keeps them exact and small enough for a network's input.
docs/observation.md says what each part means.
"""

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_env._rules import ACTION_RANKS, CHOICES, FIELDS, Rules
from eights_env._support import InputError, one_of
from eights_env.cards import RANKS

__all__ = ["DTYPE", "HIGH", "OBSERVATION_VERSION", "SIZE", "SLICES", "read", "read_rules"]

OBSERVATION_VERSION = 1
DTYPE = np.int8


class _Part(NamedTuple):
    shape: tuple[int, ...]
    high: int
    digits: int = 1


_NUMBER = _Part((), 7, digits=6)
_FLAG = _Part((), 1)
_PARTS = {
    "hand": _Part((52,), 2),
    "discards": _Part((52,), 2),
    "held": _Part((52,), 2),
    "holder": _Part((52,), 7),
    "top_rank": _Part((13,), 1),
    "top_suit": _Part((4,), 1),
    "suit": _Part((4,), 1),
    "hand_sizes": _Part((8,), 104),
    "fresh": _Part((8,), 104),
    "bluffs": _Part((8,), 7),
    "suit_room": _Part((8, 4), 104),
    "rank_room": _Part((8, 13), 7),
    "scores": _Part((8,), 7, digits=6),
    "stock_size": _Part((), 104),
    "current": _Part((), 7),
    "dealer": _Part((), 7),
    "reversed": _FLAG,
    "naming": _FLAG,
    "penalty": _Part((), 104),
    "drawn": _Part((), 104),
    "fitted": _FLAG,
    "called": _FLAG,
    "passes": _Part((), 8),
    "reshuffles": _Part((), 7),
    "done": _FLAG,
    "moves_left": _NUMBER,
    "hands_left": _NUMBER,
    # The rules, in the order of their fields.
    "players": _Part((), 8),
    "decks": _Part((), 2),
    "hand_size": _Part((), 48),
    "target": _NUMBER,
    "scoring": _Part((), 2),
    "eight_points": _Part((), 7, digits=3),
    "draw_limit": _Part((), 104),
    "voluntary_draw": _Part((), 2),
    "empty_stock": _Part((), 2),
    "draw_two_rank": _Part((), 13),
    "skip_rank": _Part((), 13),
    "reverse_rank": _Part((), 13),
    "starter": _Part((), 2),
    "finish_on_eight": _FLAG,
    "last_card_penalty": _Part((), 10),
    "max_moves": _NUMBER,
    "max_hands": _NUMBER,
}

_WIDTHS = [math.prod(part.shape) * part.digits for part in _PARTS.values()]
SIZE = sum(_WIDTHS)
SLICES: Mapping[str, slice] = MappingProxyType(
    {name: slice(sum(_WIDTHS[:index]), sum(_WIDTHS[: index + 1])) for index, name in enumerate(_PARTS)}
)
# (SIZE,) int8: the most that each entry can be. The least is 0.
HIGH = np.repeat([part.high for part in _PARTS.values()], _WIDTHS).astype(DTYPE)
HIGH.flags.writeable = False


def _place_values(digits: int) -> NDArray[np.int32]:
    return 8 ** np.arange(digits - 1, -1, -1, dtype=np.int32)


def read(observations: NDArray[Any], name: str) -> NDArray[np.int32]:
    """One part of observations (..., SIZE), as int32 in its natural shape and with digits made numbers."""
    if name not in _PARTS:
        name = one_of("the part", name, _PARTS)
    if observations.shape[-1:] != (SIZE,):
        raise InputError(f"observations must have shape (..., {SIZE}), not {observations.shape}")
    part = _PARTS[name]
    values = observations[..., SLICES[name]].astype(np.int32)
    if part.digits == 1:
        return values.reshape(observations.shape[:-1] + part.shape)
    return values.reshape(*observations.shape[:-1], *part.shape, part.digits) @ _place_values(part.digits)


def read_rules(observation: NDArray[Any]) -> Rules:
    """The rules under which one observation (SIZE,) was made."""
    fields: dict[str, Any] = {name: int(read(observation, name)) for name in FIELDS}
    fields |= {name: choices[fields[name]] for name, choices in CHOICES.items()}
    fields |= {name: RANKS[fields[name] - 1] if fields[name] else None for name in ACTION_RANKS}
    fields |= {name: fields[name] or None for name in ("hand_size", "target", "draw_limit")}
    fields["finish_on_eight"] = bool(fields["finish_on_eight"])
    return Rules(**fields)


def _rule_code(rules: Rules, name: str) -> int:
    value = getattr(rules, name)
    if value is None:
        return 0
    if name in CHOICES:
        return CHOICES[name].index(value)
    return RANKS.index(value) + 1 if name in ACTION_RANKS else int(value)


def _blank(rules: Rules) -> NDArray[np.int8]:
    """(SIZE,) int8: an observation with only the rules filled in."""
    blank = np.zeros(SIZE, DTYPE)
    for name in FIELDS:
        code, digits = _rule_code(rules, name), _PARTS[name].digits
        blank[SLICES[name]] = code if digits == 1 else code // _place_values(digits) % 8
    return blank
