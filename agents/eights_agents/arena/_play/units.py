"""The unit of work: a stretch of deals, whose outcome does not depend on where or when it is played."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_agents.arena._play.batched_matches import BatchedMatches
from eights_agents.arena._play.matches import Matches
from eights_agents.arena._play.roster import Roster
from eights_agents.arena._statistics.schedule import Ints, Schedule
from eights_agents.arena._statistics.streams import words
from eights_agents.arena._statistics.tally import WHOLE_WIN, Columns, Tally
from eights_env._agent import Cause
from eights_env._engine.api import BLOCKED, OUT, STALLED


@dataclass(frozen=True)
class Unit:
    seed: int  # the run's
    first: int
    deals: int
    batched: bool
    record: bool
    dismissed: Mapping[int, Cause] = field(default_factory=dict)  # agents that forfeit without being asked
    pair: tuple[int, ...] = ()  # in a league, the agents that play it, as if they were the whole roster


class Played(NamedTuple):
    tally: Tally
    records: str  # lines of a record file, if the unit asked for them
    finishers: frozenset[int]  # the agents that saw a match to its end


class UnitSizes(NamedTuple):
    """In deals. A unit is half of all that came before it, within these bounds."""

    first: int
    most: int

    def at(self, deal: int) -> int:
        return min(max(self.first, deal // 2), self.most)


class Dealt:
    """A unit's matches, before and after they are played."""

    def __init__(self, unit: Unit, roster: Roster) -> None:
        self._schedule = schedule = roster.schedule
        self._tables = schedule.tables_of(unit.first, unit.deals)
        self._members = schedule.seating(unit.seed, unit.first, unit.deals)
        self.seating = schedule.members[self._tables[:, None, None], self._members].reshape(
            -1, schedule.seats
        )
        seeds = _deal_seeds(unit, roster, schedule.members[self._tables]).ravel()
        kind, first = BatchedMatches if unit.batched else Matches, unit.first * schedule.legs
        self.matches = kind(roster, self.seating, seeds, unit.seed, first, unit.record, unit.dismissed)

    def rows(self) -> Ints:
        """(deals, columns) measures."""
        return _deal_rows(self.matches, self._members, self.seating, self._schedule)

    def played(self) -> Played:
        tally = tallied(self.rows(), self._tables, self._schedule, self.matches.tally)
        return Played(tally, "".join(self.matches.records), self.matches.finishers)


def _deal_seeds(unit: Unit, roster: Roster, members: Ints) -> NDArray[np.uint64]:
    """(deals, legs): the same for each leg, unless one of the table's `members` (deals, legs) could remember it."""
    seeds = words(unit.seed, "deals", unit.first, unit.deals)[:, None].repeat(members.shape[1], axis=1)
    repeats = np.array(list(map(roster.may_repeat_deals, range(len(roster.entrants)))))[members].all(axis=1)
    if not repeats.all():
        for leg in range(1, members.shape[1]):
            seeds[~repeats, leg] = words(unit.seed, f"deals of leg {leg}", unit.first, unit.deals)[~repeats]
    return seeds


def play_units(units: Iterable[Unit], roster: Roster, seconds: float = math.inf) -> Iterator[Played]:
    """What `play_unit` gives for each. After `seconds`, the rest are left."""
    deadline = time.perf_counter() + seconds
    for unit in units:
        yield play_unit(unit, roster.among(unit.pair) if unit.pair else roster)
        if time.perf_counter() > deadline:
            return


def play_unit(unit: Unit, roster: Roster) -> Played:
    """Play a unit. Its outcome does not depend on what the roster has played before, since each agent is reset."""
    dealt = Dealt(unit, roster)
    dealt.matches.play()
    return dealt.played()


def tallied(rows: Ints, tables: Ints, schedule: Schedule, tally: Tally) -> Tally:
    """`tally` with the sums of `rows` (deals, columns), which were played at `tables` (deals,)."""
    parts = {table: rows[tables == table] for table in np.unique(tables).tolist()}
    # Products of integers, so that no order of adding can change them.
    moments = {table: (part.T @ part).astype(np.float64) for table, part in parts.items()}
    first_wins = rows[:, Columns(schedule.legs, schedule.seats)["wins"][0]]
    return replace(
        tally, moments=moments, shares=Counter(first_wins.tolist() if schedule.agents == 2 else ())
    )


def _deal_rows(matches: Matches, members: Ints, seating: Ints, schedule: Schedule) -> Ints:
    """(deals, columns): each deal's measures, summed over its legs."""
    winners = matches.winners
    if schedule.agents > 1:  # an agent that forfeits does not win through its other seats
        winners = winners & (seating != matches.forfeited_by[:, None])
    shares = winners * (WHOLE_WIN // winners.sum(axis=1, keepdims=True))
    places = (matches.dealers[:, None] + 1 + np.arange(schedule.seats)) % schedule.seats
    endings = matches.endings.reshape(*members.shape[:2], -1)
    hands = endings[..., [OUT, BLOCKED, STALLED]].sum(axis=2, keepdims=True)

    at = Columns(schedule.legs, schedule.seats)
    rows = np.zeros((len(members), len(at.names)), np.int64)
    rows[:, at["deals"]], rows[:, at["hands"]] = 1, hands.sum(axis=1)
    rows[:, at["blocked_hands"]] = endings[..., [BLOCKED]].sum(axis=1)
    rows[:, at["stalled_hands"]] = endings[..., [STALLED]].sum(axis=1)
    rows[:, at["place_wins"]] = np.take_along_axis(shares, places, axis=1).reshape(members.shape).sum(axis=1)
    by_seat = shares.reshape(members.shape), matches.scores.reshape(members.shape), hands
    for measure, values in zip(("wins", "points", "seat_hands"), by_seat, strict=True):
        for member, column in enumerate(at[measure]):
            rows[:, column] = (values * (members == member)).sum(axis=(1, 2))
    return rows


def units_of(whole: Unit, sizes: UnitSizes) -> Iterator[Unit]:
    """Cut up the deals of `whole`, which begins where a unit does."""
    first, end = whole.first, whole.first + whole.deals
    while first < end:
        deals = min(sizes.at(first), end - first)
        yield replace(whole, first=first, deals=deals)
        first += deals
