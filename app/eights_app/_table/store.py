"""The SQLite file that holds tables and players: its schema, its version, and who may open it."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from eights_app._table.refusals import Unavailable
from eights_env._support import InputError

FILE_NAME = "table.sqlite3"
APPLICATION_ID = int.from_bytes(b"8tbl")
VERSION = 1  # of the schema, and of the JSON in its `state` columns (see saved.py)

# Times are seconds since 1970. A `digest` is the SHA-256 of a secret that only a browser holds.
_SCHEMA = f"""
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
PRAGMA user_version = {VERSION};
COMMIT;
"""

log = logging.getLogger("eights.table")


class FolderUnusable(InputError):
    """The fault is not in the store, so a server could do without this folder."""


class Store:
    """Used from the event loop alone. A commit waits for no disk, yet outlives the process at once."""

    def __init__(self, file: Path | None = None) -> None:
        """Without a file, nothing outlasts the server."""
        self.file, self._last_fault = file, ""
        self._database = sqlite3.connect(file or ":memory:", timeout=1, check_same_thread=False)
        try:
            self._prepare()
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

    def _prepare(self) -> None:
        """Nothing is written until the file is known to be ours, and whole."""
        database = self._database
        (application, version, parts) = database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if (application, version, parts) == (0, 0, 0):
            database.executescript(_SCHEMA)
        elif application != APPLICATION_ID:
            raise sqlite3.DatabaseError("it is another program's database")
        elif version != VERSION:
            raise InputError(
                f"{self.file} is a store of version {version}, and this release reads version {VERSION}: "
                "upgrade eights-env, or choose another folder with --data"
            )
        elif database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("it is damaged")
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON"
        )


@contextmanager
def opened(folder: Path) -> Iterator[Store]:
    """The folder's store, which is made if need be. It holds every deal, so only its owner may read it."""
    file = folder.absolute() / FILE_NAME
    with _using(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if not file.exists():
            file.touch(0o600)
        file.open("rb+").close()
        # SQLite gives new side files the store's mode, but a copy from a backup may have lost it.
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                side = file.with_name(file.name + suffix)
                side.chmod(side.stat().st_mode & 0o700)
    try:
        store = Store(file)
    except sqlite3.Error as error:
        raise InputError(
            f"cannot open {file} ({error}): restore it, move it away, or choose another folder with --data"
        ) from None
    with closing(store):
        yield store


@contextmanager
def claimed(folder: Path) -> Iterator[Store]:
    """The store, for one server alone: two would each play their own copy of a table."""
    with ExitStack() as held:
        with _using(folder):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            held.enter_context(FileLock(folder / "server.lock", blocking=False, mode=0o600))
        yield held.enter_context(opened(folder))


@contextmanager
def _using(folder: Path) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise FolderUnusable(f"another `eights serve` is using {folder}") from None
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise FolderUnusable(f"cannot keep tables in {folder}: {cause}") from None
