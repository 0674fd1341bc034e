"""Saved tables, and players' finished matches."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from eights_app._table.limits import Limits
from eights_app._table.refusals import Missing
from eights_app._table.saved import SavedTable
from eights_app._table.store import Store, log


@contextmanager
def refusing_damage(code: str) -> Iterator[None]:
    """One damaged table is refused, and the others play on."""
    try:
        yield
    except (ValueError, TypeError, IndexError) as error:
        log.warning("The saved table %s cannot be read: %s", code, str(error).partition("\n")[0])
        raise Missing("That table cannot be opened, because its saved copy is damaged.") from None


class TableStore:
    def __init__(self, store: Store, limits: Limits) -> None:
        self._store, self._limits = store, limits

    def save(self, code: str, table: SavedTable) -> None:
        """The table, who holds its seats and, once its match is over, their copies of that: all or nothing."""
        if not any(seat.person for seat in table.seats):
            self._store.run("DELETE FROM tables WHERE code = ?", code)
            return
        state, now = table.model_dump_json(), time.time()
        players = [seat.player for seat in table.seats if seat.player is not None]
        with self._store.transaction() as database:
            database.execute(
                "INSERT INTO tables VALUES (?, ?, ?, ?) ON CONFLICT (code) DO UPDATE "
                "SET started = excluded.started, touched = excluded.touched, state = excluded.state",
                (code, table.match is not None, now, state),
            )
            database.execute("DELETE FROM seats WHERE code = ?", (code,))
            database.executemany("INSERT INTO seats VALUES (?, ?)", [(code, player) for player in players])
            for player in players if table.match and table.match.winners else ():
                database.execute(
                    "INSERT OR IGNORE INTO finished VALUES (NULL, ?, ?, ?, ?, ?)",
                    (player, code, table.turn, now, state),
                )
                database.execute(
                    "DELETE FROM finished WHERE id IN "
                    "(SELECT id FROM finished WHERE player = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                    (player, self._limits.finished_matches),
                )

    def load(self, code: str) -> SavedTable | None:
        rows = self._store.run("SELECT state FROM tables WHERE code = ?", code)
        return _parsed(code, rows[0][0]) if rows else None

    def prune(self, room: int = 0) -> None:
        """Drop what has expired, and leave room for so many more tables. Lobbies go before matches."""
        limits, now = self._limits, time.time()
        with self._store.transaction() as database:
            database.executemany(
                "DELETE FROM tables WHERE started = ? AND touched < ?",
                [(False, now - limits.stored_lobby), (True, now - limits.stored_match)],
            )
            database.execute(
                "DELETE FROM tables WHERE rowid IN "
                "(SELECT rowid FROM tables ORDER BY started DESC, touched DESC LIMIT -1 OFFSET ?)",
                (limits.stored_tables - room,),
            )

    def codes_of(self, player: int) -> list[str]:
        """The tables at which a player has a seat, latest first."""
        query = (
            "SELECT code FROM seats JOIN tables USING (code) WHERE player = ? ORDER BY touched DESC LIMIT ?"
        )
        return [code for (code,) in self._store.run(query, player, self._limits.tables)]

    def finished(self, player: int) -> Iterator[tuple[int, float, SavedTable]]:
        """The id, the time and the last state of each of a player's matches, latest first."""
        query = "SELECT id, ended, code, state FROM finished WHERE player = ? ORDER BY id DESC"
        for number, ended, code, state in self._store.run(query, player):
            with suppress(Missing):
                yield number, ended, _parsed(code, state)

    def finished_match(self, player: int, number: int) -> tuple[str, SavedTable]:
        query = "SELECT code, state FROM finished WHERE player = ? AND id = ?"
        for code, state in self._store.run(query, player, number):
            return code, _parsed(code, state)
        raise Missing("You have no such match.")


def _parsed(code: str, state: str) -> SavedTable:
    with refusing_damage(code):
        return SavedTable.model_validate_json(state)
