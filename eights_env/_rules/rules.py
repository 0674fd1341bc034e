"""`Rules`, with each option of a match declared once. Checks, encodings and listings derive from these fields."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Self

from eights_env._rules.options import (
    ACTION_RANK,
    FLAG,
    PENALTIES,
    RANK,
    SET_OF_RANKS,
    Option,
    Penalties,
    choice,
    number,
    option,
)
from eights_env._rules.packs import canonical_penalties, penalties_of, refuse_impossible
from eights_env._rules.presets import PRESETS
from eights_env._support import (
    InputError,
    check_version,
    from_text,
    one_of,
    quoted,
    read_settings,
    setting,
    suggestion,
)
from eights_env.cards import RANK_NAMES, RANKS

RULES_FILE_VERSION = 1
MAX_PLAYERS = 8

# Version 1 of the observation is frozen: these options keep their order and values, and no other joins them.
_v1 = partial(option, since=1)
_v2 = partial(option, since=2)  # likewise


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Every option of a match; docs/rules.md explains them. A bad name or value raises InputError."""

    players: int = _v1(2, number(2, MAX_PLAYERS), "seats at the table")
    decks: int = _v1(1, number(1, 2), "copies of each card")
    hand_size: int | None = _v1(
        None, number(1, 48, or_none=True), "cards dealt; none is 7 for two players, else 5"
    )
    target: int | None = _v1(
        100, number(1, 100_000, digits=6, or_none=True), "the score that ends a match; none plays one hand"
    )
    scoring: str = _v1("collect", choice("collect", "wins", "penalty"), "what a hand adds to the scores")
    eight_points: int = _v1(50, number(1, 100, digits=3), "what a wild card left in hand counts")
    draw_limit: int | None = _v1(
        None, number(1, 104, or_none=True), "draws in a turn; none draws until a card fits"
    )
    voluntary_draw: str = _v1(
        "limited", choice("never", "limited", "free"), "drawing when a card could be played"
    )
    empty_stock: str = _v1("reshuffle", choice("reshuffle", "pass", "end"), "when the stock runs out")
    draw_two_rank: str | None = _v1(None, ACTION_RANK, "the rank that makes the next player draw two")
    skip_rank: str | None = _v1(None, ACTION_RANK, "the rank that skips the next player")
    reverse_rank: str | None = _v1(None, ACTION_RANK, "the rank that turns the direction of play")
    starter: str = _v1("inert", choice("inert", "bury", "acts"), "an action card turned up at the deal")
    finish_on_eight: bool = _v1(True, FLAG, "whether a wild card may be the last card")
    last_card_penalty: int = _v1(0, number(0, 10), "cards drawn for not calling; 0 is no call")
    max_moves: int = _v1(1000, number(1, 100_000, digits=6), "moves before a hand counts as stalled")
    max_hands: int = _v1(1000, number(1, 100_000, digits=6), "hands before the scores decide a match")
    ranks: str = _v2(RANKS, SET_OF_RANKS, "the ranks in the pack")
    suits: int = _v2(4, number(2, 4), "the suits in the pack: the first so many of CDHS")
    wild_rank: str = _v2("8", RANK, "the rank that fits on anything, and names a suit")
    penalty_cards: Mapping[str, int] = _v2(
        Penalties(), PENALTIES, "ranks or cards that make the next player draw"
    )
    stacking: bool = _v2(True, FLAG, "whether a penalty can be passed on")

    def __new__(cls, /, *positional: object, **fields: object) -> Self:
        # Runs before the generated __init__, whose TypeError would not list what is allowed.
        _refuse_unknown(fields, FIELDS, "rule")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for name, described in OPTIONS.items():
            object.__setattr__(self, name, described.values.parse(name, getattr(self, name)))
        refuse_impossible(self)
        if self.penalty_cards:
            object.__setattr__(self, "penalty_cards", canonical_penalties(self))

    @property
    def cards_dealt(self) -> int:
        """How many cards each player starts a hand with."""
        return self.hand_size or (7 if self.players == 2 else 5)

    @classmethod
    def preset(cls, name: str, /, **fields: Any) -> Self:
        """Return a named rule set, with any fields changed."""
        players = OPTIONS["players"].values.parse("players", fields.get("players", cls.players))
        return cls(**PRESETS[one_of("preset", name, PRESETS)](players) | fields)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], /, **fields: Any) -> Self:
        """Read a TOML or JSON file of fields, which may start from a `preset`. `fields` override it."""
        settings = read_settings(path, verbatim=("penalty_cards",))
        try:
            _refuse_unknown(settings, ("version", "preset", *FIELDS), "setting")
            check_version(settings.pop("version", RULES_FILE_VERSION), RULES_FILE_VERSION)
            preset = settings.pop("preset", "classic")
            return cls.preset(preset, **{key: from_text(value) for key, value in settings.items()} | fields)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def replace(self, /, **fields: Any) -> Self:
        """Return a copy with some fields changed."""
        return type(self)(**self.to_dict() | fields)

    def to_dict(self) -> dict[str, Any]:
        """Return every field, such that `Rules(**rules.to_dict()) == rules`."""
        return {name: getattr(self, name) for name in FIELDS}


OPTIONS: Mapping[str, Option] = {field.name: field.metadata[Option] for field in dataclasses.fields(Rules)}
FIELDS = tuple(OPTIONS)


def as_rules(rules: Rules | str | None, /, **fields: Any) -> Rules:
    """Return the rules meant by a `Rules`, a preset's name or None (classic), with `fields` changed."""
    if isinstance(rules, Rules):
        return rules.replace(**fields) if fields else rules
    if rules is None or isinstance(rules, str):
        return Rules.preset("classic" if rules is None else rules, **fields)
    raise InputError(f"rules must be a Rules or the name of a preset, not {quoted(rules)}")


def presets_for(players: int) -> dict[str, Rules]:
    """Return, by name, the presets whose pack is large enough for this many players."""
    presets = {}
    for name in PRESETS:
        with suppress(InputError):
            presets[name] = Rules.preset(name, players=players)
    return presets


@lru_cache(maxsize=256)
def oldest_spelling(rules: Rules) -> Rules:
    """Return the same game spelt in the options of observation version 1, or `rules` if it cannot be."""
    if (rules.ranks, rules.suits, rules.wild_rank) != (Rules.ranks, Rules.suits, Rules.wild_rank):
        return rules
    if not any(penalties_of(rules)):
        return rules.replace(stacking=True)
    if rules.stacking and not rules.draw_two_rank and len(rules.penalty_cards) == 1:
        ((named, cards),) = rules.penalty_cards.items()
        if named in RANK_NAMES and cards == 2:
            return rules.replace(draw_two_rank=named, penalty_cards=None)
    return rules


def differences(rules: Rules, base: Rules) -> list[str]:
    """Return the settings, such as `target=50`, that turn `base` into `rules`."""
    return [setting(name, value) for name, value in rules.to_dict().items() if value != getattr(base, name)]


def stored_fields(rules: Rules) -> dict[str, Any]:
    """Return the fields to store in a file. Later options at their defaults are left out, so digests stay valid."""
    fields = rules.to_dict().items()
    return {
        name: value for name, value in fields if OPTIONS[name].since == 1 or value != OPTIONS[name].default
    }


def _refuse_unknown(names: Iterable[str], known: tuple[str, ...], kind: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(
                f"unknown {kind} {quoted(name)}{suggestion(name, known)}; the {kind}s are {', '.join(known)}"
            )
