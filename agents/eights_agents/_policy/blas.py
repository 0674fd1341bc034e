"""Keeping NumPy's products on one thread for a while; more only slow such small layers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_limiting = threading.Lock()


@cache
def _blas() -> Any:
    """Finding the libraries is slow."""
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting may be the whole process's, and only the thread that changed it can be sure to restore it.

    So one thread at a time does both, and the others play on with whatever it is. Calling `set_num_threads`
    would be quicker than `limit`, but threadpoolctl would then ignore other threads for as long as this one lives.
    """
    if all(each.num_threads == 1 for each in _blas().lib_controllers) or not _limiting.acquire(
        blocking=False
    ):
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _limiting.release()
