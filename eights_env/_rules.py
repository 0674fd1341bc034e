"""The options of a match and the presets, each described once. All else about them is derived from here."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Self

from eights_env._options import ACTION_RANK, FLAG, Option, choice, number, option
from eights_env._support import (
    InputError,
    check_version,
    counted,
    from_text,
    one_of,
    quoted,
    read_settings,
    setting,
    suggestion,
)
from eights_env.cards import NUM_CARDS, RANK_NAMES

RULES_FILE_VERSION = 1
MAX_PLAYERS = 8
MIN_UNDEALT = 8

# What each preset changes, given the number of players.
PRESETS: Mapping[str, Callable[[int], dict[str, Any]]] = {
    "classic": lambda players: {},
    "draw-one": lambda players: {"draw_limit": 1},
    "action": lambda players: {"draw_two_rank": "2", "skip_rank": "J", "reverse_rank": "A"},
    "must-play": lambda players: {"voluntary_draw": "never"},
    "eight-card": lambda players: {
        "hand_size": 7 if players == 2 else 8,
        "decks": 2 if players > 5 else 1,
        "target": 50 * players,
        "empty_stock": "end",
    },
}

# Version 1 of the observation is frozen: these options keep their order and values, and no other joins them.
_v1 = partial(option, since=1)
_BLOCKED = "If everyone in turn passes without drawing, the hand is blocked: the fewest points held win it."


def _about_target(rules: "Rules") -> str:
    if rules.target is None:
        return "The match is a single hand."
    best = "lowest" if rules.scoring == "penalty" else "highest"
    return f"The match ends when a score reaches {rules.target:,}, and the {best} score wins."


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Every option of a match; docs/rules.md explains them. A bad name or value raises InputError."""

    players: int = _v1(2, number(2, MAX_PLAYERS), "seats at the table")
    decks: int = _v1(1, number(1, 2), "packs of 52", lambda r: r.decks == 2 and "There are two of each card.")
    hand_size: int | None = _v1(
        None,
        number(1, 48, or_none=True),
        "cards dealt; none is 7 for two players, else 5",
        lambda r: f"Each player is dealt {counted(r.cards_dealt, 'card')}.",
    )
    target: int | None = _v1(
        100,
        number(1, 100_000, digits=6, or_none=True),
        "the score that ends a match; none plays one hand",
        _about_target,
    )
    scoring: str = _v1(
        "collect",
        choice(
            {
                "collect": "A hand's winner scores the points that the losers hold. Joint winners share them.",
                "wins": "Winning a hand scores 1.",
                "penalty": "After each hand, everyone adds the points that they hold to their score.",
            }
        ),
        "what a hand adds to the scores",
    )
    eight_points: int = _v1(
        50,
        number(1, 100, digits=3),
        "what an eight left in hand counts",
        "An eight counts {value}, a picture card 10, an ace 1 and any other its number.",
    )
    draw_limit: int | None = _v1(
        None,
        number(1, 104, or_none=True),
        "draws in a turn; none draws until a card fits",
        "The limit on draws is {value} a turn.",
    )
    voluntary_draw: str = _v1(
        "limited",
        choice(
            {
                "never": "If you can play a card, you must.",
                "limited": "You may draw although you could play, but must play once you draw a card that fits.",
                "free": "You may draw although you could play, and pass whenever you can draw no more.",
            }
        ),
        "drawing when a card could be played",
    )
    empty_stock: str = _v1(
        "reshuffle",
        choice(
            {
                "reshuffle": f"When the stock runs out, the discards are shuffled to make a new one. {_BLOCKED}",
                "pass": f"When the stock runs out, play goes on without it. {_BLOCKED}",
                "end": "When the stock runs out, the hand is blocked: the fewest points held win it.",
            }
        ),
        "when the stock runs out",
    )
    draw_two_rank: str | None = _v1(
        None,
        ACTION_RANK,
        "the rank that makes the next player draw two",
        "Any {rank} makes the next player draw two and miss a turn. Playing another {rank} instead "
        "passes the penalty on, two cards larger.",
    )
    skip_rank: str | None = _v1(
        None, ACTION_RANK, "the rank that skips the next player", "Any {rank} skips the next player."
    )
    reverse_rank: str | None = _v1(
        None,
        ACTION_RANK,
        "the rank that turns the direction of play",
        "Any {rank} turns play round; with two players, it gives you another turn.",
    )
    starter: str = _v1(
        "inert",
        choice(
            {
                "inert": "",
                "bury": "No action card is turned up at the deal.",
                "acts": "An action card turned up at the deal counts as the dealer's play.",
            }
        ),
        "an action card turned up at the deal",
    )
    finish_on_eight: bool = _v1(
        True,
        FLAG,
        "whether an eight may be the last card",
        lambda r: not r.finish_on_eight and "You cannot play an eight as your last card.",
    )
    last_card_penalty: int = _v1(
        0,
        number(0, 10),
        "cards drawn for not calling; 0 is no call",
        "Call last card before you play down to one, or draw {value}.",
    )
    max_moves: int = _v1(
        1000,
        number(1, 100_000, digits=6),
        "moves before a hand counts as stalled",
        lambda r: f"A hand stalls after {counted(r.max_moves, 'move')}: the fewest points held win it.",
    )
    max_hands: int = _v1(
        1000,
        number(1, 100_000, digits=6),
        "hands before the scores decide a match",
        lambda r: r.target and f"After {counted(r.max_hands, 'hand')}, the scores decide the match.",
    )

    def __new__(cls, /, *positional: object, **fields: object) -> Self:
        # Runs before the generated __init__, whose TypeError would not list what is allowed.
        _refuse_unknown(fields, FIELDS, "rule")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for name, described in OPTIONS.items():
            object.__setattr__(self, name, described.values.parse(name, getattr(self, name)))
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
        players = OPTIONS["players"].values.parse("players", fields.get("players", cls.players))
        return cls(**PRESETS[one_of("preset", name, PRESETS)](players) | fields)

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


OPTIONS: Mapping[str, Option] = {field.name: field.metadata[Option] for field in dataclasses.fields(Rules)}
FIELDS = tuple(OPTIONS)
ACTION_RANKS = tuple(name for name in FIELDS if OPTIONS[name].values is ACTION_RANK)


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


def stored_fields(rules: Rules) -> dict[str, Any]:
    """The fields to write down. A later option at its default is left out, so older rules read as they did."""
    fields = rules.to_dict().items()
    return {
        name: value for name, value in fields if OPTIONS[name].since == 1 or value != OPTIONS[name].default
    }


@lru_cache(maxsize=256)
def rules_in_words(rules: Rules) -> tuple[str, ...]:
    """How to play under these rules. The first line is the gist."""
    lines = [
        "Match the suit or the rank, or play an eight and name a suit. The first to run out of cards wins the hand.",
        "If no card fits, draw until one does. Pass if you can draw no more.",
    ]
    lines += [described.in_words(getattr(rules, name), rules) for name, described in OPTIONS.items()]
    return tuple(filter(None, lines))


def goal_in_words(rules: Rules) -> str:
    if rules.target is None:
        return "One hand"
    return f"{'Lowest score at' if rules.scoring == 'penalty' else 'Race to'} {rules.target}"


def action_cards_in_words(rules: Rules) -> str:
    """As in `2: draw two · Jack: skip`."""
    roles = {getattr(rules, name): name.removesuffix("_rank").replace("_", " ") for name in ACTION_RANKS}
    return " · ".join(f"{RANK_NAMES[rank].title()}: {role}" for rank, role in roles.items() if rank)


def _refuse_unknown(names: Iterable[str], known: tuple[str, ...], kind: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(
                f"unknown {kind} {quoted(name)}{suggestion(name, known)}; the {kind}s are {', '.join(known)}"
            )
