"""Keeping NumPy's products on one thread for a while; more only slow such small layers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock, _users = threading.Lock(), 0
_changed: list[tuple[Any, int]] = []  # libraries, with the threads that they had


@cache
def _libraries() -> Any:
    """Finding them is slow, and so is their controller's own `limit`."""
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting is the whole process's, so the first thread in saves it and the last one out restores it."""
    global _users
    with _lock:
        if not _users:
            _changed[:] = [(each, threads) for each in _libraries() if (threads := each.num_threads) != 1]
            for library, _ in _changed:
                library.set_num_threads(1)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                for library, threads in _changed:
                    library.set_num_threads(threads)
