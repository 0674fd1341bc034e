"""Telling the user, and any caller that asks, that a kernel is not in the cache."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

_waiting: list[Callable[[], None]] = []


@cache
def _tell_the_user() -> None:
    print("eights-env: compiling for this machine; later starts will be quick.", file=sys.stderr)


def announce_compiling() -> None:
    _tell_the_user()
    while _waiting:
        _waiting.pop()()


@contextmanager
def on_first_compile(action: Callable[[], None]) -> Iterator[None]:
    """Take the action once, before the first kernel that has to be compiled within the block."""
    _waiting.append(action)
    try:
        yield
    finally:
        with suppress(ValueError):
            _waiting.remove(action)
