"""Ratings from one fit to all the games, and the cycles that ratings cannot show."""

import graphlib
import math

import numpy as np

from eights_agents.arena._intervals import UNKNOWN, Z95, Estimate, scatter
from eights_agents.arena._schedule import Schedule
from eights_agents.arena._tally import DEALS, WHOLE_WIN, Columns, Floats, Tally

ELO = 400 / math.log(10)
_IMAGINED_DEALS = Z95**2 / 2  # of two games each, that every agent sweeps against the whole field


def ratings(tally: Tally, schedule: Schedule) -> list[Estimate]:
    """On the Elo scale, with a mean of 0.

    A seat wins with a chance in proportion to its agent's strength: Bradley-Terry for two seats, and the first
    place of Plackett-Luce for more. The covariance is the sandwich estimate, with deals as the clusters.
    """
    from scipy.optimize import minimize

    agents, tables = schedule.agents, sorted(tally.moments)
    if not tables:
        return [UNKNOWN] * agents
    kept = np.r_[DEALS, Columns(schedule.legs, schedule.seats).wins]
    scale = np.where(kept == DEALS, 1.0, 1 / WHOLE_WIN)
    moments = np.array([tally.moments[table][np.ix_(kept, kept)] for table in tables]) * np.outer(
        scale, scale
    )
    seated = np.eye(agents)[schedule.members[tables]]  # (tables, members, agents)
    deals = moments[:, 0, 0]

    # A row for each kind of game: how many seats each agent has in it, and how often it was played.
    copies = np.array([schedule.copies(table) for table in tables]) @ seated
    line_ups = np.vstack([copies.reshape(-1, agents), np.ones(agents)])
    games = np.r_[deals.repeat(schedule.legs), 2 * _IMAGINED_DEALS * agents]
    wins = np.einsum("tm,tma->a", moments[:, 0, 1:], seated) + 2 * _IMAGINED_DEALS

    def chances(strengths: Floats) -> Floats:
        weights = line_ups * np.exp(strengths)
        normalised: Floats = weights / weights.sum(axis=1, keepdims=True)
        return normalised

    # Adding a number to every strength changes no chance, so the last term of each pins their mean at 0.
    def loss(strengths: Floats) -> tuple[float, Floats]:
        value = games @ np.log(line_ups @ np.exp(strengths)) - wins @ strengths + strengths.sum() ** 2 / 2
        return float(value), games @ chances(strengths) - wins + strengths.sum()

    def curvature(strengths: Floats) -> Floats:
        each = chances(strengths)
        matrix: Floats = np.diag(games @ each) - each.T @ (games[:, None] * each) + 1
        return matrix

    strengths = minimize(loss, np.zeros(agents), jac=True, hess=curvature, method="trust-exact").x
    strengths -= strengths.mean()

    # A deal's residual is what its members won, less what the fit expects them to.
    fitted = chances(strengths)
    expected = fitted[:-1].reshape(len(tables), schedule.legs, agents).sum(axis=1)
    residual = np.zeros((len(tables), 1 + agents, len(kept)))
    residual[:, 0, 0], residual[:, 1:, 0], residual[:, 1:, 1:] = 1, -expected, seated.transpose(0, 2, 1)
    swept = 2 * (np.eye(agents) - fitted[-1])
    noise = scatter(residual @ moments @ residual.transpose(0, 2, 1)) + _IMAGINED_DEALS * swept.T @ swept
    inverse = np.linalg.inv(curvature(strengths))
    radii = Z95 * np.sqrt(np.diag(inverse @ noise @ inverse).clip(0))
    return [
        Estimate(float(ELO * strength), float(ELO * (strength - radius)), float(ELO * (strength + radius)))
        for strength, radius in zip(strengths, radii, strict=True)
    ]


def find_cycle(beaten_by: dict[int, list[int]]) -> tuple[int, ...]:
    """Agents of whom each beats the next and the last beats the first; empty if there are none."""
    try:
        graphlib.TopologicalSorter(beaten_by).prepare()
    except graphlib.CycleError as error:
        return tuple(error.args[1][:-1])
    return ()
