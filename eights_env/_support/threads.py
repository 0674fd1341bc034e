"""Sharing rows out among threads. They last for one call, so forking and pickling stay safe."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Result = TypeVar("_Result")

# With fewer, starting a thread costs more than it saves.
MIN_ROWS_PER_THREAD = 8192
# In a child process's environment, these hold the numerical libraries to one thread.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def in_parts(work: Callable[[slice], _Result], rows: int, threads: int) -> list[_Result]:
    """Call `work` on consecutive slices that cover `rows`, at once if there are enough, and list the results."""
    parts = min(threads, rows // MIN_ROWS_PER_THREAD)
    if parts < 2:
        return [work(slice(0, rows))]
    first, *others = (slice(rows * part // parts, rows * (part + 1) // parts) for part in range(parts))
    with ThreadPoolExecutor(parts - 1) as pool:
        futures = [pool.submit(work, part) for part in others]
        return [work(first), *(future.result() for future in futures)]
