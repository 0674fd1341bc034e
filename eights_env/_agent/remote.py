"""Encoding turns for an agent in another process. Each of a hand's events is sent once for each slot."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from eights_env._agent.player import Turn
from eights_env._engine.state import STATE, STATE_BYTES
from eights_env._events import Event
from eights_env._rules import Rules
from eights_env._view import View
from eights_env.cards import NUM_ACTIONS
from eights_env.observation import layout_for

_INT8 = np.dtype(np.int8)


class _EventNumbers(dict[Event, int]):
    """Few events differ, so each is sent once, and then goes by its number."""

    def __init__(self) -> None:
        self.unsent: list[tuple[Any, ...]] = []

    def __missing__(self, event: Event) -> int:
        self.unsent.append(tuple(event))
        return self.setdefault(event, len(self))


class TurnEncoder:
    def __init__(self) -> None:
        self._sent: dict[int, tuple[list[Event], int]] = {}  # by slot: a log, and how much of it has crossed
        self._numbers = _EventNumbers()

    def encode(self, turns: Sequence[Turn]) -> tuple[Any, ...]:
        """Return plain values, for `TurnDecoder.decode`."""
        heads, arrays, number = [], list[Any](), self._numbers.__getitem__
        for view, slot, seed in turns:
            log, sent = self._sent.get(slot, (None, 0))
            if log is not view._log or sent > view._events:
                sent = 0
            self._sent[slot] = view._log, view._events
            events = [*map(number, view._log[sent : view._events])]
            heads.append((slot, seed, view.seat, view._legal, sent, events))
            arrays += view._known.tobytes(), view.observation, view.action_mask
        new_events, self._numbers.unsent = self._numbers.unsent, []
        return new_events, heads, bytearray().join(arrays)


class TurnDecoder:
    def __init__(self, rules: Rules) -> None:
        self._rules, self._size = rules, layout_for(rules).size
        self._events, self._logs = list[Event](), dict[int, list[Event]]()

    def decode(self, new_events: list[Any], heads: list[Any], arrays: bytearray) -> Iterator[Turn]:
        """Yield the turns that were encoded. No two of their views share memory."""
        self._events += map(Event._make, new_events)
        size, event_for = self._size, self._events.__getitem__
        start, length = 0, STATE_BYTES + size + NUM_ACTIONS
        for slot, seed, seat, legal, sent, events in heads:
            if not sent:
                self._logs[slot] = []
            log = self._logs[slot]
            log += map(event_for, events)
            own = arrays[start : (start := start + length)]
            known, rest = np.frombuffer(own, STATE, 1), np.frombuffer(own, _INT8, -1, STATE_BYTES)
            yield Turn(View(self._rules, seat, known, rest[:size], rest[size:], legal, log), slot, seed)
