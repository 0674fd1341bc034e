"""A seat's last events as an int8 array (length, fields). docs/environments.md says what each field means.

The events are those of `View.history`, so of this hand. The newest is last, and rows before the first are zero.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from eights_env._events import Event
from eights_env._rules import MAX_PLAYERS
from eights_env._support import whole_number
from eights_env._view import View
from eights_env.cards import NUM_ACTIONS, NUM_CARDS

__all__ = ["FIELDS", "HIGH", "KINDS", "from_view"]

MAX_LENGTH = 1024
KINDS: tuple[str, ...] = ("none", "deal", "play", "draw", "pass", "suit", "call", "forfeit")
FIELDS: tuple[str, ...] = ("kind", "seat", "action", "drew", "card", "reshuffled")
# (fields,) int8: the most that each field can be. The least is 0.
HIGH = np.array([len(KINDS) - 1, MAX_PLAYERS - 1, NUM_ACTIONS - 1, 2 * NUM_CARDS, NUM_CARDS, 1], np.int8)
HIGH.flags.writeable = False

_CODES = {kind: code for code, kind in enumerate(KINDS)}


def checked_length(length: object) -> int:
    return whole_number("history", length, 0, MAX_LENGTH)


def from_view(view: View, length: int) -> NDArray[np.int8]:
    """Return (length, fields) int8: the history that `Batch.history` and the environments give this seat."""
    events = view._log[max(view._events - checked_length(length), 0) : view._events]
    return encoded(events, length, view.seat, view.rules.players)


def encoded(events: Sequence[Event], length: int, observer: int, players: int) -> NDArray[np.int8]:
    """Return the last of these events as (length, fields) int8. It shows whatever cards they show."""
    values: list[int] = []
    for kind, seat, action, drew, cards, reshuffled in events[max(len(events) - length, 0) :]:
        card = cards[0] + 1 if len(cards) == 1 and kind != "deal" else 0
        values += _CODES[kind], (seat - observer) % players, max(action, 0), drew, card, reshuffled
    padded = bytearray(length * len(FIELDS) - len(values)) + bytes(values)
    return np.frombuffer(padded, np.int8).reshape(length, len(FIELDS))
