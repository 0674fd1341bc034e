"""Playing units on this machine, and grouping quick ones into tasks. The size of a task changes no outcome."""

import io
import itertools
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from multiprocessing import Pipe, connection
from time import perf_counter
from typing import Any

import cloudpickle
import loky

from eights_agents._outside.program import CHILD_SETTINGS
from eights_agents.arena._play.matches import play_unit
from eights_agents.arena._play.roster import Roster
from eights_agents.arena._play.units import Played, Unit
from eights_env._agent import described
from eights_env._support import InputError

Plays = Generator[Played, None, None]
# The outcomes of a task's first units, which are all of them unless they were slow, and the seconds taken.
TaskResult = tuple[list[Played], float]

MAX_WORKERS = 1024
_MOST_ON_WINDOWS = 60  # it can wait on only so many processes at once
_TASKS_AHEAD = 4  # for each worker, so that one slow task does not leave the others idle
_MOST_SECONDS = 3.0  # for a task
# While loky starts its processes: no file in the working folder stands in for a module, a killed run gives
# no warning of its semaphores, and a worker that grows is not replaced.
_LOKY_SETTINGS = {
    "PYTHONSAFEPATH": "1",
    "PYTHONWARNINGS": os.environ.get("PYTHONWARNINGS", "") + ",ignore:resource_tracker",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",
}
_CACHED: Any = type(cache(int))

_sent_roster = b""  # in a worker


def play_task(units: list[Unit], roster: Roster) -> TaskResult:
    started, plays = perf_counter(), []
    for unit in units:
        plays.append(play_unit(unit, roster))
        if perf_counter() - started > _MOST_SECONDS:
            break
    return plays, perf_counter() - started


def in_order(
    units: Iterator[Unit],
    send: Callable[[list[Unit]], Any],
    fetch: Callable[[Any], TaskResult | None],
    workers: Callable[[], int],
) -> Plays:
    """Yield outcomes in order. `send` starts `play_task`, and `fetch` returns its result, or None for now."""
    pending, size = deque[tuple[list[Unit], Any]](), 1
    while True:
        count = workers()
        while len(pending) < _TASKS_AHEAD * count and (group := list(itertools.islice(units, size))):
            pending.append((group, send(group)))
        if not pending:
            return
        if result := fetch(pending[0][1]):
            plays, seconds = result
            if rest := pending.popleft()[0][len(plays) :]:
                pending.appendleft((rest, send(rest)))
            # With many workers, longer tasks let the process that hands them out keep up.
            wanted = min(max(1.25, 0.02 * count), 0.75 * _MOST_SECONDS)
            size = max(1, int(len(plays) * min(8, wanted / seconds)))
            yield from plays


def play_locally(units: Iterator[Unit], roster: Roster, workers: int) -> Plays:
    """Yield the outcome of each unit, in order. `workers=0` means one for each core."""
    most = min(workers or loky.cpu_count(), _MOST_ON_WINDOWS if sys.platform == "win32" else MAX_WORKERS)
    opening = list(itertools.islice(units, most))
    units = itertools.chain(opening, units)
    if len(opening) > 1 and not multiprocessing.current_process().daemon:  # which may start no process
        return _in_workers(units, roster, len(opening))
    return (play_unit(unit, roster) for unit in units)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Extends cloudpickle to the cached functions that a script or a notebook defines."""

    def reducer_override(self, value: Any) -> Any:
        is_cached = isinstance(value, _CACHED)
        if is_cached and (value.__module__ == "__main__" or "<locals>" in repr(value.__wrapped__)):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


@contextmanager
def _sending() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        message = f"an agent cannot be sent to workers ({described(error)}); give it as a file"
        raise InputError(message) from error


@_sending()
def pickled(roster: Roster) -> bytes:
    _Pickler(sent := io.BytesIO()).dump(roster)
    return sent.getvalue()


unpickled: Callable[[bytes], Roster] = cache(_sending()(pickle.loads))  # once in each worker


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


def _in_workers(units: Iterator[Unit], roster: Roster, count: int) -> Plays:
    sent, folders, variables = pickled(roster), sys.path.copy(), os.environ | CHILD_SETTINGS
    roster.close()
    (lifeline, our_end), adopt, pool = Pipe(duplex=False), pickle.dumps(_adopt), None

    def start_worker() -> None:
        """Set up a worker. This is sent by value and runs before our slow imports, so workers start at once."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
        sys.path[:] = folders
        pickle.loads(adopt)(sent, variables, lifeline)

    def fetch(future: Any) -> TaskResult | None:  # Windows notices Ctrl-C only between waits
        return future.result() if loky.wait([future], timeout=0.2).done else None

    try:
        with environment(CHILD_SETTINGS | _LOKY_SETTINGS):
            pool = loky.ProcessPoolExecutor(count, initializer=start_worker)
            pool.submit(int)  # which starts them all
        yield from in_order(units, partial(pool.submit, _play), fetch, lambda: count)
    except loky.BrokenProcessPool as error:
        raise ChildProcessError("a worker process died: a bot crashed it, or memory ran out") from error
    finally:
        if pool:
            pool.shutdown(kill_workers=True)
        our_end.close()


def _adopt(sent: bytes, variables: dict[str, str], lifeline: Any) -> None:
    """Keep the roster in a worker, and end it when the lifeline closes, as when its parent is killed."""
    global _sent_roster
    _sent_roster = sent
    os.environ.clear()
    os.environ.update(variables)
    os.dup2(2, 1)  # what a bot prints stays out of the results
    threading.Thread(target=lambda: connection.wait([lifeline]) and os._exit(0), daemon=True).start()


def _play(units: list[Unit]) -> TaskResult:
    return play_task(units, unpickled(_sent_roster))
