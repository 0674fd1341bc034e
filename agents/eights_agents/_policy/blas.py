"""Keeping NumPy's products on one thread for a while; more only slow such small layers."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_threadpools = cache(ThreadpoolController)  # finding them is slow
_lock, _limit, _users = threading.Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting is the whole process's, so the first thread in saves it and the last one out restores it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_threadpools().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
