"""Telling the user, and any caller that asks, that a kernel is not in the cache."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

_waiting: list[Callable[[], None]] = []
_has_cache = True


def note_no_cache() -> None:
    global _has_cache
    _has_cache = False


@cache
def _tell_the_user() -> None:
    later = (
        "later starts will be quick"
        if _has_cache
        else "to keep the result, set NUMBA_CACHE_DIR to a writable folder"
    )
    print(f"eights-env: compiling for this machine; {later}.", file=sys.stderr)


def announce_compiling() -> None:
    _tell_the_user()
    while _has_cache and _waiting:
        _waiting.pop()()


@contextmanager
def on_first_compile(action: Callable[[], None]) -> Iterator[None]:
    """Take the action once, before the first kernel that is compiled into the cache within the block."""
    _waiting.append(action)
    try:
        yield
    finally:
        with suppress(ValueError):
            _waiting.remove(action)
