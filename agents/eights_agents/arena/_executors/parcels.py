"""Handing out units several at a time if they are quick. Each has the outcome that it would have by itself.

So the clock decides how units travel, and nothing about their outcome.
"""

import itertools
from collections import deque
from collections.abc import Callable, Generator, Iterator
from time import perf_counter
from typing import NamedTuple, TypeVar

from eights_agents.arena._play.roster import Roster
from eights_agents.arena._play.side_by_side import play_units
from eights_agents.arena._play.units import Played, Unit

Plays = Generator[Played, None, None]
_Task = TypeVar("_Task")

PARCELS_AHEAD = 4  # for each worker, so that one slow parcel does not leave the others idle
_WANTED_SECONDS, _MOST_SECONDS = 1.25, 3.0
_SECONDS_FOR_A_WORKER = 0.02  # with many of them, longer parcels let the process that hands them out keep up


class Returned(NamedTuple):
    plays: list[Played]  # of the parcel's first units: all of them, unless they were slower than expected
    seconds: float


def play_parcel(parcel: list[Unit], roster: Roster) -> Returned:
    started = perf_counter()
    plays = list(play_units(parcel, roster, _MOST_SECONDS))
    return Returned(plays, perf_counter() - started)


def play_here(units: Iterator[Unit], roster: Roster) -> Plays:
    """In this process, where each is handed over as soon as it has been played."""
    size = 1
    while parcel := list(itertools.islice(units, size)):
        started = perf_counter()
        yield from play_units(parcel, roster)
        size = _next_size(len(parcel), perf_counter() - started, 1)


def _next_size(units: int, seconds: float, workers: int) -> int:
    wanted = min(max(_WANTED_SECONDS, _SECONDS_FOR_A_WORKER * workers), 0.75 * _MOST_SECONDS)
    return max(1, min(8 * units, int(units * wanted / seconds)))


def in_order(
    units: Iterator[Unit],
    send: Callable[[list[Unit]], _Task],
    fetch: Callable[[_Task], Returned | None],
    workers: Callable[[], int],
) -> Plays:
    """`send` starts `play_parcel` somewhere. `fetch` waits a moment for it, and gives None if it is not done."""
    pending: deque[tuple[list[Unit], _Task]] = deque()
    size = 1
    while True:
        count = workers()
        while len(pending) < PARCELS_AHEAD * count and (parcel := list(itertools.islice(units, size))):
            pending.append((parcel, send(parcel)))
        if not pending:
            return
        if returned := fetch(pending[0][1]):
            done = len(returned.plays)
            if rest := pending.popleft()[0][done:]:
                pending.appendleft((rest, send(rest)))
            size = _next_size(done, returned.seconds, count)
            yield from returned.plays
