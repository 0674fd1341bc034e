"""The named rule sets."""

from collections.abc import Callable, Mapping
from typing import Any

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
