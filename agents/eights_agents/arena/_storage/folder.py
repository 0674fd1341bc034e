"""What an `--out` folder and a league's folder have in common: their files, their saves and their matches."""

import os
import time
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

from eights_agents.arena._play.fingerprints import digest
from eights_env._support import InputError, check_writable, locked_file, naming, warning_on_failure

PROGRESS_FILE, LEAGUE_FILE, MATCHES_FOLDER = "progress.json", "league.json", "league-matches"
OTHER_FILES = SPOOL_FILE, RESULT_FILE, FORFEITS_FILE = "progress.records", "result.json", "forfeits.jsonl"
FOLDER_FILES = PROGRESS_FILE, LEAGUE_FILE, *OTHER_FILES

_Store = TypeVar("_Store")


def read_earlier(path: Path, read: Callable[[Path], _Store], overwrite: bool) -> _Store | None:
    """Return what a folder's store holds, or None if it is new, or is damaged and may be overwritten."""
    for name, kind in (LEAGUE_FILE, "a league"), (PROGRESS_FILE, "a run of the arena, not a league"):
        if name != path.name and path.with_name(name).exists():
            raise InputError(f"{path.parent} holds {kind}: choose another folder")
    if not check_writable(path, overwrite=True).exists():
        for name in OTHER_FILES:
            check_writable(path.with_name(name), overwrite)
        return None
    try:
        return read(path)
    except InputError as error:
        if overwrite:
            return None
        raise InputError(f"{error}; pass --overwrite to start again") from None


def locked_record(record: str | os.PathLike[str] | None, folder: Path | None, held: ExitStack) -> Path | None:
    """Lock the record's file, if one is asked for, and return where its path leads."""
    file = None if record is None else held.enter_context(locked_file(record))
    if file and folder and file.parent == folder.resolve() and file.name in FOLDER_FILES:
        raise InputError(f"two outputs would both be written to {record}")
    return file


class Autosave:
    """Calls `save` at most once a second, and for under 5% of the time. A failure is only a warning."""

    def __init__(self, path: Path, save: Callable[[], None]) -> None:
        self._path, self._save, self._due = path, save, 0.0

    def __call__(self) -> None:
        if (began := time.monotonic()) >= self._due:
            with warning_on_failure(self._path):
                self._save()
            self._due = time.monotonic() + max(1.0, 20 * (time.monotonic() - began))


def append_matches(path: Path, size: int, matches: bytes | bytearray, durably: bool = False) -> None:
    """Write matches after a file's first `size` bytes, in place of whatever a stopped run left there."""
    with naming(path), path.open("ab") as file:
        file.truncate(size)
        file.write(matches)
        if durably:
            file.flush()
            os.fsync(file.fileno())


def crc_of(path: Path, size: int) -> int | None:
    """Return the CRC-32 of a file's first `size` bytes, or None if it lacks them."""
    crc = 0
    with suppress(OSError), path.open("rb") as file:
        while chunk := file.read(min(size, 2**20)):
            crc, size = zlib.crc32(chunk, crc), size - len(chunk)
    return None if size else crc


def digest_of(path: Path) -> str | None:
    """Return a file's SHA-256, or None if it cannot be read."""
    with suppress(OSError):
        return digest(path).hex() if path.is_file() else None
    return None
