"""Playing units on this machine."""

import io
import itertools
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from multiprocessing import Pipe, connection
from typing import Any

import cloudpickle
import loky

from eights_agents._outside.program import CHILD_SETTINGS
from eights_agents.arena._executors.tasks import Plays, TaskResult, in_order, play_here, play_task
from eights_agents.arena._play.roster import Roster
from eights_agents.arena._play.units import Unit
from eights_env._agent import described
from eights_env._support import InputError

MAX_WORKERS = 1024
_MOST_ON_WINDOWS = 60  # it can wait on only so many processes at once
# While loky starts its processes: no file in the working folder stands in for a module, a killed run gives
# no warning of its semaphores, and a worker that grows is not replaced.
_LOKY_SETTINGS = {
    "PYTHONSAFEPATH": "1",
    "PYTHONWARNINGS": os.environ.get("PYTHONWARNINGS", "") + ",ignore:resource_tracker",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",
}
_CACHED: Any = type(cache(int))

_sent_roster = b""  # in a worker


def play_all(units: Iterator[Unit], roster: Roster, workers: int) -> Plays:
    """Yield the outcome of each unit, in order. `workers=0` means one for each core."""
    opening = list(itertools.islice(units, _usable(workers)))
    units = itertools.chain(opening, units)
    if len(opening) > 1:
        return _in_workers(units, roster, len(opening))
    return play_here(units, roster)


def _usable(workers: int) -> int:
    """Return how many workers can be started. Fewer than were asked for give the same result."""
    if multiprocessing.current_process().daemon:  # as in a Pool, whose members may start no others
        return 1
    return min(workers or loky.cpu_count(), _MOST_ON_WINDOWS if sys.platform == "win32" else MAX_WORKERS)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Extends cloudpickle to the cached functions that a script or a notebook defines."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _CACHED) and _is_scripted(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _is_scripted(function: Any) -> bool:
    return function.__module__ == "__main__" or "<locals>" in getattr(function, "__qualname__", "")


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def pickled(roster: Roster) -> bytes:
    try:
        _Pickler(sent := io.BytesIO()).dump(roster)
    except Exception as error:
        raise _unsendable(error) from error
    return sent.getvalue()


def unpickled(sent: bytes) -> Roster:
    try:
        roster: Roster = pickle.loads(sent)
    except Exception as error:
        raise _unsendable(error) from error
    return roster


def _unsendable(error: Exception) -> InputError:
    return InputError(f"an agent cannot be sent to workers ({described(error)}); give it as a file")


def _in_workers(units: Iterator[Unit], roster: Roster, count: int) -> Plays:
    sent, folders, variables = pickled(roster), sys.path.copy(), os.environ | CHILD_SETTINGS
    roster.close()
    lifeline, our_end = Pipe(duplex=False)
    adopt = pickle.dumps(_adopt)

    def start_worker() -> None:
        """Set up a worker. This is sent by value and runs before our slow imports, so workers start at once."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
        sys.path[:] = folders
        pickle.loads(adopt)(sent, variables, lifeline)

    pool = None
    try:
        with environment(CHILD_SETTINGS | _LOKY_SETTINGS):
            pool = loky.ProcessPoolExecutor(count, initializer=start_worker)
            pool.submit(int)  # which starts them all
        yield from in_order(units, partial(pool.submit, _play), _fetch, lambda: count)
    except loky.BrokenProcessPool as error:
        raise ChildProcessError("a worker process died: a bot crashed it, or memory ran out") from error
    finally:
        if pool:
            pool.shutdown(kill_workers=True)
        our_end.close()


def _fetch(future: Any) -> TaskResult | None:
    # Windows notices Ctrl-C only between waits.
    return future.result() if loky.wait([future], timeout=0.2).done else None


@contextmanager
def environment(settings: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables for the length of a block."""
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings.keys() - before.keys():
            os.environ.pop(name, None)
        os.environ.update(before)


def _adopt(sent: bytes, variables: dict[str, str], lifeline: Any) -> None:
    """Keep the roster in a worker, and end it when the lifeline closes, as when its parent is killed."""
    global _sent_roster
    _sent_roster = sent
    os.environ.clear()
    os.environ.update(variables)
    os.dup2(2, 1)  # what a bot prints stays out of the results
    threading.Thread(target=lambda: connection.wait([lifeline]) and os._exit(0), daemon=True).start()


@cache
def _own_roster() -> Roster:
    return unpickled(_sent_roster)


def _play(units: list[Unit]) -> TaskResult:
    return play_task(units, _own_roster())
