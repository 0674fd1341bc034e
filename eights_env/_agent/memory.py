"""Keeping the memories of an agent's seats and matches apart."""

import copy
import threading
import warnings
from collections import deque
from typing import Any
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from eights_env._agent.faults import described
from eights_env._agent.protocol import reset_agent
from eights_env._support import InputError, OwnsArrays, hashed_seed

Vector = NDArray[np.int64]
Flags = NDArray[np.bool_]

_WATCHED_MOVES = 64

# One instance may sit in several environments at once, so its slots are shared out across all of them.
_blocks: "WeakSet[_Block]" = WeakSet()
_sharing_out = threading.Lock()


class _Block(OwnsArrays):
    """A range of one agent's slots: the lowest that is free, from a multiple of `players`."""

    def __init__(self, agent: Any, rows: int, players: int) -> None:
        self.agent, self.first = agent, 0
        self.known = np.zeros(rows * players, np.int64)  # the match in which each slot was last asked
        with _sharing_out:
            taken = sorted((each.first, len(each.known)) for each in _blocks if each.agent is agent)
            for first, length in taken:
                if self.first + len(self.known) > first:
                    self.first = -(-(first + length) // players) * players
            _blocks.add(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        with _sharing_out:
            _blocks.add(self)


class Slots:
    """Numbers an agent's seats: row * players + seat, after those that it holds elsewhere."""

    def __init__(self, agent: Any) -> None:
        self._agent = agent
        self._held: dict[object, _Block] = {}

    def forget(self) -> None:
        """Every slot starts afresh."""
        self._held.clear()

    def at(
        self, table: object, size: int, players: int, places: Vector, matches: Vector
    ) -> tuple[Vector, Flags]:
        """(n,) slots and starts. `table` has `size` rows; `matches` (n,) counts each row's matches from 1."""
        if (table, players) not in self._held:
            self._held[table, players] = _Block(self._agent, size, players)
        block = self._held[table, players]
        starts = block.known[places] != matches
        block.known[places] = matches
        return places + block.first, starts


class Copies:
    """An instance for each slot, of an agent that remembers in itself. The original never plays."""

    def __init__(self, agent: Any, name: str) -> None:
        self._agent, self._name = agent, name
        self._by_slot: dict[int, Any] = {}
        self.reseed(0)
        self._copy()

    def reseed(self, seed: int) -> None:
        self._seed, self._begun = seed, 0

    def of(self, slot: int, starts: bool) -> Any:
        if starts:
            if slot not in self._by_slot or getattr(self._agent, "reset", None) is None:
                self._by_slot[slot] = self._copy()
            self._begun += 1
            reset_agent(self._by_slot[slot], hashed_seed(self._seed, self._begun))
        return self._by_slot[slot]

    def _copy(self) -> Any:
        try:
            return copy.deepcopy(self._agent)
        except Exception as error:
            raise InputError(
                f"{self._name} remembers, so each seat needs a copy of it, but: {described(error)}"
            ) from error


class Watch:
    """Warns if an agent that answers for many matches through `act` seems to remember, and has not said."""

    def __init__(self, agent: Any, name: str) -> None:
        self._agent, self._name = agent, name
        self._moves_left = _WATCHED_MOVES if getattr(agent, "remembers", None) is None else 0
        self._before: dict[str, object] = {}

    def before(self) -> None:
        if self._moves_left > 0:
            self._before = self._contents()

    def after(self, moves: int) -> None:
        if self._moves_left <= 0:
            return
        self._moves_left -= moves
        if changed := [key for key, now in self._contents().items() if self._before.get(key) != now]:
            self._moves_left = 0
            warnings.warn(
                f"{self._name} changes self.{changed[0]} as it plays, but one instance answers for many "
                "matches. Give it remembers = True for a copy in each seat of each match, or False if this "
                "is no memory of a match",
                stacklevel=2,
            )

    def _contents(self) -> dict[str, object]:
        return {key: _outline(value) for key, value in getattr(self._agent, "__dict__", {}).items()}


def _outline(value: Any) -> object:
    """Enough to notice a change. A random generator's state is no memory, and is not looked into."""
    if isinstance(value, np.ndarray):
        return value.tobytes() if value.size <= 2**16 else id(value)
    if isinstance(value, list | tuple | set | deque | dict):
        items = value.values() if isinstance(value, dict) else value
        return [*map(id, items)] if len(value) <= 2**12 else len(value)
    return repr(value) if isinstance(value, int | float | str) else id(value)
