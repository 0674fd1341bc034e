"""What an `--out` folder and a league's folder have in common."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from eights_env._support import InputError, check_writable, locked_file

PROGRESS_FILE, LEAGUE_FILE, MATCHES_FOLDER = "progress.json", "league.json", "league-matches"
OTHER_FILES = SPOOL_FILE, RESULT_FILE, FORFEITS_FILE = "progress.records", "result.json", "forfeits.jsonl"
FOLDER_FILES = PROGRESS_FILE, LEAGUE_FILE, *OTHER_FILES

_Store = TypeVar("_Store")


def read_earlier(path: Path, read: Callable[[Path], _Store], overwrite: bool) -> _Store | None:
    """Return what a folder's store holds, or None if it is new, or is damaged and may be overwritten."""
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


def reserved_record(
    record: str | os.PathLike[str] | None, folder: Path | None, locks: ExitStack
) -> Path | None:
    """Lock the record's file, if one is asked for, and return where its path leads."""
    file = None if record is None else locks.enter_context(locked_file(record))
    if file and folder and file.parent == folder.resolve() and file.name in FOLDER_FILES:
        raise InputError(f"two outputs would both be written to {record}")
    return file


class SaveTimer:
    """Times each save, and spaces them by a second or more so that they take under 5% of the run."""

    _began = _next = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    def __enter__(self) -> None:
        self._began = time.monotonic()

    def __exit__(self, *error: object) -> None:
        self._next = time.monotonic() + max(1.0, 20 * (time.monotonic() - self._began))
