"""Ratings from one fit to all the games, and the cycles that ratings cannot show."""

import graphlib
import math
from collections.abc import Sequence

import numpy as np

from eights_agents.arena._statistics.intervals import Z95, Estimate, covariance
from eights_agents.arena._statistics.schedule import Ints, Schedule
from eights_agents.arena._statistics.tally import DEALS, WHOLE_WIN, Columns, Floats, Tally

ELO = 400 / math.log(10)
# Pseudo-counts of each agent's wins against all the others. Half a win keeps every rating finite. The noise is
# measured with two swept deals, as a win rate's is, since the real deals may be all alike.
_WINS_FOR_THE_FIT = 0.5
_DEALS_FOR_THE_NOISE = Z95**2 / 2
_MOST_STEPS = 200


class _Likelihood:
    """A seat wins with a chance in proportion to exp(its agent's strength).

    That is Bradley-Terry for two seats, and the first place of Plackett-Luce for more. Each kind of game has
    `members` (members, kinds), who hold `copies` (members, kinds) seats, and is played `games` (kinds,) times.
    """

    def __init__(self, members: Ints, copies: Floats, games: Floats, wins: Floats, prior_wins: float) -> None:
        self._agents = agents = len(wins)
        self._members, self._copies, self._games = members, copies, games
        self._cells = (members[:, None] * agents + members).ravel()  # in an (agents, agents) matrix
        self._prior_games, self._wins = prior_wins * agents, wins + prior_wins
        self.best = np.zeros(agents)
        self.best = self.farthest(np.zeros(agents), 0.0)

    def chances(self, strengths: Floats) -> tuple[Floats, Floats]:
        """Return the chances to win: (members, kinds) in real games, and (agents,) in those of the prior."""
        powers = np.exp(strengths)
        weights = self._copies * powers[self._members]
        return weights / weights.sum(axis=0), powers / powers.sum()

    def loss(self, strengths: Floats) -> float:
        powers = np.exp(strengths)
        real = self._games @ np.log((self._copies * powers[self._members]).sum(axis=0))
        return float(real + self._prior_games * np.log(powers.sum()) - self._wins @ strengths)

    def gradient_and_hessian(self, strengths: Floats) -> tuple[Floats, Floats]:
        (each, prior), agents = self.chances(strengths), self._agents
        both = np.bincount(self._cells, ((self._games * each)[:, None] * each).ravel(), agents * agents)
        shared = both.reshape(agents, agents) + self._prior_games * np.outer(prior, prior)
        expected = shared.sum(axis=1)
        # Adding a number to every strength changes no chance; the 1 keeps every step's mean at 0.
        return expected - self._wins, np.diag(expected) - shared + 1

    def farthest(self, direction: Floats, extra_loss: float) -> Floats:
        """Return the strengths that go farthest in `direction` for this much loss, or the best for none.

        Newton's method in the form of Venzon and Moolgavkar, with short steps so that it cannot overshoot.
        """
        strengths, allowed = self.best, self.loss(self.best) + extra_loss
        for _ in range(_MOST_STEPS):
            gradient, hessian = self.gradient_and_hessian(strengths)
            step, along = np.linalg.solve(hessian, np.stack([-gradient, direction], axis=1)).T
            if extra_loss:
                spare = allowed - self.loss(strengths) - gradient @ step / 2
                step = step + along * math.sqrt(2 * max(0.0, spare) / (direction @ along))
            longest = abs(step).max()
            strengths = strengths + step / max(1.0, longest)
            if longest < 1e-6:
                break
        return strengths


class Ratings:
    """Elo ratings. The tally must hold a deal, between two agents or more.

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
        fitted, prior = smooth.chances(smooth.best)
        residual = np.tile(np.eye(1 + legs), (len(tables), 1, 1))  # to a deal's wins less those expected
        residual[:, 1:, 0] = -fitted.T.reshape(len(tables), legs, legs).sum(axis=1)
        swept = 2 * (np.eye(agents) - prior)
        noise = covariance(residual @ moments @ residual.transpose(0, 2, 1), members, agents)
        noise += _DEALS_FOR_THE_NOISE * swept.T @ swept
        self._directions = np.eye(agents) - np.eye(agents)[list(anchors or range(agents))].mean(axis=0)
        inverse = np.linalg.solve(smooth.gradient_and_hessian(smooth.best)[1], self._directions.T)
        self._factors = np.diag(inverse.T @ noise @ inverse) / np.diag(self._directions @ inverse)

    def of(self, agent: int) -> Estimate:
        """Return an agent's rating, with a profile-likelihood interval."""
        direction, extra_loss = self._directions[agent], self._factors[agent] * Z95**2 / 2
        found = self._fit.best, *(self._fit.farthest(sign * direction, extra_loss) for sign in (-1, 1))
        return Estimate(*(float(ELO * direction @ strengths) for strengths in found))


def find_cycle(beaten_by: dict[int, list[int]]) -> tuple[int, ...]:
    """Return agents of whom each beats the next and the last beats the first, if there are any."""
    try:
        graphlib.TopologicalSorter(beaten_by).prepare()
    except graphlib.CycleError as error:
        return tuple(error.args[1][:-1])
    return ()
