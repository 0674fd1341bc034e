"""Keeping apart what an agent remembers of each of its seats and matches.

A *slot* is a number for one seat of one match in play. An `act_batch` that takes slots keeps its own memories
apart. An agent that has only `act` gets an instance for each slot.
"""

import copy
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar

from eights_env._agent.faults import described
from eights_env._support import InputError, warn
from eights_env._view import View

_NOTICEABLE_SECONDS = 10.0  # of replays, after which the user is told how to avoid them


class SlotRange:
    """`count` slots of an agent, from `first`: the lowest multiple of `players` at which they are free.

    One agent may sit in several environments at once, so its slots are shared out across the process.
    """

    _held: ClassVar["weakref.WeakSet[SlotRange]"] = weakref.WeakSet()
    _lock = threading.Lock()

    def __init__(self, agent: Any, count: int, players: int) -> None:
        self.agent, self.first, self.count = agent, 0, count
        with self._lock:
            for first, length in sorted(
                (each.first, each.count) for each in self._held if each.agent is agent
            ):
                if self.first + count > first:
                    self.first = -(-(first + length) // players) * players
            self._held.add(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        with self._lock:
            self._held.add(self)


class _Seated:
    """An instance in one match, with the seed and the views that it has been given there."""

    def __init__(self, agent: Any, seed: int | None) -> None:
        self.agent, self.seed, self.views = agent, seed, list[View]()


# Both are for the whole process, as are the objects and classes that they describe.
_seat_of_object: "weakref.WeakValueDictionary[int, _Seated]" = weakref.WeakValueDictionary()  # by id
_last_to_play: "weakref.WeakValueDictionary[int, _Seated]" = weakref.WeakValueDictionary()  # by `_family`


class Instances:
    """An instance of an agent for each slot.

    An agent that is not `isolated` may also remember in its class, a module, a closure or a file, which all
    instances share. So when another slot has played since this one did, a spare instance first replays this
    slot's match from its start. That leaves the shared memory as the match would have left it by itself.
    The other slot may be any such agent's in another match, since two classes can share a base or a module.
    """

    _last_match = 0  # in which such an agent last moved, as `slot // players`

    def __init__(self, agent: Any, name: str, make: Callable[[], Any] | None, isolated: bool) -> None:
        """Without `make`, each new instance is a deep copy of the agent as it is at that moment."""
        self._agent, self._name, self._make, self._isolated = agent, name, make, isolated
        self._can_reset = getattr(agent, "reset", None) is not None
        self._seats: dict[int, _Seated] = {}
        self._idle: list[Any] = []  # from `make`, to be reset for another match
        self._has_played = False  # the agent itself
        self._replay_seconds = 0.0

    def begin(self, slot: int, seed: int | None) -> None:
        """Start a match in this slot. With no seed, the agent itself plays it, and is not reset."""
        self.end(slot)
        if len(self._seats) % 16 == 15:
            self._check_room()
        seat = self._seats[slot] = _Seated(self._agent if seed is None else self._free_instance(), seed)
        if seat.agent is self._agent:
            _seat_of_object[id(self._agent)], self._has_played = seat, True
        _last_to_play[self._family()] = seat
        if self._can_reset and seed is not None:
            seat.agent.reset(seed)

    def end(self, slot: int) -> None:
        if seat := self._seats.pop(slot, None):
            self._release(seat.agent)

    def clear(self) -> None:
        for slot in list(self._seats):
            self.end(slot)

    def ready_for(self, view: View, slot: int) -> Any:
        """Return the slot's instance, which must now be asked for its move in this view."""
        if slot not in self._seats:
            self.begin(slot, None)
        seat = self._seats[slot]
        if not self._isolated:
            family, match = self._family(), slot // view.rules.players
            is_stale = _last_to_play.get(family) is not seat or (seat.views and match != self._last_match)
            if is_stale and seat.seed is not None:
                self._replay(seat, seat.seed)
            _last_to_play[family], Instances._last_match = seat, match
            seat.views.append(view)
        return seat.agent

    def _check_room(self) -> None:
        import psutil

        memory = psutil.virtual_memory()
        if memory.available < memory.total / 32:
            raise InputError(
                f"memory runs out at {len(self._seats):,} copies of {self._name}, which may remember and so has "
                "one for each seat. Play fewer matches at once, or declare remembers = False"
            )

    def _family(self) -> int:
        """Return a number that is equal for agents that may share a memory: those of one class, function or program."""
        return id(getattr(self._agent, "memory_owner", type(self._agent)))

    def _replay(self, seat: _Seated, seed: int) -> None:
        started, spare = time.perf_counter(), self._new_instance()
        # With unseeded chance the spare may stray and then fail, which says nothing of the seat's own instance.
        with suppress(Exception):
            if self._can_reset:
                spare.reset(seed)
            for view in seat.views:
                spare.act(view)
        self._release(spare)
        before = self._replay_seconds
        self._replay_seconds += time.perf_counter() - started
        if before < _NOTICEABLE_SECONDS <= self._replay_seconds:
            warn(
                f"{self._name} declares nothing, so it replays its match before each turn, which is slow. Give "
                "it remembers = False if it has no memory, or side_by_side = True if all of it is in its instance"
            )

    def _free_instance(self) -> Any:
        # After unpickling, only its own seats know that the agent is in use.
        seated = (seat.agent is self._agent for seat in self._seats.values())
        if self._can_reset and id(self._agent) not in _seat_of_object and not any(seated):
            return self._agent
        try:
            return self._new_instance()
        except InputError:
            if self._has_played:
                raise
            return self._agent  # one match needs no copy

    def _new_instance(self) -> Any:
        if self._make:
            return self._idle.pop() if self._idle else self._make()
        try:
            return copy.deepcopy(self._agent)
        except Exception as error:
            raise InputError(
                f"{self._name} may remember, so each seat of each match needs a copy of it, but: "
                f"{described(error)}. Give its class, or declare remembers = False"
            ) from error

    def _release(self, instance: Any) -> None:
        if self._make and self._can_reset and instance is not self._agent:
            self._idle.append(instance)
