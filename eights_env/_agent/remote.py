"""Views for an agent in another process. A hand's events only grow, so each crosses once."""

from typing import Any

import numpy as np

from eights_env._engine.state import STATE
from eights_env._events import Event
from eights_env._rules import Rules
from eights_env._view import View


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
