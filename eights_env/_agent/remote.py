"""Views for an agent in another process. A hand's events only grow, so each crosses once."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from eights_env._engine import compiled
from eights_env._engine.state import STATE, STATE_BYTES
from eights_env._events import Event
from eights_env._game import Game
from eights_env._rules import Rules
from eights_env._view import View
from eights_env.cards import NUM_ACTIONS
from eights_env.observation import layout_for

_INT8 = np.dtype(np.int8)


class ViewSender:
    def __init__(self) -> None:
        self._log: list[Event] = []  # of the last view sent
        self._told = 0  # how many of its events the receiver has

    def pack(self, view: View) -> tuple[Any, ...]:
        """Plain values, for `ViewReceiver.unpack`."""
        told = self._told if view._log is self._log and self._told <= view._events else 0
        self._log, self._told = view._log, view._events
        events = [tuple(event) for event in view._log[told : view._events]]
        arrays = view._known.tobytes(), view.observation.tobytes(), view.action_mask.tobytes()
        return view.seat, view._legal, told, events, *arrays


class ViewReceiver:
    def __init__(self, rules: Rules) -> None:
        self._rules, self._log = rules, list[Event]()

    def unpack(self, seat: int, legal: int, told: int, events: list[Any], *arrays: bytes) -> View:
        if not told:
            self._log = []
        self._log += map(Event._make, events)
        known = np.frombuffer(bytearray(arrays[0]), STATE)
        seen, mask = (np.frombuffer(bytearray(data), np.int8) for data in arrays[1:])
        return View(self._rules, seat, known, seen, mask, legal, self._log)


class ViewsSender:
    """The movers' views in many matches, each in a numbered lane, without making a View on this side."""

    def __init__(self, rules: Rules, lanes: int) -> None:
        size = layout_for(rules).size
        self._buffer = bytearray(STATE_BYTES + size + NUM_ACTIONS)
        self._arrays = _arrays_in(self._buffer, size)
        self._logs, self._told = [list[Event]()] * lanes, [0] * lanes
        self._numbers = _Numbers()
        self._heads, self._bodies = list[tuple[Any, ...]](), bytearray()

    def add(self, lane: int, game: Game) -> None:
        seat = game._current
        compiled.view_once(game._state, game._packed, seat, *self._arrays)
        self._bodies += self._buffer
        log = game._histories[seat]
        told = self._told[lane] if log is self._logs[lane] else 0
        self._logs[lane], self._told[lane] = log, len(log)
        self._heads.append((lane, seat, game._legal, told, [*map(self._numbers.__getitem__, log[told:])]))

    def pack(self) -> tuple[Any, ...]:
        """Those added since the last call, as plain values for `ViewsReceiver.unpack`."""
        packed = self._numbers.unsent, self._heads, self._bodies
        self._numbers.unsent, self._heads, self._bodies = [], [], bytearray()
        return packed


class ViewsReceiver:
    def __init__(self, rules: Rules) -> None:
        self._rules, self._size = rules, layout_for(rules).size
        self._events, self._logs = list[Event](), dict[int, list[Event]]()

    def unpack(self, events: list[Any], heads: list[Any], bodies: bytearray) -> Iterator[tuple[int, View]]:
        """Each view with its lane. No two share memory."""
        self._events += map(Event._make, events)
        size, event_for = self._size, self._events.__getitem__
        start, length = 0, STATE_BYTES + size + NUM_ACTIONS
        for lane, seat, legal, told, numbers in heads:
            if not told:
                self._logs[lane] = []
            log = self._logs[lane]
            log += map(event_for, numbers)
            known, seen, mask = _arrays_in(bodies[start : (start := start + length)], size)
            yield lane, View(self._rules, seat, known, seen, mask, legal, log)


class _Numbers(dict[Event, int]):
    """Few events differ, so each crosses once, and then goes by its number."""

    def __init__(self) -> None:
        self.unsent: list[tuple[Any, ...]] = []

    def __missing__(self, event: Event) -> int:
        self.unsent.append(tuple(event))
        return self.setdefault(event, len(self))


def _arrays_in(body: bytearray, size: int) -> tuple[Any, Any, Any]:
    """(1,) STATE, (size,) int8 observation and (NUM_ACTIONS,) int8 mask."""
    rest = np.frombuffer(body, _INT8, -1, STATE_BYTES)
    return np.frombuffer(body, STATE, 1), rest[:size], rest[size:]
