"""Sending units to other processes, several at a time if they are quick. Each is still played by itself.

So the clock decides how units travel, and nothing about their outcome.
"""

import itertools
from collections import deque
from collections.abc import Callable, Generator, Iterator
from time import perf_counter
from typing import NamedTuple, TypeVar

from eights_agents.arena._play.roster import Roster
from eights_agents.arena._play.units import Played, Unit, play_unit

Plays = Generator[Played, None, None]
_Task = TypeVar("_Task")

PARCELS_AHEAD = 4  # for each worker, so that one slow parcel does not leave the others idle
_WANTED_SECONDS, _MOST_SECONDS = 0.25, 2.0


class Returned(NamedTuple):
    plays: list[Played]  # of the parcel's first units: all of them, unless they were slower than expected
    seconds: float


def play_parcel(parcel: list[Unit], roster: Roster) -> Returned:
    started, plays = perf_counter(), []
    for unit in parcel:
        plays.append(play_unit(unit, roster))
        if perf_counter() - started > _MOST_SECONDS:
            break
    return Returned(plays, perf_counter() - started)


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
        ahead = PARCELS_AHEAD * workers()
        while len(pending) < ahead and (parcel := list(itertools.islice(units, size))):
            pending.append((parcel, send(parcel)))
        if not pending:
            return
        if returned := fetch(pending[0][1]):
            done = len(returned.plays)
            if rest := pending.popleft()[0][done:]:
                pending.appendleft((rest, send(rest)))
            size = max(1, min(2 * size, int(done * _WANTED_SECONDS / returned.seconds)))
            yield from returned.plays
