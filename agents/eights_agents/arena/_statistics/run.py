"""A run's setup and sums, and the estimates that follow from them. What is not known is NaN."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from eights_agents.arena._statistics.intervals import UNKNOWN, Z95, Estimate, ratio, share
from eights_agents.arena._statistics.ratings import Ratings
from eights_agents.arena._statistics.schedule import Schedule, pairings, schedule_for
from eights_agents.arena._statistics.sequential import SequentialTest, Verdict
from eights_agents.arena._statistics.tally import DEALS, WHOLE_WIN, Columns, Floats, Tally
from eights_env import Rules

FORFEIT_LIMIT = 0.05  # an agent that forfeits more than this share of its games is flagged


@dataclass(frozen=True)
class SetAside:
    """A league's entry that forfeited too often to be rated."""

    name: str
    forfeits: int
    games: int
    first_forfeit: str  # what it did
    record: str  # of that match, as a line of a record file
    in_trial: bool  # so it met no other entry


@dataclass(frozen=True)
class NotLoaded:
    name: str
    reason: str


@dataclass(frozen=True)
class LeagueFacts:
    games: int  # for each pairing
    set_aside: tuple[SetAside, ...]
    not_loaded: tuple[NotLoaded, ...]


@dataclass(frozen=True)
class Setup:
    """What decides a run's result, apart from the agents themselves."""

    version: str  # of the package
    rules: Rules
    seed: int
    names: tuple[str, ...]
    deals: int  # as planned; for a comparison, the most
    test: SequentialTest | None = None
    panel: int = 0  # in a gauntlet, how many of the last agents the others play against
    league: LeagueFacts | None = None
    separate_deals: bool = False  # some agent could remember a deal, so each of its games had other cards

    @property
    def schedule(self) -> Schedule:
        agents, seats = len(self.names), self.rules.players
        return pairings(agents, seats) if self.league else schedule_for(agents, seats, self.panel)


class Run:
    def __init__(self, setup: Setup, tally: Tally, seconds: float = 0.0) -> None:
        self.setup, self.tally, self.seconds, self.deals = setup, tally, seconds, tally.deals
        self.schedule = setup.schedule
        self.at = Columns(self.schedule.legs, self.schedule.seats)
        self._whole = WHOLE_WIN * self.schedule.legs  # the wins in a deal

    @cached_property
    def verdict(self) -> Verdict:
        return self.setup.test.verdict(self.tally.shares) if self.setup.test else "undecided"

    @property
    def complete(self) -> bool:
        return self.verdict != "undecided" or self.deals >= self.setup.deals

    def total(self, measure: str, agent: int | None = None) -> int:
        """Return the sum of a measure over all tables, or over those of one agent."""
        tables = np.fromiter(self.tally.moments if agent is None else self._members[agent], np.int64)
        return int(self._totals[np.ix_(tables, self.at[measure])].sum())

    def is_flagged(self, agent: int) -> bool:
        games = self.total("deals", agent) * self.schedule.legs
        return bool(games and self.tally.forfeited[agent] / games > FORFEIT_LIMIT)

    @cached_property
    def without_flagged(self) -> "Run":
        """The run with only the tables at which no flagged agent sat. Its counts are still those of all."""
        if not (flagged := self._flagged_tables):
            return self
        moments = {table: sums for table, sums in self.tally.moments.items() if table not in flagged}
        return Run(replace(self.setup, test=None), replace(self.tally, moments=moments))

    def hand_length(self, percentile: int) -> float:
        """Return the fewest moves within which so many percent of the hands ended."""
        lengths = self.tally.hand_lengths
        if "hand_lengths" in self.tally.unknown or not lengths:
            return math.nan
        moves, hands = zip(*lengths.items(), strict=True)
        return int(np.percentile(moves, percentile, method="inverted_cdf", weights=hands))

    def wins(self, agent: int) -> Estimate:
        wins, members = self.at["wins"], self._members[agent]
        found = share([self._picked(table, wins[members[table]], DEALS, self._whole) for table in members])
        if self.setup.test is None:
            return found
        low, high = self.setup.test.interval(self.tally.shares)
        return Estimate(found.value, 1 - high, 1 - low) if agent else Estimate(found.value, low, high)

    def place_wins(self, place: int) -> Estimate:
        wins = self.at["place_wins"][place]
        return share([self._picked(table, wins, DEALS, self._whole) for table in self.tally.moments])

    def versus(self, one: int, other: int, z: float = Z95) -> Estimate:
        """Return one agent's share of two agents' wins, from tables without a flagged agent if there are any."""
        wins, ours, theirs = self.at["wins"], self._members[one], self._members[other]
        shared = sorted(ours.keys() & theirs.keys()) if one != other else []
        shared = [table for table in shared if table not in self._flagged_tables] or shared
        return share([self._picked(at, wins[ours[at]], wins[[ours[at], theirs[at]]]) for at in shared], z)

    def points_per_hand(self, agent: int) -> Estimate:
        if not self.total("hands", agent):
            return UNKNOWN
        points, hands, members = self.at["points"], self.at["seat_hands"], self._members[agent]
        moments = np.array([self._picked(table, points[at], hands[at]) for table, at in members.items()])
        # The most that a deal can give it is about all the points that are scored in one.
        return ratio(moments, top=max(1, self.total("points", agent)) / moments[:, 0, 2].sum())

    def rating(self, agent: int) -> Estimate:
        """Return a rating from the games without a flagged agent, or from all if the agent was in none."""
        if not self._members[agent] or self.schedule.agents < 2:
            return UNKNOWN
        apart = self._flagged_tables and agent in self._clear_agents
        return (self._ratings_without_flagged if apart else self.ratings).of(agent)

    @cached_property
    def ratings(self) -> Ratings:
        return Ratings(self.tally, self.schedule, self._clear_agents if self._flagged_tables else ())

    @cached_property
    def _ratings_without_flagged(self) -> Ratings:
        return Ratings(self.without_flagged.tally, self.schedule, self._clear_agents)

    @cached_property
    def _flagged_tables(self) -> set[int]:
        return {table for agent, own in enumerate(self._members) if self.is_flagged(agent) for table in own}

    @cached_property
    def _clear_agents(self) -> list[int]:
        """The agents that had a game without a flagged agent."""
        return [agent for agent, own in enumerate(self._members) if own.keys() - self._flagged_tables]

    @cached_property
    def _totals(self) -> Floats:
        """The sum of each measure at each table, as float64 (tables, columns)."""
        totals = np.zeros((self.schedule.tables, len(self.at.names)))
        for table, moments in self.tally.moments.items():
            totals[table] = moments[DEALS]
        return totals

    @cached_property
    def _members(self) -> list[dict[int, int]]:
        """For each agent, the tables at which it has played, and which member it is there."""
        members: list[dict[int, int]] = [{} for _ in self.setup.names]
        for table in sorted(self.tally.moments):
            for member, agent in enumerate(self.schedule.members[table]):
                members[agent][table] = member
        return members

    def _picked(self, table: int, above: Any, below: Any, scale: int = 1) -> Floats:
        """Return a table's moments (3, 3) of 1, the columns `above`, and `scale` times the columns `below`."""
        picks = np.zeros((3, len(self.at.names)))
        picks[0, DEALS], picks[1, above], picks[2, below] = 1, 1, scale
        return picks @ self.tally.moments[table] @ picks.T
