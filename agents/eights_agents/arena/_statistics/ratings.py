"""Ratings from one fit to all the games, and the cycles that ratings cannot show."""

import graphlib
import math
from collections.abc import Sequence

import numpy as np

from eights_agents.arena._statistics.intervals import Z95, Estimate, scatter
from eights_agents.arena._statistics.schedule import Ints, Schedule
from eights_agents.arena._statistics.tally import DEALS, WHOLE_WIN, Columns, Floats, Tally

ELO = 400 / math.log(10)
# Imagined wins for each agent against the whole field. Half a win keeps every rating finite. The noise is
# measured with two swept deals, as a win rate's is, since the real deals may be all alike.
_WINS_FOR_THE_FIT = 0.5
_DEALS_FOR_THE_NOISE = Z95**2 / 2
_MOST_STEPS = 200


class _Likelihood:
    """A seat wins with a chance in proportion to exp(its agent's strength).

    That is Bradley-Terry for two seats, and the first place of Plackett-Luce for more. Each kind of game has
    `members` (members, kinds), who hold `copies` (members, kinds) seats, and is played `games` (kinds,) times.
    """

    def __init__(
        self, members: Ints, copies: Floats, games: Floats, wins: Floats, imagined_wins: float
    ) -> None:
        self._agents = agents = len(wins)
        self._members, self._copies, self._games = members, copies, games
        self._cells = (members[:, None] * agents + members).ravel()  # in an (agents, agents) matrix
        self._imagined_games, self._wins = imagined_wins * agents, wins + imagined_wins
        self.best = np.zeros(agents)
        self.best = self.farthest(np.zeros(agents), 0.0)

    def chances(self, strengths: Floats) -> tuple[Floats, Floats]:
        """(members, kinds) in the real games, and (agents,) in the imagined ones, which seat everyone."""
        powers = np.exp(strengths)
        weights = self._copies * powers[self._members]
        return weights / weights.sum(axis=0), powers / powers.sum()

    def loss(self, strengths: Floats) -> float:
        powers = np.exp(strengths)
        real = self._games @ np.log((self._copies * powers[self._members]).sum(axis=0))
        return float(real + self._imagined_games * np.log(powers.sum()) - self._wins @ strengths)

    def slope_and_curvature(self, strengths: Floats) -> tuple[Floats, Floats]:
        (each, imagined), agents = self.chances(strengths), self._agents
        both = np.bincount(self._cells, ((self._games * each)[:, None] * each).ravel(), agents * agents)
        shared = both.reshape(agents, agents) + self._imagined_games * np.outer(imagined, imagined)
        expected = shared.sum(axis=1)
        # Adding a number to every strength changes no chance; the 1 keeps every step's mean at 0.
        return expected - self._wins, np.diag(expected) - shared + 1

    def farthest(self, direction: Floats, extra_loss: float) -> Floats:
        """The strengths that go farthest in `direction` for this much loss; with none, the best.

        Newton's method in the form of Venzon and Moolgavkar, with short steps so that it cannot overshoot.
        """
        strengths, allowed = self.best, self.loss(self.best) + extra_loss
        for _ in range(_MOST_STEPS):
            slope, curvature = self.slope_and_curvature(strengths)
            step, along = np.linalg.solve(curvature, np.stack([-slope, direction], axis=1)).T
            if extra_loss:
                spare = allowed - self.loss(strengths) - slope @ step / 2
                step = step + along * math.sqrt(2 * max(0.0, spare) / (direction @ along))
            longest = abs(step).max()
            strengths = strengths + step / max(1.0, longest)
            if longest < 1e-6:
                break
        return strengths


class Ratings:
    """On the Elo scale. The tally must hold a deal, between two agents or more.

    The `anchors`, or else all agents, average 0. An agent with no game in the tally moves no anchor's rating.
    """

    def __init__(self, tally: Tally, schedule: Schedule, anchors: Sequence[int] = ()) -> None:
        agents, tables = schedule.agents, sorted(tally.moments)
        kept = np.r_[DEALS, Columns(schedule.legs, schedule.seats)["wins"]]
        scale = np.where(kept == DEALS, 1.0, 1 / WHOLE_WIN)
        moments = np.array([tally.moments[table] for table in tables])[:, kept[:, None], kept]
        moments *= np.outer(scale, scale)
        members, legs = schedule.members[tables], schedule.legs
        games = (  # a kind for each leg of each table
            np.ascontiguousarray(members.repeat(legs, axis=0).T),
            np.ascontiguousarray(schedule.copies(tables).reshape(-1, legs).T, np.float64),
            moments[:, 0, 0].repeat(legs),
            np.asarray(np.bincount(members.ravel(), moments[:, 0, 1:].ravel(), agents), np.float64),
        )
        self._fit = _Likelihood(*games, _WINS_FOR_THE_FIT)

        # The likelihood takes games to be independent, and a deal's are not. The sandwich estimate, with
        # deals as its clusters, gives the factor by which each rating's variance differs for that.
        smooth = _Likelihood(*games, 2 * _DEALS_FOR_THE_NOISE)
        fitted, imagined = smooth.chances(smooth.best)
        residual = np.tile(np.eye(1 + legs), (len(tables), 1, 1))  # to a deal's wins less those expected
        residual[:, 1:, 0] = -fitted.T.reshape(len(tables), legs, legs).sum(axis=1)
        swept = 2 * (np.eye(agents) - imagined)
        noise = scatter(residual @ moments @ residual.transpose(0, 2, 1), members, agents)
        noise += _DEALS_FOR_THE_NOISE * swept.T @ swept
        self._directions = np.eye(agents) - np.eye(agents)[list(anchors or range(agents))].mean(axis=0)
        inverse = np.linalg.solve(smooth.slope_and_curvature(smooth.best)[1], self._directions.T)
        self._factors = np.diag(inverse.T @ noise @ inverse) / np.diag(self._directions @ inverse)

    def of(self, agent: int) -> Estimate:
        """With a profile-likelihood interval, which reaches far on the side that few wins leave open."""
        direction, extra_loss = self._directions[agent], self._factors[agent] * Z95**2 / 2
        found = self._fit.best, *(self._fit.farthest(sign * direction, extra_loss) for sign in (-1, 1))
        return Estimate(*(float(ELO * direction @ strengths) for strengths in found))


def find_cycle(beaten_by: dict[int, list[int]]) -> tuple[int, ...]:
    """Agents of whom each beats the next and the last beats the first; empty if there are none."""
    try:
        graphlib.TopologicalSorter(beaten_by).prepare()
    except graphlib.CycleError as error:
        return tuple(error.args[1][:-1])
    return ()
