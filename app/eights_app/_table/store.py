"""The SQLite file that holds tables and players: its schema and versions, who may open it, and the tables in it."""

import json
import logging
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock, Timeout

from eights_app._table.limits import Limits
from eights_app._table.match import SavedTable
from eights_app._table.messages import Json
from eights_app._table.refusals import Damaged, Missing, Unavailable
from eights_env._support import InputError, as_path, counted, replacing

VARIABLE = "EIGHTS_DATA"
FILE_NAME = "table.sqlite3"
APPLICATION_ID = int.from_bytes(b"8tbl")
VERSION = 2  # of the schema, and of the JSON in its `state` columns (see match.py)

# Times are seconds since 1970. A `digest` is the SHA-256 of a secret that only a browser holds.
_VERSION_1 = f"""
BEGIN;
CREATE TABLE tables (code TEXT PRIMARY KEY, started INTEGER NOT NULL, touched REAL NOT NULL, state TEXT NOT NULL);
CREATE INDEX tables_by_age ON tables (started, touched);
CREATE TABLE players (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, folded TEXT NOT NULL UNIQUE, pin_hash TEXT NOT NULL
);
CREATE TABLE devices (digest TEXT PRIMARY KEY, player INTEGER NOT NULL, signed_in REAL NOT NULL);
CREATE INDEX devices_by_player ON devices (player);
CREATE TABLE seats (
    code TEXT NOT NULL REFERENCES tables ON DELETE CASCADE, player INTEGER NOT NULL, PRIMARY KEY (code, player)
);
CREATE INDEX seats_by_player ON seats (player);
CREATE TABLE finished (
    id INTEGER PRIMARY KEY AUTOINCREMENT, player INTEGER NOT NULL, code TEXT NOT NULL, turn INTEGER NOT NULL,
    ended REAL NOT NULL, state TEXT NOT NULL, UNIQUE (player, code, turn)
);
CREATE TABLE attempts (id INTEGER PRIMARY KEY AUTOINCREMENT, subject TEXT NOT NULL, at REAL NOT NULL);
CREATE INDEX attempts_by_subject ON attempts (subject, at);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
COMMIT;
"""
# The checksum of each kind of row. Long text goes as bytes, since damage may have left it no longer UTF-8.
_CHECKSUMS = {
    "tables": "crc(code, CAST(state AS BLOB))",
    "finished": "crc(player, code, ended, CAST(state AS BLOB))",
    "players": "crc(name, CAST(pin_hash AS BLOB))",
}
INTACT = {kind: f"checksum IS {expression}" for kind, expression in _CHECKSUMS.items()}  # SQL conditions
_FINISHED = f"SELECT id, ended, code, state, {INTACT['finished']} FROM finished WHERE player = ?"

# Rows get checksums, and a finished match the time at which it ended. A new store is made by both scripts.
_VERSION_2 = f"""
BEGIN;
UPDATE tables SET state = json_set(state, '$.match.ended', coalesce(
    (SELECT min(ended) FROM finished WHERE code = tables.code AND turn = json_extract(tables.state, '$.turn')),
    touched
)) WHERE CASE WHEN json_valid(state) THEN json_array_length(state, '$.match.winners') END;
ALTER TABLE tables ADD COLUMN checksum INTEGER;
ALTER TABLE finished ADD COLUMN checksum INTEGER;
ALTER TABLE players ADD COLUMN checksum INTEGER;
UPDATE tables SET checksum = {_CHECKSUMS["tables"]};
UPDATE finished SET checksum = {_CHECKSUMS["finished"]};
UPDATE players SET checksum = {_CHECKSUMS["players"]};
PRAGMA user_version = 2;
COMMIT;
"""

log = logging.getLogger("eights.table")


def checksum(*values: object) -> int:
    """Return the checksum of a row's values. SQL knows this function as `crc`."""
    return zlib.crc32(json.dumps(values, default=_decoded).encode())


def _decoded(text: bytes) -> str:
    return text.decode(errors="replace")


class Store:
    """The database, used from the event loop alone. A commit waits for no disk, yet outlives the process."""

    def __init__(self, file: Path | None = None, may_upgrade: bool = True) -> None:
        """Open the file, and bring an older version up to date. Without a file, the store is in memory."""
        self.file, self._last_fault = file, ""
        self._database = sqlite3.connect(file or ":memory:", timeout=1, check_same_thread=False)
        self._database.text_factory = _decoded
        self._database.create_function("crc", -1, checksum)
        try:
            self._prepare(may_upgrade)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    def run(self, statement: str, *values: object) -> list[Any]:
        with self.transaction() as database:
            return database.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._database:
                yield self._database
        except sqlite3.Error as error:
            if str(error) != self._last_fault:  # a full disk would say so at every move
                log.warning("Cannot use %s: %s", self.file, error)
            self._last_fault = str(error)
            raise Unavailable("The server cannot use its disk just now.") from None

    def _prepare(self, may_upgrade: bool) -> None:
        """Check the file, and then make or upgrade its schema. One that fails a check is left as it is."""
        database = self._database
        (application, version, parts) = database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if (application, version, parts) != (0, 0, 0):
            if application != APPLICATION_ID:
                raise sqlite3.DatabaseError("it is another program's database")
            if version > VERSION:
                raise InputError(
                    f"{self.file} is a store of version {version}, and this release reads up to {VERSION}: "
                    "upgrade eights-env, or choose another folder with --data"
                )
            if version < 1 or database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("it is damaged")
        if version < VERSION and not may_upgrade:
            raise InputError(f"an older `eights serve` is using {self.file}: restart it first")
        for script in (_VERSION_1, _VERSION_2)[version:]:
            database.executescript(script)
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON"
        )
        for kind, noun in (("tables", "table"), ("finished", "finished game"), ("players", "player")):
            (damaged,) = database.execute(f"SELECT count(*) FROM {kind} WHERE NOT {INTACT[kind]}").fetchone()
            if damaged:
                log.warning("%s is damaged: %s cannot be opened", self.file, counted(damaged, noun))


def data_folder(data: str | None) -> Path:
    """Return the folder that `--data` names, or else the default one."""
    if data is None:
        data = os.environ.get(VARIABLE) or platformdirs.user_data_dir("eights-env", appauthor=False)
    if not data.strip():
        raise InputError("--data takes a folder, and this name is empty")
    return as_path(os.path.expanduser(data))  # noqa: PTH111  (Path's own raises for an unknown user)


@contextmanager
def claimed(folder: Path, beside_server: bool = False) -> Iterator[Store]:
    """Open the folder's store, making it if need be, and keep other servers out of it.

    Two servers would each play their own copy of a table. Only `beside_server` may share the store with one.
    """
    file, alone = folder.absolute() / FILE_NAME, True
    with ExitStack() as held:
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            try:
                held.enter_context(FileLock(folder / "server.lock", blocking=False, mode=0o600))
            except Timeout:
                if not beside_server:
                    raise OSError(0, "another `eights serve` is using it") from None
                alone = False
            _make_private(file)
            store = held.enter_context(closing(Store(file, may_upgrade=alone)))
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise InputError(
                f"cannot keep tables in {folder} ({cause}): choose another folder with --data"
            ) from None
        except sqlite3.Error as error:
            raise InputError(
                f"cannot open {file} ({error}): restore it, move it away, or choose another folder with --data"
            ) from None
        yield store


def _make_private(file: Path) -> None:
    """Make the store if there is none. It holds every deal, so only its owner may read it."""
    if not file.exists():
        with replacing(file) as scratch:
            scratch.touch(0o600)
            Store(scratch).close()
    elif not file.stat().st_size:  # SQLite would take it for a new store
        raise sqlite3.DatabaseError("it is empty")
    file.open("rb+").close()
    # SQLite gives new side files the store's mode, but a copy from a backup may have lost it.
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            side = file.with_name(file.name + suffix)
            side.chmod(side.stat().st_mode & 0o700)


@contextmanager
def refusing_damage(code: str) -> Iterator[None]:
    """Turn the errors of reading one damaged table into a refusal, so that the others play on."""
    try:
        yield
    except (ValueError, TypeError, IndexError) as error:
        log.warning("The saved table %s cannot be read: %s", code, str(error).partition("\n")[0])
        raise Damaged("That table cannot be opened, because its saved copy is damaged.") from None


class TableStore:
    """Saves and loads tables, and players' finished matches."""

    def __init__(self, store: Store, limits: Limits) -> None:
        self._store, self._limits = store, limits

    def save(self, code: str, table: SavedTable) -> None:
        """Save the table, who holds its seats, and each player's copy of a finished match, in one transaction."""
        if not any(seat.person for seat in table.seats):
            self._store.run("DELETE FROM tables WHERE code = ?", code)
            return
        state, now = table.model_dump_json(), time.time()
        players = [seat.player for seat in table.seats if seat.player is not None]
        with self._store.transaction() as database:
            database.execute(
                "INSERT OR REPLACE INTO tables VALUES (?, ?, ?, ?, ?)",
                (code, table.match is not None, now, state, checksum(code, state)),
            )
            database.execute("DELETE FROM seats WHERE code = ?", (code,))
            database.executemany("INSERT INTO seats VALUES (?, ?)", [(code, player) for player in players])
            ended = table.match.ended if table.match else None
            for player in players if ended else ():
                database.execute(
                    "INSERT OR IGNORE INTO finished VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                    (player, code, table.turn, ended, state, checksum(player, code, ended, state)),
                )
                database.execute(
                    "DELETE FROM finished WHERE id IN "
                    "(SELECT id FROM finished WHERE player = ? ORDER BY ended DESC LIMIT -1 OFFSET ?)",
                    (player, self._limits.finished_matches),
                )

    def load(self, code: str) -> SavedTable | None:
        rows = self._store.run(f"SELECT code, state, {INTACT['tables']} FROM tables WHERE code = ?", code)
        return _parsed(*rows[0]) if rows else None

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
        """Return the codes of the tables at which a player has a seat, latest first."""
        query = "SELECT code FROM seats JOIN tables USING (code) WHERE player = ? ORDER BY touched DESC"
        return [code for (code,) in self._store.run(query, player)[: self._limits.tables]]

    def finished(self, player: int) -> Iterator[Json]:
        """Describe a player's finished matches, latest first."""
        for number, ended, *row in self._store.run(f"{_FINISHED} ORDER BY ended DESC", player):
            try:
                table = _parsed(*row)
            except Damaged:
                yield {"id": number, "damaged": True}
            else:
                result = table.model_dump(include={"match": {"scores", "winners", "hand_number"}})["match"]
                names, you = table.names(result.pop("hand_number") + 1), table.seat_of(player)
                yield {"id": number, "ended": ended, "names": names, "you": you, **result}

    def finished_match(self, player: int, number: int) -> tuple[str, SavedTable]:
        for _, _, *row in self._store.run(f"{_FINISHED} AND id = ?", player, number):
            return row[0], _parsed(*row)
        raise Missing("You have no such match.")


def _parsed(code: str, state: str, intact: bool) -> SavedTable:
    with refusing_damage(code):
        if not intact:
            raise ValueError("its checksum is wrong")
        return SavedTable.model_validate_json(state)
