"""The last events of each row of a batch. They are read off the states, so the rulebook pays nothing for them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_env import _events, history
from eights_env._engine.cardsets import count, minus, without
from eights_env._engine.state import FORFEIT, Records, Vector
from eights_env._rules import Rules
from eights_env._support import OwnsArrays
from eights_env.cards import NUM_CARDS

_KIND, _SEAT, _ACTION, _DREW, _CARD, _RESHUFFLED = range(len(history.FIELDS))
_DEAL = history.KINDS.index("deal")
_CODE_OF_ACTION = np.array([history.KINDS.index(kind) for kind in _events.KIND_OF_ACTION], np.int8)


class Before(NamedTuple):
    """What a step overwrites in the rows that move. Each is (moving,)."""

    rows: Vector
    actions: Vector
    seats: NDArray[np.int8]
    hand: Vector
    hand2: Vector
    reshuffles: NDArray[np.int32]


class Journal(OwnsArrays):
    """Call `before_step` and `after_step` round each step, and `restart` after each new match's deal."""

    def __init__(self, rules: Rules, events: NDArray[np.int8]) -> None:
        self._rules = rules
        # (size, length, fields), as `history` lays them out, but with absolute seats and everybody's draws.
        self._events = events

    @classmethod
    def empty(cls, rules: Rules, size: int, length: int) -> "Journal":
        return cls(rules, np.zeros((size, length, len(history.FIELDS)), np.int8))

    @property
    def length(self) -> int:
        return int(self._events.shape[1])

    def take(self, rows: Vector) -> "Journal":
        return Journal(self._rules, self._events[rows])

    def lengthen(self, length: int) -> None:
        self._events = np.pad(self._events, ((0, 0), (length - self.length, 0), (0, 0)))

    def rewrite(self, rows: Vector | int, events: Sequence[_events.Event]) -> None:
        self._events[rows] = history.encoded(events, self.length, 0, self._rules.players)

    def restart(self, states: Records, rows: Vector) -> None:
        """Forget these rows' past. A hand that has only just been dealt starts with its deal."""
        self._events[rows] = 0
        dealt, newest = rows[states["moves"][rows] == 0], self._events[:, -1]
        newest[dealt, _KIND], newest[dealt, _DREW] = _DEAL, self._rules.cards_dealt
        newest[dealt, _SEAT], newest[dealt, _ACTION] = states["dealer"][dealt], states["top"][dealt]

    def before_step(self, states: Records, actions: Vector) -> Before:
        (rows,) = (actions >= 0).nonzero()
        seats = states["current"][rows]
        piles = states["hand"][rows, seats], states["hand2"][rows, seats]
        return Before(rows, actions[rows], seats, *piles, states["reshuffles"][rows])

    def after_step(self, states: Records, before: Before, endings: NDArray[Any]) -> None:
        """Add the events of a step. `endings` (size,) is not zero where it ended a hand."""
        rows, actions, seats = before.rows, before.actions, before.seats
        kept = minus(before.hand, before.hand2, (actions < NUM_CARDS) << actions)
        drawn, drawn2 = without(states["hand"][rows, seats], states["hand2"][rows, seats], *kept)
        event = np.empty((len(rows), len(history.FIELDS)), np.int8)
        event[:, _KIND], event[:, _SEAT] = _CODE_OF_ACTION[actions], seats
        event[:, _ACTION] = actions * (actions != FORFEIT)
        event[:, _DREW] = drew = count(drawn, drawn2)
        event[:, _CARD] = (np.bitwise_count(drawn - 1) + 1) * (drew == 1)
        event[:, _RESHUFFLED] = states["reshuffles"][rows] != before.reshuffles
        self._events[rows, :-1] = self._events[rows, 1:]
        self._events[rows, -1] = event
        (ended,) = endings.nonzero()
        if ended.size:
            self.restart(states, ended[states["winners"][ended] == 0])

    def read(self, rows: Vector, observers: Vector) -> NDArray[np.int8]:
        """Return the events, (rows, length, fields) int8, as these seats saw them."""
        events: NDArray[np.int8] = self._events.take(rows, axis=0)
        places = events[..., _SEAT] - observers.astype(np.int8)[:, None]
        places += (places < 0) * np.int8(self._rules.players)
        events[..., _SEAT] = places * (events[..., _KIND] != 0)
        events[..., _CARD] *= places == 0
        return events
