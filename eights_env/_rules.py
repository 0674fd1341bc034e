"""The options of a match, and the presets."""

import dataclasses
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from eights_env._support import (
    InputError,
    check_version,
    from_text,
    one_of,
    quoted,
    read_settings,
    setting,
    suggestion,
    whole_number,
)
from eights_env.cards import NUM_CARDS, RANKS

RULES_FILE_VERSION = 1
MAX_PLAYERS = 8
MIN_UNDEALT = 8

# The observation holds positions in these tuples, so their order is fixed.
CHOICES = {
    "scoring": ("collect", "wins", "penalty"),
    "voluntary_draw": ("never", "limited", "free"),
    "empty_stock": ("reshuffle", "pass", "end"),
    "starter": ("inert", "bury", "acts"),
}
RANGES = {
    "players": (2, MAX_PLAYERS),
    "decks": (1, 2),
    "hand_size": (1, NUM_CARDS),
    "target": (1, 100_000),
    "eight_points": (1, 100),
    "draw_limit": (1, 104),
    "last_card_penalty": (0, 10),
    "max_moves": (1, 100_000),
    "max_hands": (1, 100_000),
}
ACTION_RANKS = ("draw_two_rank", "skip_rank", "reverse_rank")
PRESETS = ("classic", "draw-one", "action", "must-play", "eight-card")

_MAY_BE_NONE = ("hand_size", "target", "draw_limit", *ACTION_RANKS)
_RANK_WORDS = {"10": "T", "TEN": "T", "TWO": "2", "JACK": "J", "QUEEN": "Q", "KING": "K", "ACE": "A"}


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Every option of a match; docs/rules.md explains them. A bad name or value raises InputError."""

    players: int = 2
    decks: int = 1
    hand_size: int | None = None
    target: int | None = 100
    scoring: str = "collect"
    eight_points: int = 50
    draw_limit: int | None = None
    voluntary_draw: str = "limited"
    empty_stock: str = "reshuffle"
    draw_two_rank: str | None = None
    skip_rank: str | None = None
    reverse_rank: str | None = None
    starter: str = "inert"
    finish_on_eight: bool = True
    last_card_penalty: int = 0
    max_moves: int = 1000
    max_hands: int = 1000

    def __new__(cls, /, *positional: object, **fields: object) -> Self:
        # Runs before the generated __init__, whose TypeError would not list what is allowed.
        _refuse_unknown(fields, FIELDS, "rule")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for name in FIELDS:
            object.__setattr__(self, name, _checked(name, getattr(self, name)))
        self._refuse_shared_rank()
        most = (self.decks * NUM_CARDS - MIN_UNDEALT) // self.players
        if self.cards_dealt > most:
            raise InputError(
                f"hand_size must be from 1 to {most} for {self.players} players and decks={self.decks}, "
                f"to leave {MIN_UNDEALT} cards undealt, not {self.cards_dealt}"
            )

    def _refuse_shared_rank(self) -> None:
        used: dict[str, str] = {}
        for name in ACTION_RANKS:
            rank = getattr(self, name)
            if rank is not None and used.setdefault(rank, name) != name:
                raise InputError(f"{used[rank]} and {name} must be different ranks, but both are {rank}")

    @property
    def cards_dealt(self) -> int:
        """How many cards each player starts a hand with."""
        return self.hand_size or (7 if self.players == 2 else 5)

    @classmethod
    def preset(cls, name: str, /, **fields: Any) -> Self:
        """A named rule set, with any fields changed."""
        players = _checked("players", fields.get("players", 2))
        changes: dict[str, dict[str, Any]] = {
            "classic": {},
            "draw-one": {"draw_limit": 1},
            "action": {"draw_two_rank": "2", "skip_rank": "J", "reverse_rank": "A"},
            "must-play": {"voluntary_draw": "never"},
            "eight-card": {
                "hand_size": 7 if players == 2 else 8,
                "decks": 2 if players > 5 else 1,
                "target": 50 * players,
                "empty_stock": "end",
            },
        }
        return cls(**changes[one_of("preset", name, PRESETS)] | fields)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], /, **fields: Any) -> Self:
        """Read a TOML or JSON file of fields, which may start from a `preset`. `fields` override it."""
        settings = read_settings(path)
        try:
            _refuse_unknown(settings, ("version", "preset", *FIELDS), "setting")
            check_version(settings.pop("version", RULES_FILE_VERSION), RULES_FILE_VERSION)
            preset = settings.pop("preset", "classic")
            return cls.preset(preset, **{key: from_text(value) for key, value in settings.items()} | fields)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def replace(self, /, **fields: Any) -> Self:
        """A copy with some fields changed."""
        return type(self)(**self.to_dict() | fields)

    def to_dict(self) -> dict[str, Any]:
        """Every field, such that `Rules(**rules.to_dict()) == rules`."""
        return {name: getattr(self, name) for name in FIELDS}


FIELDS = tuple(field.name for field in dataclasses.fields(Rules))


def as_rules(rules: Rules | str | None, /, **fields: Any) -> Rules:
    """The rules meant by a `Rules`, a preset's name or None (classic), with `fields` changed."""
    if isinstance(rules, Rules):
        return rules.replace(**fields) if fields else rules
    if rules is None or isinstance(rules, str):
        return Rules.preset("classic" if rules is None else rules, **fields)
    raise InputError(f"rules must be a Rules or the name of a preset, not {quoted(rules)}")


def differences(rules: Rules, base: Rules) -> list[str]:
    """The settings that turn `base` into `rules`."""
    return [setting(name, value) for name, value in rules.to_dict().items() if value != getattr(base, name)]


def _refuse_unknown(names: Iterable[str], known: tuple[str, ...], kind: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(
                f"unknown {kind} {quoted(name)}{suggestion(name, known)}; the {kind}s are {', '.join(known)}"
            )


def _checked(name: str, value: Any) -> Any:
    """A field's value in its one canonical form."""
    if value is None and name in _MAY_BE_NONE:
        return None
    if name in RANGES:
        return whole_number(name, value, *RANGES[name], also=", or none" if name in _MAY_BE_NONE else "")
    if name in CHOICES:
        return one_of(name, value, CHOICES[name])
    if name in ACTION_RANKS:
        spelt = str(value).strip().upper()
        rank = _RANK_WORDS.get(spelt, spelt)
        allowed = [each for each in RANKS if each != "8"]
        if rank not in allowed:
            raise InputError(f"{name} must be one of {' '.join(allowed)}, or none, not {quoted(value)}")
        return rank
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {quoted(value)}")
    return bool(value)
