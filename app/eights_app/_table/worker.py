"""A thread for heavy work, which can take only so much of a core however many people ask."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from eights_app._table.refusals import Unavailable

_Answer = TypeVar("_Answer")


class Worker:
    """Does one job at a time, and then rests for `rest` times the CPU time that it took."""

    def __init__(self, name: str, most_waiting: int, rest: float) -> None:
        self._thread = ThreadPoolExecutor(1, name)
        self._most_waiting, self._rest = most_waiting, rest
        self._waiting, self._rested_at = 0, 0.0

    async def run(self, job: Callable[[], _Answer]) -> _Answer:
        """A job that is cancelled before it has begun is never done."""
        if self._waiting >= self._most_waiting:
            raise Unavailable("The coach is busy at other tables. Try again in a moment.")
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self._thread.submit(self._work, job))
        finally:
            self._waiting -= 1

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _work(self, job: Callable[[], _Answer]) -> _Answer:
        time.sleep(max(0, self._rested_at - time.monotonic()))
        began = time.thread_time()
        try:
            return job()
        finally:
            self._rested_at = time.monotonic() + self._rest * (time.thread_time() - began)
