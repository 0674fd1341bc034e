"""The options of a match and the presets, each described once. All else about them is derived from here."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Self

import eights_env._sentences as words
from eights_env._options import (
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
from eights_env._pack import ACTION_RANKS as ACTION_RANKS
from eights_env._pack import canonical_penalties, penalties_of, refuse_impossible
from eights_env._sentences import a_wild_card as a_wild_card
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
from eights_env.cards import RANK_NAMES, RANKS

RULES_FILE_VERSION = 1
MAX_PLAYERS = 8

_SOLVABLE = {"suits": 2, "voluntary_draw": "never", "empty_stock": "pass", "target": None}
# What each preset changes, given the number of players.
PRESETS: Mapping[str, Callable[[int], dict[str, Any]]] = {
    "classic": lambda players: {},
    "draw-one": lambda players: {"draw_limit": 1},
    "action": lambda players: {"draw_two_rank": "2", "skip_rank": "J", "reverse_rank": "A"},
    "must-play": lambda players: {"voluntary_draw": "never"},
    "no-reshuffle": lambda players: {"empty_stock": "pass"},
    "eight-card": lambda players: {
        "hand_size": 7 if players == 2 else 8,
        "decks": 2 if players > 5 else 1,
        "target": 50 * players,
        "empty_stock": "end",
    },
    "queen-of-spades": lambda players: {"draw_two_rank": "2", "skip_rank": "J", "penalty_cards": {"QS": 5}},
    "mau-mau": lambda players: {
        "ranks": "789TJQKA",
        "wild_rank": "J",
        "eight_points": 20,
        "draw_two_rank": "7",
        "skip_rank": "8",
        "hand_size": 5,
        "draw_limit": 1,
    },
    "tiny": lambda players: _SOLVABLE | {"ranks": "5678", "hand_size": 2},
    "small": lambda players: _SOLVABLE | {"ranks": "45678", "hand_size": 3},
}

# Version 1 of the observation is frozen: these options keep their order and values, and no other joins them.
_v1 = partial(option, since=1)
_v2 = partial(option, since=2)  # likewise
_BLOCKED = "If everyone in turn passes without drawing, the hand is blocked: the fewest points held win it."


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Every option of a match; docs/rules.md explains them. A bad name or value raises InputError."""

    players: int = _v1(2, number(2, MAX_PLAYERS), "seats at the table")
    decks: int = _v1(
        1, number(1, 2), "copies of each card", lambda r: r.decks == 2 and "There are two of each card."
    )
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
        words.about_target,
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
        "what a wild card left in hand counts",
        words.about_points,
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
        words.about_draw_two,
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
        "whether a wild card may be the last card",
        lambda r: not r.finish_on_eight and f"You cannot play {a_wild_card(r)} as your last card.",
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
    ranks: str = _v2(
        RANKS,
        SET_OF_RANKS,
        "the ranks in the pack",
        lambda r: r.ranks != RANKS and f"The pack has only the ranks {' '.join(r.ranks).replace('T', '10')}.",
    )
    suits: int = _v2(
        4,
        number(2, 4),
        "the suits in the pack: the first so many of CDHS",
        words.about_suits,
    )
    wild_rank: str = _v2("8", RANK, "the rank that fits on anything, and names a suit")
    penalty_cards: Mapping[str, int] = _v2(
        Penalties(), PENALTIES, "ranks or cards that make the next player draw", words.about_penalties
    )
    stacking: bool = _v2(True, FLAG, "whether a penalty can be passed on", words.about_stacking)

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
        """A named rule set, with any fields changed."""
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
        """A copy with some fields changed."""
        return type(self)(**self.to_dict() | fields)

    def to_dict(self) -> dict[str, Any]:
        """Every field, such that `Rules(**rules.to_dict()) == rules`."""
        return {name: getattr(self, name) for name in FIELDS}


OPTIONS: Mapping[str, Option] = {field.name: field.metadata[Option] for field in dataclasses.fields(Rules)}
FIELDS = tuple(OPTIONS)


def as_rules(rules: Rules | str | None, /, **fields: Any) -> Rules:
    """The rules meant by a `Rules`, a preset's name or None (classic), with `fields` changed."""
    if isinstance(rules, Rules):
        return rules.replace(**fields) if fields else rules
    if rules is None or isinstance(rules, str):
        return Rules.preset("classic" if rules is None else rules, **fields)
    raise InputError(f"rules must be a Rules or the name of a preset, not {quoted(rules)}")


def presets_for(players: int) -> dict[str, Rules]:
    """The presets whose pack is large enough for so many."""
    presets = {}
    for name in PRESETS:
        with suppress(InputError):
            presets[name] = Rules.preset(name, players=players)
    return presets


@lru_cache(maxsize=256)
def oldest_spelling(rules: Rules) -> Rules:
    """The same game in the first version's options alone, if they can say it. Otherwise `rules` itself."""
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
        f"Match the suit or the rank, or play {a_wild_card(rules)} and name a suit. "
        "The first to run out of cards wins the hand.",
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
    roles |= {named: f"draw {cards}" for named, cards in rules.penalty_cards.items()}
    return " · ".join(
        f"{words.name_of(named).capitalize()}: {role}" for named, role in roles.items() if named
    )


def _refuse_unknown(names: Iterable[str], known: tuple[str, ...], kind: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(
                f"unknown {kind} {quoted(name)}{suggestion(name, known)}; the {kind}s are {', '.join(known)}"
            )
