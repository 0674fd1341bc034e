"""Who sits where. Deals go to the tables in turn, and each is played once for each member of its table."""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_env._support import InputError, hashed_seed

Ints = NDArray[np.int64]

MAX_AGENTS = 64
MAX_ENTRIES = 200  # in a league
_MOST_GAUNTLET_TABLES = 4096
_MOST_TABLES = 252  # every choice from ten agents; with more, and over two seats, only some tables play


def random_words(seed: int, purpose: str, first: int, count: int) -> NDArray[np.uint64]:
    """Return uint64 (count,) entries of one of a run's random streams, from entry `first`."""
    stream = np.random.PCG64(hashed_seed(purpose, seed, size=16))
    return np.asarray(stream.advance(first).random_raw(count), np.uint64)


class Schedule(NamedTuple):
    agents: int
    seats: int
    members: Ints  # (tables, legs): the agents at each table
    chairs: Ints  # (tables, seats): the member in each chair in the first leg; members repeat to fill a table

    @property
    def tables(self) -> int:
        return len(self.members)

    @property
    def legs(self) -> int:
        """How many games a deal is played in."""
        return int(self.members.shape[1])

    def deals_for(self, games: int) -> int:
        """Return the fewest deals that make `games` games in whole rotations and whole rounds of the tables."""
        step = self.tables
        if self.agents == self.legs < self.seats:
            step = math.lcm(self.agents, self.seats) // self.legs
        return step * -(-games // (step * self.legs))

    def tables_of(self, first: int, deals: int) -> Ints:
        return np.arange(first, first + deals) % self.tables

    def copies(self, tables: int | list[int]) -> Ints:
        """Return how many seats each member has in each leg of some tables, as (..., legs, members)."""
        counts = (self.chairs[tables][..., None] == np.arange(self.legs)).sum(axis=-2)
        return np.stack([np.roll(counts, leg, axis=-1) for leg in range(self.legs)], axis=-2)

    def seating(self, seed: int, first: int, deals: int) -> Ints:
        """Return the member in each seat, as (deals, legs, seats). Each has each seat once in a deal."""
        orders = self._orders(seed, np.arange(first, first + deals) // self.tables)
        opening = np.take_along_axis(self.chairs[self.tables_of(first, deals)], orders, axis=1)
        if self.legs == self.seats:
            return np.stack([np.roll(opening, leg, axis=1) for leg in range(self.legs)], axis=1)
        # Moving copies round would not give every member the same seats, so members change places instead.
        return (opening[:, None] + np.arange(self.legs)[:, None]) % self.legs

    def _orders(self, seed: int, rounds: Ints) -> Ints:
        """Return the chairs in order round the table, as (rounds, seats). Each cycle is shuffled anew."""
        # Two members that swap are balanced already, and the sequential test needs independent deals.
        cycle = np.arange(self.seats)[None] if self.legs <= 2 else _zigzags(self.seats)
        passes, steps = np.divmod(rounds, len(cycle))
        first, count = int(passes[0]), int(passes[-1] - passes[0]) + 1
        keys = random_words(seed, "seating", first * self.seats, count * self.seats).reshape(
            count, self.seats
        )
        return np.take_along_axis(keys.argsort(axis=1, kind="stable")[passes - first], cycle[steps], axis=1)


@lru_cache(maxsize=64)
def schedule_for(agents: int, seats: int, panel: int = 0) -> Schedule:
    """Return a run's schedule. In a gauntlet, each candidate meets only the last `panel` agents."""
    if panel:
        return _gauntlet(agents, seats, panel)
    if agents >= seats:
        every_table = seats <= 2 or math.comb(agents, seats) <= _MOST_TABLES
        members = _all_tables(agents, seats) if every_table else _some_tables(agents, seats)
        return Schedule(agents, seats, members, np.tile(np.arange(seats), (len(members), 1)))
    copies, spare = divmod(seats, agents)
    # Changing places takes one spare chair, or all but one, round every member. Other cases need more tables.
    extras = itertools.combinations(range(agents), spare) if 1 < spare < agents - 1 else [tuple(range(spare))]
    chairs = np.array([[*range(agents)] * copies + [*extra] for extra in extras])
    return Schedule(agents, seats, np.tile(np.arange(agents), (len(chairs), 1)), chairs)


@lru_cache(maxsize=8)
def pairings(agents: int, seats: int) -> Schedule:
    """Return a league's schedule: every two agents have a table, which copies of them fill."""
    return _seated(agents, seats, _all_tables(agents, 2))


def _all_tables(agents: int, seats: int) -> Ints:
    return np.array(list(itertools.combinations(range(agents), seats)), np.int64).reshape(-1, seats)


def _gauntlet(agents: int, seats: int, panel: int) -> Schedule:
    candidates = agents - panel
    rivals = np.arange(panel)[None] if panel < seats else schedule_for(panel, seats - 1).members
    groups = np.array([[one, *(candidates + others)] for others in rivals for one in range(candidates)])
    if len(groups) > _MOST_GAUNTLET_TABLES:
        raise InputError(
            f"this gauntlet needs {len(groups):,} tables, and the limit is {_MOST_GAUNTLET_TABLES:,}: "
            "give a smaller panel"
        )
    return _seated(agents, seats, groups)


def _seated(agents: int, seats: int, groups: Ints) -> Schedule:
    """Return a schedule in which each of `groups` (groups, members) sits as it would in a run of its own."""
    chairs = schedule_for(groups.shape[1], seats).chairs
    return Schedule(agents, seats, groups.repeat(len(chairs), axis=0), np.tile(chairs, (len(groups), 1)))


def _zigzags(seats: int) -> Ints:
    """Return orders (orders, seats) in which everyone follows everyone else equally often (Walecki's cycles)."""
    ring = seats - 1
    zigzag = np.array([(step + 1) // 2 * (1 if step % 2 else -1) for step in range(ring)])
    orders = np.array([[ring, *(zigzag + turn) % ring] for turn in range(ring)])
    # Each is followed by its mirror image, so that a short run is as near to balance as it can be.
    return orders if seats % 2 else np.stack([orders, orders[:, ::-1]], axis=1).reshape(-1, seats)


def _some_tables(agents: int, seats: int) -> Ints:
    """Return tables (tables, seats) at which all agents play, and all pairs meet, about equally often.

    A first table, with each agent replaced by the next again and again, meets every pair that lies as far
    apart as some two of its own. So first tables are picked, greedily, to spread those distances evenly.
    """
    meetings, firsts = np.zeros(agents - 1, np.int64), list[Ints]()
    tries = 256
    while len(firsts) < agents and (meetings.min() == 0 or meetings.max() > 1.25 * meetings.min()):
        keys = random_words(0, "tables", len(firsts) * tries * agents, tries * agents).reshape(tries, agents)
        candidates = keys.argsort(axis=1, kind="stable")[:, :seats]
        apart = (candidates[:, :, None] - candidates[:, None]) % agents
        totals = meetings + (apart[..., None] == np.arange(1, agents)).sum(axis=(1, 2))
        best = (totals**2).sum(axis=1).argmin()
        meetings = totals[best]
        firsts.append(candidates[best])
    return np.array([(first + shift) % agents for first in firsts for shift in range(agents)])
