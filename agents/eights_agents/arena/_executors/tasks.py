"""Grouping quick units into tasks. The clock sets the size of a task, which changes no unit's outcome."""

import itertools
from collections import deque
from collections.abc import Callable, Generator, Iterator
from time import perf_counter
from typing import NamedTuple, TypeVar

from eights_agents.arena._play.roster import Roster
from eights_agents.arena._play.units import Played, Unit, play_units

Plays = Generator[Played, None, None]
_Task = TypeVar("_Task")

TASKS_AHEAD = 4  # for each worker, so that one slow task does not leave the others idle
_WANTED_SECONDS, _MOST_SECONDS = 1.25, 3.0
_SECONDS_FOR_A_WORKER = 0.02  # with many of them, longer tasks let the process that hands them out keep up


class TaskResult(NamedTuple):
    plays: list[Played]  # of the task's first units: all of them, unless they were slower than expected
    seconds: float


def play_task(units: list[Unit], roster: Roster) -> TaskResult:
    started = perf_counter()
    plays = list(play_units(units, roster, _MOST_SECONDS))
    return TaskResult(plays, perf_counter() - started)


def play_here(units: Iterator[Unit], roster: Roster) -> Plays:
    """Play units in this process, and yield each outcome as soon as it is known."""
    size = 1
    while group := list(itertools.islice(units, size)):
        started = perf_counter()
        yield from play_units(group, roster)
        size = _next_size(len(group), perf_counter() - started, 1)


def _next_size(units: int, seconds: float, workers: int) -> int:
    wanted = min(max(_WANTED_SECONDS, _SECONDS_FOR_A_WORKER * workers), 0.75 * _MOST_SECONDS)
    return max(1, min(8 * units, int(units * wanted / seconds)))


def in_order(
    units: Iterator[Unit],
    send: Callable[[list[Unit]], _Task],
    fetch: Callable[[_Task], TaskResult | None],
    workers: Callable[[], int],
) -> Plays:
    """Yield outcomes in order. `send` starts `play_task`, and `fetch` returns its result, or None for now."""
    pending: deque[tuple[list[Unit], _Task]] = deque()
    size = 1
    while True:
        count = workers()
        while len(pending) < TASKS_AHEAD * count and (group := list(itertools.islice(units, size))):
            pending.append((group, send(group)))
        if not pending:
            return
        if result := fetch(pending[0][1]):
            done = len(result.plays)
            if rest := pending.popleft()[0][done:]:
                pending.appendleft((rest, send(rest)))
            size = _next_size(done, result.seconds, count)
            yield from result.plays
