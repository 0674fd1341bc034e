"""What a run found. Each figure is worked out from the tally when it is first asked for."""

import io
import math
import os
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from eights_agents.arena._statistics import tally as _tally
from eights_agents.arena._statistics.intervals import UNKNOWN, Z95, Estimate, ratio, share
from eights_agents.arena._statistics.ratings import Ratings, find_cycle
from eights_agents.arena._statistics.schedule import schedule_for
from eights_agents.arena._statistics.sequential import SequentialTest, Verdict
from eights_agents.arena._statistics.tally import DEALS, WHOLE_WIN, Columns, Floats, Tally
from eights_env import Rules, records
from eights_env._agent import CAUSES


@dataclass(frozen=True)
class Setup:
    """With the agents themselves, all that decides a run's result."""

    version: str  # of the package
    rules: Rules
    seed: int
    names: tuple[str, ...]
    deals: int  # as planned; for a comparison, the most
    test: SequentialTest | None = None


class Result:
    """Made by `run` or `Result.load`. A figure with nothing behind it is NaN."""

    def __init__(self, setup: Setup, tally: Tally, seconds: float) -> None:
        self._setup, self._tally = setup, tally
        self._schedule = schedule_for(len(setup.names), setup.rules.players)
        self._at = Columns(self._schedule.legs, self._schedule.seats)
        self.rules, self.seed, self.version, self.seconds = setup.rules, setup.seed, setup.version, seconds
        self.deals = tally.total(DEALS)
        self.games = self.deals * self._schedule.legs
        self.hands = tally.total(_tally.HANDS)
        self.blocked_hands = tally.total(_tally.BLOCKED)
        self.stalled_hands = tally.total(_tally.STALLED)
        self.moves = int(tally.counts[:, _tally.MOVES].sum())
        self.agents = tuple(AgentResult(self, index) for index in range(len(setup.names)))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Result":
        """The Result or Comparison in a file that `save` or `--json` wrote, or in an `--out` folder."""
        from eights_agents.arena._storage.stored import load_result

        return load_result(path)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write JSON, CSV or an HTML report, as the name's ending says."""
        from eights_agents.arena._storage.export import save

        save(self, path, overwrite)

    def to_dict(self) -> dict[str, Any]:
        """The contents of the JSON file. Only `timing` differs between two runs with one seed."""
        from eights_agents.arena._storage.export import as_dict

        return as_dict(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.games:,} games: {', '.join(map(str, self.agents))}>"

    @property
    def complete(self) -> bool:
        """False if the run was interrupted."""
        return self.deals >= self._setup.deals

    @property
    def forfeits(self) -> int:
        return sum(agent.forfeits for agent in self.agents)

    @property
    def moves_per_hand(self) -> float:
        return _divided(self.moves - int(self._tally.counts[:, _tally.ABANDONED_MOVES].sum()), self.hands)

    @cached_property
    def seat_win_rates(self) -> tuple[Estimate, ...]:
        """By place, from the left of the first dealer. That dealer is random, so seat numbers are alike."""
        whole = WHOLE_WIN * self._schedule.legs
        return tuple(
            share(
                np.array([_picked(moments, column, DEALS, whole) for moments in self._tally.moments.values()])
            )
            if self.deals
            else UNKNOWN
            for column in self._at.place_wins
        )

    @cached_property
    def head_to_head(self) -> tuple[tuple[Estimate, ...], ...]:
        """`[i][j]`: of what i and j won in the games that both were in, the share of i."""
        everyone = range(len(self.agents))
        return tuple(tuple(self._versus(one, other, Z95) for other in everyone) for one in everyone)

    @cached_property
    def cycle(self) -> tuple[int, ...]:
        """Agents of whom each clearly beats the next, and the last the first; empty if there are none."""
        everyone = range(len(self.agents))
        # Every pair is a chance to be fooled, so each must be that much surer.
        z = NormalDist().inv_cdf(1 - 0.025 / max(1, math.comb(len(everyone), 2)))
        return find_cycle(
            {one: [other for other in everyone if self._versus(other, one, z).low > 0.5] for one in everyone}
        )

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """What a reader must know before trusting the figures."""
        found = (
            [] if self.complete else [f"Interrupted: these figures are from the first {self.games:,} games."]
        )
        if self.cycle:
            chain = " beats ".join(self._labels[agent] for agent in (*self.cycle, self.cycle[0]))
            found.append(f"The results form a cycle, which one rating each hides: {chain}.")
        for agent, label in zip(self.agents, self._labels, strict=True):
            if agent.forfeits:
                found.append(
                    f"{label} forfeited {agent.forfeits:,} of its {agent.games:,} games. "
                    f"The first time, it {agent.first_forfeit}"
                )
        if len(self.agents) > 1 and any(agent.win_rate in (0, 1) for agent in self.agents):
            found.append("An agent won all of its games or none, so the ratings may understate the gaps.")
        if self.stalled_hands > 0.01 * self.hands:
            found.append(
                f"{self.stalled_hands / self.hands:.1%} of hands stalled at {self.rules.max_moves:,} moves, "
                "and were scored as blocked."
            )
        return tuple(found)

    @cached_property
    def _labels(self) -> tuple[str, ...]:
        """The names, with their positions added where two are alike."""
        names = self._setup.names
        return tuple(f"{name} #{at}" if names.count(name) > 1 else name for at, name in enumerate(names, 1))

    @cached_property
    def _ratings(self) -> Ratings:
        return Ratings(self._tally, self._schedule)

    @cached_property
    def _places(self) -> list[dict[int, int]]:
        """For each agent, the tables at which it has played, and which member it is there."""
        places: list[dict[int, int]] = [{} for _ in self.agents]
        for table in sorted(self._tally.moments):
            for member, agent in enumerate(self._schedule.members[table]):
                places[agent][table] = member
        return places

    def _versus(self, one: int, other: int, z: float) -> Estimate:
        ours, theirs, wins = self._places[one], self._places[other], self._at.wins
        moments = [
            _picked(self._tally.moments[table], wins[member], wins[[member, theirs[table]]])
            for table, member in ours.items()
            if table in theirs and one != other
        ]
        return share(np.array(moments), z) if moments else UNKNOWN


class AgentResult:
    """One agent's figures. A win shared among k seats counts as 1/k."""

    def __init__(self, result: Result, index: int) -> None:
        self._result, self._index = result, index
        self._counts = result._tally.counts[index].tolist()
        self.name = result._setup.names[index]

    def __repr__(self) -> str:
        low, high = self.interval
        forfeited = f", {self.forfeits:,} forfeited" if self.forfeits else ""
        return f"{self.name!r} {self.win_rate:.1%} ({low:.1%} to {high:.1%}{forfeited})"

    @property
    def win_rate(self) -> float:
        """Its share of the games that it was in, through all the seats that it held."""
        return self._wins.value

    @property
    def interval(self) -> tuple[float, float]:
        return self._wins.low, self._wins.high

    @property
    def games(self) -> int:
        return self._total(DEALS) * self._result._schedule.legs

    @property
    def hands(self) -> int:
        return self._total(_tally.HANDS)

    @property
    def stalled_hands(self) -> int:
        return self._total(_tally.STALLED)

    @cached_property
    def rating(self) -> Estimate:
        """On the Elo scale; the agents of a run average 0."""
        if not self.games or len(self._result.agents) == 1:
            return UNKNOWN
        return self._result._ratings.of(self._index)

    @cached_property
    def points_per_hand(self) -> Estimate:
        """What a hand added to the score of one of its seats."""
        at = self._result._at
        if not self.hands:
            return UNKNOWN
        moments = np.array(
            [_picked(each, at.points[member], at.seat_hands[member]) for each, member in self._tables]
        )
        # The most that a deal can give it is about all the points that are scored in one.
        everyones = max(1, sum(map(self._total, at.points.tolist())))
        return ratio(moments, top=everyones / moments[:, 0, 2].sum())

    @property
    def moves(self) -> int:
        return int(self._counts[_tally.MOVES])

    @property
    def needless_draws(self) -> int:
        """Draws made while it could have played a card."""
        return int(self._counts[_tally.NEEDLESS_DRAWS])

    @property
    def seconds_per_move(self) -> float:
        return _divided(float(self._result._tally.seconds[self._index]), self.moves)

    @property
    def forfeits(self) -> int:
        return sum(self.forfeits_by_cause.values())

    @property
    def forfeits_by_cause(self) -> dict[str, int]:
        return dict(zip(CAUSES, self._counts[_tally.FIRST_CAUSE :], strict=True))

    @property
    def first_forfeit(self) -> str | None:
        """What it did: `raised KeyError: 3 (bot.py, line 7)`."""
        forfeit = self._result._tally.forfeits.get(self._index)
        return forfeit.reason if forfeit else None

    @property
    def first_forfeit_record(self) -> records.Record | None:
        forfeit = self._result._tally.forfeits.get(self._index)
        return next(records.read(io.BytesIO(forfeit.record.encode())), None) if forfeit else None

    @cached_property
    def _tables(self) -> list[tuple[Floats, int]]:
        moments = self._result._tally.moments
        return [(moments[table], member) for table, member in self._result._places[self._index].items()]

    @cached_property
    def _wins(self) -> Estimate:
        wins, whole = self._result._at.wins, WHOLE_WIN * self._result._schedule.legs
        moments = [_picked(each, wins[member], DEALS, whole) for each, member in self._tables]
        return share(np.array(moments)) if moments else UNKNOWN

    def _total(self, column: int) -> int:
        return sum(int(moments[DEALS, column]) for moments, _ in self._tables)


class Comparison(Result):
    """Made by `compare`. The win rates' intervals allow for the early stop; the other intervals do not."""

    def __init__(self, setup: Setup, tally: Tally, seconds: float) -> None:
        super().__init__(setup, tally, seconds)
        assert setup.test is not None
        self.margin, self.error = setup.test.margin, setup.test.error
        self.verdict: Verdict = setup.test.verdict(tally.shares)
        low, high = setup.test.interval(tally.shares)
        for agent, limits in zip(self.agents, ((low, high), (1 - high, 1 - low)), strict=True):
            agent._wins = Estimate(agent.win_rate, *limits)

    @property
    def complete(self) -> bool:
        return self.verdict != "undecided" or super().complete

    def __str__(self) -> str:
        """The verdict in words, with any forfeits, since they may be all that it rests on."""
        a, b = self._labels
        agent, name = (self.agents[1], b) if self.verdict == "worse" else (self.agents[0], a)
        low, high = agent.interval
        finding = {
            "better": f"{a} is better than {b}",
            "worse": f"{b} is better than {a}",
            "within-margin": f"{a} and {b} are within the margin of {100 * self.margin:g}%",
            "undecided": f"No verdict on {a} against {b}: more games are needed",
        }[self.verdict]
        if not self.games:
            return f"{finding}."
        forfeits = "".join(
            f"\n{label} forfeited {each.forfeits:,} of those games."
            for each, label in zip(self.agents, self._labels, strict=True)
            if each.forfeits
        )
        return (
            f"{finding}.\n{name} won {agent.win_rate:.1%} of {self.games:,} games; with "
            f"{100 * (1 - self.error):g}% confidence its true share is from {low:.1%} to {high:.1%}.{forfeits}"
        )


def result_of(setup: Setup, tally: Tally, seconds: float) -> Result:
    return (Result if setup.test is None else Comparison)(setup, tally, seconds)


def _picked(moments: Floats, above: Any, below: Any, scale: float = 1.0) -> Floats:
    """(3, 3): the moments of (1, the sum of the columns `above`, `scale` times that of `below`)."""
    picks = np.zeros((3, len(moments)))
    picks[0, DEALS], picks[1, above], picks[2, below] = 1, 1, scale
    return picks @ moments @ picks.T


def _divided(total: float, count: int) -> float:
    return total / count if count else math.nan
