"""A number in memory that a host shares with the arena. It tells which match a host was in when it hung or died."""

import mmap
import os

NOWHERE = -1
BLANK = NOWHERE.to_bytes(8, signed=True)


def marker_in(path: str) -> memoryview:
    """One int64, which stays shared after the temporary file at `path` is removed."""
    with os.fdopen(os.open(path, os.O_RDWR | getattr(os, "O_TEMPORARY", 0)), "rb+") as file:
        return memoryview(mmap.mmap(file.fileno(), len(BLANK))).cast("q")
