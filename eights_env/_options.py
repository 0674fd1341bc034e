"""How an option of the rules is described, and the kinds of value that one can take."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eights_env._support import InputError, one_of, quoted, whole_number
from eights_env.cards import RANK_NAMES, RANKS

_RANK_SPELLINGS = {name.upper(): rank for rank, name in RANK_NAMES.items()} | {"10": "T"}


class Values(NamedTuple):
    """What an option can be, and its code: the whole numbers that the engine and the observation hold."""

    parse: Callable[[str, Any], Any]  # from the option's name and a value, its one canonical form
    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]
    high: int  # of a code
    allowed: str = ""  # for `eights rules`
    digits: int = 1  # above 1, the code is observed as so many octal digits
    shape: tuple[int, ...] = ()  # of a code
    choices: Mapping[str, str] = {}  # each with its sentence for players


class Option(NamedTuple):
    default: Any
    values: Values
    help: str
    sentence: str | Callable[[Any], Any]  # for players; a function picks one from the Rules, or says nothing
    since: int  # the first version of the observation that holds it

    def in_words(self, value: Any, rules: Any) -> str:
        """A sentence can name its `{value}` or `{rank}`. A fixed one is left out when the option is off."""
        if callable(self.sentence):
            sentence = self.sentence(rules)
        else:
            sentence = value and (self.sentence or self.values.choices.get(value))
        return (sentence or "").format(value=value, rank=RANK_NAMES.get(value))


def option(default: Any, values: Values, help: str, sentence: Any = "", *, since: int) -> Any:
    """A field of `Rules`. Its default must give the game as it was without it."""
    return dataclasses.field(
        default=default, metadata={Option: Option(default, values, help, sentence, since)}
    )


def number(low: int, high: int, digits: int = 1, or_none: bool = False) -> Values:
    """None has the code 0."""

    def parse(name: str, value: Any) -> int | None:
        if value is None and or_none:
            return None
        return whole_number(name, value, low, high, also=", or none" * or_none)

    decode = (lambda code: code or None) if or_none else int
    return Values(parse, lambda value: value or 0, decode, high, f"{low:,}-{high:,}", digits)


def choice(sentences: Mapping[str, str]) -> Values:
    """A choice's code is its position."""
    names = tuple(sentences)
    parse = partial(one_of, choices=names)
    return Values(parse, names.index, names.__getitem__, len(names) - 1, ", ".join(names), choices=sentences)


def _parse_action_rank(name: str, value: Any) -> str | None:
    if value is None:
        return None
    spelt = str(value).strip().upper()
    rank, allowed = _RANK_SPELLINGS.get(spelt, spelt), [each for each in RANKS if each != "8"]
    if rank not in allowed:
        raise InputError(f"{name} must be one of {' '.join(allowed)}, or none, not {quoted(value)}")
    return rank


def _parse_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {quoted(value)}")
    return bool(value)


ACTION_RANK = Values(_parse_action_rank, (None, *RANKS).index, (None, *RANKS).__getitem__, len(RANKS))
FLAG = Values(_parse_flag, int, bool, 1)
