"""Parsing a position's text into its parts. `building` checks that they can occur together."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeAlias

from eights_env._engine.counting import MOST_BLUFFS
from eights_env._rules import MAX_PLAYERS, Rules, as_rules
from eights_env._support import (
    InputError,
    check_version,
    from_text,
    listed_numbers,
    one_of,
    plain_key,
    quoted,
    refuse_ambiguous,
    suggestion,
    whole_number,
)
from eights_env.cards import NUM_CARDS, RANKS, SUITS, parse_card, parse_cards, parse_suit

POSITION_VERSION = 2  # adds the parts of `memory`
MAX_LENGTH = 20_000
MOST_CARDS = 2 * NUM_CARDS
# A list of penalties, such as `QS:5, 2:2`, is one word.
_RULE_WORD = re.compile(r"(?:[^\s,/|]|(?<=\d)[\s,]++(?=[^\s,=:]++:))+")

# Known cards, a number of unknown ones, or all that are nowhere else.
Pile: TypeAlias = tuple[int, ...] | int | Literal["rest"]


def _pile(name: str, text: str) -> Pile:
    refuse_ambiguous(name, text)
    value = from_text(text)
    if type(value) is int:
        return whole_number(name, value, 0, MOST_CARDS) or ()
    if value is None:
        return ()
    return "rest" if text.strip().lower() == "rest" else parse_cards(text)


def _piles(name: str, text: str) -> list[Pile]:
    """Parse piles that are separated by slashes, which plain counts can do without."""
    only_counts = re.fullmatch(r"[\d\s,]+", text)
    return [
        _pile(name, each) for each in (listed_numbers(name, text) if only_counts else re.split(r"[/|]", text))
    ]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,/|]+", text)


def _number(high: int, name: str, text: str) -> int:
    return whole_number(name, from_text(text), 0, high)


def _numbers(high: int, name: str, text: str) -> list[int]:
    return [_number(high, name, word) for word in listed_numbers(name, text)]


def _flag(name: str, text: str) -> bool:
    value = from_text(text)
    if not isinstance(value, bool):
        raise InputError(f"{name} must be yes or no, not {quoted(text)}")
    return value


def _rules(name: str, text: str) -> tuple[str, dict[str, Any]]:
    """Return a preset's name, and the fields that differ from it."""
    for field, value in re.findall(r"\b(\w++)\s*=\s*([0-9][0-9,.]*[0-9])", text):
        refuse_ambiguous(f"{name}: {field}", value)
    words = _RULE_WORD.findall(re.sub(r"(?<!\s)\s*+([=:])\s*", r"\1", text))
    preset = words.pop(0) if words and "=" not in words[0] else "classic"
    fields: dict[str, Any] = {}
    for word in words:
        field, equals, value = word.partition("=")
        if not equals or plain_key(field) in fields:
            raise InputError(f"{name} takes a preset and then each field=value once, not {quoted(word)}")
        fields[plain_key(field)] = from_text(value)
    return preset, fields


def _rooms(name: str, text: str) -> list[dict[str, int]]:
    """Return each seat's room, by the letter of a suit or a rank."""
    seats: list[dict[str, int]] = []
    for entry in re.split(r"[/|]", text):
        seats.append({})
        for word in [] if entry.strip().lower() == "none" else _words(entry):
            letter, equals, room = word.upper().partition("=")
            if not equals or letter not in (*SUITS, *RANKS) or letter in seats[-1]:
                raise InputError(f"{name} takes each suit or rank once, as in `H=0 T=1`, not {quoted(word)}")
            seats[-1][letter] = _number(MOST_CARDS, name, room)
    return seats


def _known_piles(name: str, text: str) -> list[Pile]:
    piles = _piles(name, text)
    if not all(isinstance(pile, tuple) for pile in piles):
        raise InputError(f"{name} takes cards for each seat, as in `none / 6S 7S`, not {quoted(text)}")
    return piles


_seat = partial(_number, MAX_PLAYERS - 1)
PARTS: dict[str, Callable[[str, str], Any]] = {
    "version": lambda name, text: check_version(text, POSITION_VERSION),
    "rules": _rules,
    "hands": _piles,
    "hand": _pile,
    "others": _piles,
    "seat": _seat,
    "top": lambda name, text: parse_card(text),
    "suit": lambda name, text: parse_suit(text),
    "discards": _pile,
    "stock": _pile,
    "turn": _seat,
    "dealer": _seat,
    "direction": lambda name, text: 1 if one_of(name, text, ("left", "right")) == "left" else -1,
    "naming": _flag,
    "penalty": partial(_number, MOST_CARDS),
    "drawn": partial(_number, MOST_CARDS),
    "fitted": _flag,
    "called": _flag,
    "passes": partial(_number, MAX_PLAYERS),
    "moves": partial(_number, 100_000),
    "scores": partial(_numbers, 200_000),
    "hand_number": partial(_number, 100_000),
    "winners": partial(_numbers, MAX_PLAYERS - 1),
    "room": _rooms,
    "bluffs": partial(_numbers, MOST_BLUFFS),
    "reshuffles": partial(_number, 100_000),
    "held": _known_piles,
    "fresh": partial(_numbers, MOST_CARDS),
}


def read_parts(text: str) -> dict[str, Any]:
    """Return the parts that the text gives, by name."""
    if not isinstance(text, str):
        raise InputError(f"a position must be text, not {quoted(text)}")
    if len(text) > MAX_LENGTH:
        raise InputError(f"a position may have at most {MAX_LENGTH:,} characters, not {len(text):,}")
    lines = (line.partition("#")[0] for line in text.replace("\ufeff", "").splitlines())
    parts: dict[str, Any] = {}
    for part in filter(str.strip, ";".join(lines).split(";")):
        key, colon, value = part.partition(":")
        name = plain_key(key)
        if not colon:
            raise InputError(f"each part of a position is `name: value`, as in `top: 9C`, not {quoted(part)}")
        if name not in PARTS:
            near = suggestion(name, PARTS)
            raise InputError(f"unknown part {quoted(name)}{near}; a position has {', '.join(PARTS)}")
        if name in parts:
            raise InputError(f"{name} is given twice")
        try:
            parts[name] = PARTS[name](name, value.strip())
        except InputError as error:
            raise InputError(str(error) if str(error).startswith(name) else f"{name}: {error}") from None
    return parts


def rules_of(parts: dict[str, Any], given: Rules | str | None, players: int) -> Rules:
    """Return the rules that the caller or the text names. A preset gets as many players as there are hands."""
    if not 2 <= players <= MAX_PLAYERS:
        raise InputError(f"a position needs from 2 to {MAX_PLAYERS} hands, not {players}")
    if given is not None and not isinstance(given, Rules):
        given = as_rules(given, players=players)
    preset, fields = parts.get("rules", ("classic", {}))
    rules = given or Rules.preset(preset, **{"players": players} | fields)
    if given and "rules" in parts:
        written = Rules.preset(preset, **{"players": players} | fields).to_dict()
        if differing := [name for name, value in given.to_dict().items() if written[name] != value]:
            raise InputError(f"the position's rules and those given differ in {', '.join(differing)}")
    if rules.players != players:
        raise InputError(f"the rules are for {rules.players} players, but the position has {players} hands")
    return rules
