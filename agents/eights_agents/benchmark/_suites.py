"""The suites. A released one never changes: a better one gets the next number. A test pins each by a digest."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from eights_env import Rules

LATEST = "eights-2"
# Frozen self-play bots for `no-reshuffle`. They have no name outside the suite, since nobody should train on them.
PANEL = {
    f"panel-{seed}": Path(__file__).with_name("panel") / f"panel-{seed}.safetensors" for seed in (1, 2, 3)
}

Measure = Literal["exploitability", "regret", "win_rate"]


class Pairing(NamedTuple):
    """The games against one opponent, whose copies fill the table. Each deal is played from every seat."""

    opponent: str
    games: int
    seed: int  # of its deals
    unit: int = 5000  # the games that are played together, which fixes the opponent's random choices

    @property
    def agent(self) -> str | Path:
        return PANEL.get(self.opponent, self.opponent)


@dataclass(frozen=True)
class Task:
    """A game and its score: exploitability if it has `samples`, regret if it has `positions`, or else win rate."""

    name: str
    fields: Mapping[str, Any]  # of its rules
    panel: tuple[Pairing, ...] = ()
    samples: int | None = None  # in each state, for a random agent that states no probabilities
    positions: int = 0

    @property
    def rules(self) -> Rules:
        return Rules(**self.fields)

    @property
    def measure(self) -> Measure:
        return "exploitability" if self.samples else "regret" if self.positions else "win_rate"

    @property
    def size(self) -> int:
        """The games and positions that one agent plays."""
        return sum(pairing.games for pairing in self.panel) + self.positions


def _panel(first_seed: int, games: Mapping[str, int]) -> tuple[Pairing, ...]:
    """Return pairings with deals of their own, so that their results are independent."""
    return tuple(Pairing(*each, seed) for seed, each in enumerate(games.items(), first_seed))


# Every field is spelled out, so that no change to a preset reaches the suite.
_CLASSIC = {
    "players": 2,
    "decks": 1,
    "hand_size": None,
    "target": 100,
    "scoring": "collect",
    "eight_points": 50,
    "draw_limit": None,
    "voluntary_draw": "limited",
    "empty_stock": "reshuffle",
    "draw_two_rank": None,
    "skip_rank": None,
    "reverse_rank": None,
    "starter": "inert",
    "finish_on_eight": True,
    "last_card_penalty": 0,
    "max_moves": 1000,
    "max_hands": 1000,
    "ranks": "23456789TJQKA",
    "suits": 4,
    "wild_rank": "8",
    "penalty_cards": None,
    "stacking": True,
}
_MUST_PLAY = _CLASSIC | {"target": None, "voluntary_draw": "never"}
_TINY = _MUST_PLAY | {"ranks": "5678", "suits": 2, "hand_size": 2, "empty_stock": "pass"}
_SMALL = _TINY | {"ranks": "45678", "hand_size": 3}
_ACTION = _CLASSIC | {
    "players": 4,
    "target": None,
    "draw_two_rank": "2",
    "skip_rank": "J",
    "reverse_rank": "A",
}

_SCRIPTED = ("random", "easy", "watcher")  # the trained two cannot observe a short pack
_EVERYONE = (*_SCRIPTED, "normal-1", "hard-1")
# A hand against hard-1 is many times as long as any other.
_MATCHES = dict.fromkeys(_EVERYONE, 1000) | {"hard-1": 200}

_FIRST = (
    Task("tiny", _TINY, _panel(8_001_100, dict.fromkeys(_SCRIPTED, 10_000)), samples=512),
    Task("small", _SMALL, _panel(8_001_200, dict.fromkeys(_SCRIPTED, 10_000)), samples=32),
    Task("must-play", _MUST_PLAY, _panel(8_001_300, dict.fromkeys(_EVERYONE, 10_000))),
    Task("action", _ACTION, _panel(8_001_400, dict.fromkeys(_EVERYONE, 8_000))),
    Task("classic", _CLASSIC, _panel(8_001_500, _MATCHES)),
)
# Playouts cannot value a draw on purpose, since their policy would not follow it up. These rules have none.
POSITIONS = Task("positions", _MUST_PLAY, positions=1000)
# Most of its panel is strong, since a stronger bot need not win more against ordinary players.
_NO_RESHUFFLE = Task(
    "no-reshuffle",
    _CLASSIC | {"target": None, "empty_stock": "pass"},
    _panel(8_002_100, dict.fromkeys(("easy", "normal-1", *PANEL), 4000)),
)

SUITES: Mapping[str, tuple[Task, ...]] = {"eights-1": _FIRST, "eights-2": (_NO_RESHUFFLE, POSITIONS, *_FIRST)}
