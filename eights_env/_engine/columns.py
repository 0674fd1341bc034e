"""The `g` that rules take under NumPy: some rows of a STATE array, with each field as an int64 array."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from eights_env._engine.primitives import Ints
from eights_env._engine.state import STATE, Records, Vector
from eights_env._rules import Rules

_NAMES = STATE.names or ()
_PER_SEAT = {name for name in _NAMES if STATE[name].shape}


class Columns(dict[str, NDArray[Any]]):
    """Contiguous copies of fields, made on first use. In the records, every row's value is a cache miss.

    A per-seat field is flat too, with `players` entries for each row.
    """

    def __init__(self, states: Records, players: int) -> None:
        self.size, self.players, self.changed = len(states), players, set[str]()
        self._states = states

    def __missing__(self, name: str) -> NDArray[Any]:
        stored = self._stored(name)
        column = np.empty(self.size * len(stored), np.int64)
        for seat, values in enumerate(stored):
            column[seat :: len(stored)] = values
        return self.setdefault(name, column)  # another thread may have come first

    def _stored(self, name: str) -> list[NDArray[Any]]:
        """Return a (size,) view for each seat, or just one. NumPy is slow over an axis as short as the seats."""
        field = self._states[name]
        return list(field.T[: self.players]) if name in _PER_SEAT else [field]

    def field(self, name: str) -> Vector:
        """Return a (size,) or (size, players) view of a field."""
        return self[name].reshape(self.size, -1) if name in _PER_SEAT else self[name]

    def store(self) -> None:
        """Write what has changed back to the records."""
        for name in sorted(self.changed, key=_NAMES.index):  # neighbours share cache lines
            for stored, values in zip(self._stored(name), self[name].reshape(self.size, -1).T, strict=True):
                stored[:] = values


class _RecordColumns(Columns):
    """The columns of a single record, as views, since its fields are contiguous already."""

    def __missing__(self, name: str) -> NDArray[Any]:
        return self._states[name].reshape(-1)


class _SeatField:
    """A per-seat field of some rows, indexed by one seat for all, or by a seat for each."""

    __slots__ = ("_columns", "_name", "_starts")

    def __init__(self, columns: Columns, name: str, starts: Vector) -> None:
        self._columns, self._name, self._starts = columns, name, starts

    def __getitem__(self, seat: Ints) -> Ints:
        return self._columns[self._name].take(self._starts + seat).astype(np.int64, copy=False)

    def __setitem__(self, seat: Ints, value: Ints) -> None:
        self._columns[self._name][self._starts + seat] = value
        self._columns.changed.add(self._name)


class Rows:
    """Some rows of `columns`, whose fields read as fresh int64 arrays and write through."""

    __slots__ = ("columns", "rows", "seat_starts", "span")

    def __init__(self, columns: Columns, rows: Vector, span: slice | None = None) -> None:
        self.columns, self.rows, self.seat_starts = columns, rows, rows * columns.players
        self.span = span  # the same rows, if they are known to be consecutive, which is quicker

    @classmethod
    def all_of(cls, columns: Columns) -> Self:
        return cls(columns, np.arange(columns.size), slice(0, columns.size))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: slice | Vector) -> Self:
        rows, consecutive = self.rows[chosen], isinstance(chosen, slice) and self.span
        if consecutive and len(rows) == len(self.rows):
            return self
        return type(self)(self.columns, rows, slice(rows[0], rows[-1] + 1) if consecutive else None)

    def narrowed(self, chosen: Vector) -> Self:
        """Return the rows at these indices, which must be in increasing order."""
        return self if len(chosen) == len(self.rows) else type(self)(self.columns, self.rows.take(chosen))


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


NO_CARDS = _NoCards()


class _OneDeckRows(Rows):
    """Rows for one deck, which neither read nor write the fields for second copies."""

    __slots__ = ()
    stock2 = discards2 = pool2 = hand2 = property(lambda rows: NO_CARDS, lambda rows, value: None)


def _field(name: str) -> property:
    def by_seat(g: Rows) -> _SeatField:
        return _SeatField(g.columns, name, g.seat_starts)

    def read(g: Rows) -> Any:
        return g.columns[name][g.span].astype(np.int64) if g.span else g.columns[name].take(g.rows)

    def write(g: Rows, value: Ints) -> None:
        g.columns[name][g.span or g.rows] = value
        g.columns.changed.add(name)

    return property(by_seat) if name in _PER_SEAT else property(read, write)


for _name in _NAMES:
    setattr(Rows, _name, _field(_name))


def working_copy(states: Records, rules: Rules) -> Rows:
    """Return the `g` for all rows. What rules change reaches `states` with `g.columns.store()`."""
    return (_OneDeckRows if rules.decks == 1 else Rows).all_of(Columns(states, rules.players))


def rows_of(state: Records) -> Any:
    """Return the `g` for a (1,) STATE array, which it reads and writes directly."""
    assert len(state) == 1
    return Rows.all_of(_RecordColumns(state, 0))
