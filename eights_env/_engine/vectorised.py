"""The NumPy executor: each rule runs on many games at once. `compiled` has the same functions."""

from collections.abc import Callable
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_env._engine import dealing, observing, scoring, turn
from eights_env._engine.cardsets import has
from eights_env._engine.chance import random_bit, random_word
from eights_env._engine.primitives import Ints, PackedRules
from eights_env._engine.state import PACKED_RULES, STATE, STATE_BYTES, Records, pack_rules
from eights_env._rules import Rules

Vector = NDArray[np.int64]

# Rows handled in one go. More would push the temporaries out of the cache.
_CHUNK = 4096
# For each field: the width of its integers, where it starts in such units, and whether it is per seat.
_LAYOUT = {
    name: (kind.base.itemsize, offset // kind.base.itemsize, bool(kind.shape))
    for name, (kind, offset, *_) in (STATE.fields or {}).items()
}


class _Columns(dict[str, NDArray[Any]]):
    """Flat views that start at each field of row 0: indexing one is far quicker than indexing a field."""

    def __init__(self, states: Records) -> None:
        self._flat = {width: states.view(f"i{width}") for width in (1, 2, 4, 8)}

    def __missing__(self, name: str) -> NDArray[Any]:
        width, offset, _ = _LAYOUT[name]
        column = self[name] = self._flat[width][offset:]
        return column


class _Starts(dict[int, Vector]):
    """Where some rows start in a flat view, for each width of integer."""

    def __init__(self, rows: Vector) -> None:
        self.rows = rows

    def __missing__(self, width: int) -> Vector:
        starts = self[width] = self.rows * (STATE_BYTES // width)
        return starts


class _SeatField:
    """A per-seat field of some rows, indexed by one seat for all, or by a seat for each."""

    __slots__ = ("_column", "_starts")

    def __init__(self, column: NDArray[Any], starts: Vector) -> None:
        self._column, self._starts = column, starts

    def __getitem__(self, seat: Ints) -> Ints:
        return self._column.take(self._starts + seat).astype(np.int64, copy=False)

    def __setitem__(self, seat: Ints, value: Ints) -> None:
        self._column[self._starts + seat] = value


class Rows:
    """Some rows of a STATE array, whose fields read as fresh int64 arrays and write through."""

    __slots__ = ("columns", "starts")

    def __init__(self, columns: _Columns, rows: Vector) -> None:
        self.columns, self.starts = columns, _Starts(rows)

    def narrowed(self, chosen: Vector) -> "Rows":
        rows = self.starts.rows
        return self if len(chosen) == len(rows) else type(self)(self.columns, rows[chosen])


class _NoCards(int):
    """The empty set, in any row and seat. Masking with it gives the answer without a pass over the rows."""

    __array_ufunc__ = None  # makes an array leave the operation to this class

    def __and__(self, other: Ints) -> Ints:
        return self

    def __or__(self, other: Ints) -> Ints:
        return other

    __rand__, __ror__, __rxor__ = __and__, __or__, __or__

    def __getitem__(self, seat: Ints) -> Ints:
        return self

    def __setitem__(self, seat: Ints, value: Ints) -> None:
        pass


_NO_CARDS = _NoCards()


class _OneDeckRows(Rows):
    """With one deck no pile has a second copy, so those fields need neither reading nor writing."""

    __slots__ = ()
    stock2 = discards2 = pool2 = hand2 = property(lambda rows: _NO_CARDS, lambda rows, value: None)


def _field(name: str, width: int, per_seat: bool) -> property:
    def by_seat(rows: Rows) -> _SeatField:
        return _SeatField(rows.columns[name], rows.starts[width])

    def read(rows: Rows) -> Any:
        return rows.columns[name].take(rows.starts[width]).astype(np.int64, copy=False)

    def write(rows: Rows, value: Ints) -> None:
        rows.columns[name][rows.starts[width]] = value

    return property(by_seat) if per_seat else property(read, write)


for _name, (_width, _, _per_seat) in _LAYOUT.items():
    setattr(Rows, _name, _field(_name, _width, _per_seat))


def rows_of(states: Records, rows: Vector | None = None) -> Any:
    """The `g` that rules take, for these rows or for all."""
    return Rows(_Columns(states), np.arange(len(states)) if rows is None else rows)


def _prepared(states: Records, packed: Records) -> tuple[Callable[[Vector], Any], PackedRules]:
    """What makes a `g` of any rows, and the `rules`."""
    rules = unpack_rules(packed)
    rules.pack2 = rules.pack2 or _NO_CARDS
    return partial(Rows if rules.pack2 else _OneDeckRows, _Columns(states)), rules


def unpack_rules(packed: Records) -> PackedRules:
    """The `rules` that rules take."""
    return SimpleNamespace(**dict(zip(PACKED_RULES.names or (), packed.item(0), strict=True)))


@lru_cache(maxsize=256)
def unpacked(rules: Rules) -> PackedRules:
    """The same, from `Rules`. Shared: never write it."""
    return unpack_rules(pack_rules(rules))


def start_matches(states: Records, packed: Records, rows: Vector, seeds: Vector) -> None:
    state_of, rules = _prepared(states, packed)
    for start in range(0, len(rows), _CHUNK):
        part = slice(start, start + _CHUNK)
        dealing.start_match(state_of(rows[part]), rules, seeds[part])


def first_illegal(states: Records, actions: Vector) -> int:
    # A shift by less than 0 or more than 63 gives 0.
    refused = (actions != -1) & ~has(states["legal"], actions)
    return int(refused.argmax()) if refused.any() else -1


def step(
    states: Records,
    packed: Records,
    actions: Vector,
    kind: int,
    autoreset: bool,
    rewards: NDArray[np.float64],
    done: NDArray[np.bool_],
    endings: NDArray[np.int8],
) -> None:
    state_of, rules = _prepared(states, packed)
    rewards[:] = 0
    endings[:] = 0
    (moving,) = (actions >= 0).nonzero()
    for start in range(0, len(moving), _CHUNK):
        rows = moving[start : start + _CHUNK]
        g = state_of(rows)
        turn.act(g, rules, actions[rows])
        endings[rows] = g.ending
    done[:] = states["winners"] != 0
    (ended,) = endings.nonzero()
    if ended.size:
        g = state_of(ended)
        for seat in range(rules.players):
            rewards[ended, seat] = scoring.reward(g, rules, seat, kind)
        dealing.deal_on(g, rules, autoreset)


def observe(
    states: Records,
    packed: Records,
    rows: Vector,
    seats: Vector,
    observations: NDArray[np.int8],
    masks: NDArray[np.int8],
) -> None:
    state_of, rules = _prepared(states, packed)
    for start in range(0, len(rows), _CHUNK):
        part = slice(start, start + _CHUNK)
        g = state_of(rows[part])
        observing.observe(g, rules, seats[part] if len(seats) else g.current, observations[part], masks[part])


def random_actions(states: Records, key: int, first: int, actions: Vector) -> None:
    legal = states["legal"].copy()
    words = random_word(np.int64(key), np.arange(first, first + len(states)))
    actions[:] = np.where(legal != 0, random_bit(words, legal), -1)
