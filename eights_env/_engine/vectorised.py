"""The NumPy executor: each rule runs on many games at once. `compiled` has the same functions."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_env._engine import dealing, observing, scoring, turn
from eights_env._engine.cardsets import has
from eights_env._engine.chance import random_bit, random_word
from eights_env._engine.primitives import Ints, Options
from eights_env._engine.state import OPTIONS, STATE, STATE_BYTES, Records

Vector = NDArray[np.int64]

# Rows handled in one go. More would push the temporaries out of the cache.
_CHUNK = 4096
_LAYOUT = {
    name: (kind.base, offset // kind.base.itemsize, bool(kind.shape))
    for name, (kind, offset, *_) in (STATE.fields or {}).items()
}


class _SeatField:
    """A per-seat field of some rows, indexed by one seat for all, or by a seat for each."""

    __slots__ = ("_column", "_starts")

    def __init__(self, column: NDArray[Any], starts: Vector) -> None:
        self._column, self._starts = column, starts

    def __getitem__(self, seat: Ints) -> Vector:
        return self._column.take(self._starts + seat).astype(np.int64, copy=False)

    def __setitem__(self, seat: Ints, value: Ints) -> None:
        self._column[self._starts + seat] = value


class Rows:
    """Some rows of a STATE array, whose fields read as fresh int64 arrays and write through."""

    __slots__ = ("_flat", "_rows", "_starts")

    def __init__(self, states: Records, rows: Vector, flat: dict[int, NDArray[Any]] | None = None) -> None:
        # A flat view for each width of integer: indexing one is far quicker than indexing a field.
        self._flat = flat or {width: states.view(f"i{width}") for width in (1, 2, 4, 8)}
        self._rows = rows
        self._starts: dict[int, Vector] = {}

    def narrowed(self, chosen: Vector) -> "Rows":
        return self if len(chosen) == len(self._rows) else Rows(self._flat[1], self._rows[chosen], self._flat)

    def _place(self, width: int, offset: int) -> tuple[NDArray[Any], Vector]:
        if width not in self._starts:
            self._starts[width] = self._rows * (STATE_BYTES // width)
        return self._flat[width][offset:], self._starts[width]


def _field(width: int, offset: int, per_seat: bool) -> property:
    def read(rows: Rows) -> Any:
        column, starts = rows._place(width, offset)
        return _SeatField(column, starts) if per_seat else column.take(starts).astype(np.int64, copy=False)

    def write(rows: Rows, value: Ints) -> None:
        column, starts = rows._place(width, offset)
        column[starts] = value

    return property(read, write)


for _name, (_kind, _offset, _per_seat) in _LAYOUT.items():
    setattr(Rows, _name, _field(_kind.itemsize, _offset, _per_seat))


def table(states: Records, rows: Vector | None = None) -> Any:
    """The `g` that rules take, for these rows or for all."""
    return Rows(states, np.arange(len(states)) if rows is None else rows)


def plain_options(options: Records) -> Options:
    """The `rules` that rules take."""
    return SimpleNamespace(**dict(zip(OPTIONS.names or (), options.item(0), strict=True)))


def start_matches(states: Records, options: Records, rows: Vector, seeds: Vector) -> None:
    rules = plain_options(options)
    for start in range(0, len(rows), _CHUNK):
        part = slice(start, start + _CHUNK)
        dealing.start_match(table(states, rows[part]), rules, seeds[part])


def first_illegal(states: Records, actions: Vector) -> int:
    refused = (actions != -1) & ~has(states["legal"], actions.clip(0, 63)) | (actions < -1)
    return int(refused.argmax()) if refused.any() else -1


def step(
    states: Records,
    options: Records,
    actions: Vector,
    kind: int,
    autoreset: bool,
    rewards: NDArray[np.float64],
    done: NDArray[np.bool_],
    endings: NDArray[np.int8],
) -> None:
    rules = plain_options(options)
    rewards[:] = 0
    endings[:] = 0
    (moving,) = (actions >= 0).nonzero()
    for start in range(0, len(moving), _CHUNK):
        rows = moving[start : start + _CHUNK]
        g = table(states, rows)
        turn.act(g, rules, actions[rows])
        endings[rows] = g.ending
    done[:] = states["winners"] != 0
    (ended,) = endings.nonzero()
    if ended.size:
        g = table(states, ended)
        for seat in range(rules.players):
            rewards[ended, seat] = scoring.reward(g, rules, seat, kind)
        dealing.deal_on(g, rules, autoreset)


def observe(
    states: Records,
    options: Records,
    rows: Vector,
    seats: Vector,
    observations: NDArray[np.int8],
    masks: NDArray[np.int8],
) -> None:
    rules = plain_options(options)
    for start in range(0, len(rows), _CHUNK):
        part = slice(start, start + _CHUNK)
        g = table(states, rows[part])
        observing.observe(g, rules, seats[part] if len(seats) else g.current, observations[part], masks[part])


def random_actions(states: Records, key: int, first: int, actions: Vector) -> None:
    legal = states["legal"].copy()
    words = random_word(np.int64(key), np.arange(first, first + len(states)))
    actions[:] = np.where(legal != 0, random_bit(words, legal), -1)
