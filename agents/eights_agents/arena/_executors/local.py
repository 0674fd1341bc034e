"""Where units are played. An executor yields what `play_unit` returns, in the order of the units."""

import base64
import itertools
import math
import os
import pickle
import queue
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import cloudpickle

from eights_agents._outside.program import Program, python_program
from eights_agents.arena._play.roster import Roster
from eights_agents.arena._play.units import Played, Unit, play_unit
from eights_env._agent import BotFault, described
from eights_env._support import InputError

Plays = Generator[Played, None, None]

MAX_WORKERS = 1024
_UNITS_AHEAD = 4  # for each worker, so that one slow unit does not leave the others idle


def play_all(units: Iterator[Unit], roster: Roster, workers: int) -> Plays:
    """Closing the generator stops all work. `workers=0` means one for each core."""
    opening = list(itertools.islice(units, workers or _cores()))
    units = itertools.chain(opening, units)
    return _in_workers(units, roster, len(opening)) if len(opening) > 1 else _here(units, roster)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _here(units: Iterator[Unit], roster: Roster) -> Plays:
    for unit in units:
        yield play_unit(unit, roster)


def _in_workers(units: Iterator[Unit], roster: Roster, count: int) -> Plays:
    try:
        # Unlike pickle, cloudpickle can send a class that was defined in a script or a notebook.
        introduction = pickle.dumps(cloudpickle.dumps(roster))
    except Exception as error:
        raise InputError(f"an agent cannot be sent to workers ({described(error)}); use workers=1") from error
    roster.close()
    idle: queue.SimpleQueue[tuple[Program, bytes]] = queue.SimpleQueue()

    def play(unit: Unit) -> Played:
        worker, preamble = idle.get()
        try:
            if not worker.running:
                raise BotFault("has stopped", "exit")
            answer = pickle.loads(base64.b64decode(worker.ask(preamble + pickle.dumps(unit), math.inf)))
        except BotFault as fault:
            raise ChildProcessError(f"a worker process {fault.message}") from None
        finally:
            idle.put((worker, b""))
        if isinstance(answer, Exception):
            raise answer
        played: Played = answer
        return played

    with ExitStack() as cleanup:
        threads = ThreadPoolExecutor(count)
        cleanup.callback(threads.shutdown, cancel_futures=True)
        for _ in range(count):
            worker = python_program("eights_agents.arena._executors.worker", None)
            cleanup.callback(worker.close, 2.0)
            idle.put((worker, introduction))
        pending = deque(threads.submit(play, unit) for unit in itertools.islice(units, _UNITS_AHEAD * count))
        while pending:
            try:
                played = pending[0].result(timeout=0.2)  # Windows notices Ctrl-C only between waits
            except TimeoutError:
                if not pending[0].done():
                    continue
                played = pending[0].result()
            pending.popleft()
            pending.extend(threads.submit(play, unit) for unit in itertools.islice(units, 1))
            yield played
