"""Intervals for a ratio of two sums over deals, such as wins to games. docs/statistics.md has the reasons."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from eights_agents.arena._tally import Floats

Z95 = NormalDist().inv_cdf(0.975)
_DEALS_FOR_A_TABLE_OF_ITS_OWN = 10


class Estimate(NamedTuple):
    """A measured value and its 95% interval. All three are NaN if nothing was measured."""

    value: float
    low: float
    high: float


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


def ratio(moments: Floats, top: float = 1.0, z: float = Z95, quantile: float | None = None) -> Estimate:
    """`moments` (tables, 3, 3) sums, over each table's deals, the products of (1, numerator, denominator).

    As in Agresti and Coull's interval, about two imagined deals with the ratio 0, and two with the ratio `top`, join
    the real ones. That keeps it honest when the real ones are few, or all alike.
    """
    deals, above, below = moments[:, 0].sum(axis=0)
    if not below:
        return UNKNOWN
    imagined, typical = z * z / 2, below / deals
    weight = below + 2 * imagined * typical
    centre = (above + imagined * typical * top) / weight
    residual = np.array([[1.0, 0.0, 0.0], [0.0, 1.0, -centre]])
    spread = scatter(residual @ moments @ residual.T)[0, 0]
    spread += imagined * typical**2 * (centre**2 + (top - centre) ** 2)
    radius = (quantile or z) * math.sqrt(spread) / weight
    value = above / below
    return Estimate(
        float(value), float(max(0, min(value, centre - radius))), float(max(value, centre + radius))
    )


def share(moments: Floats, z: float = Z95) -> Estimate:
    """A ratio that lies from 0 to 1."""
    estimate = ratio(moments, z=z)
    return estimate._replace(high=min(estimate.high, 1.0))


def scatter(moments: Floats) -> Floats:
    """(k, k): the covariance of a sum of residuals, from (tables, 1 + k, 1 + k) sums of products of (1, them).

    The schedule, not chance, decides how often each table plays, so differences between tables are no noise. They
    are taken out once every table has enough deals to show its own mean.
    """
    deals, sums, products = moments[:, 0, 0], moments[:, 0, 1:], moments[:, 1:, 1:]
    total: Floats = products.sum(axis=0)
    if len(moments) == 1 or deals.min() < _DEALS_FOR_A_TABLE_OF_ITS_OWN:
        return total
    within = products - sums[:, :, None] * sums[:, None] / deals[:, None, None]
    overall = sums.sum(axis=0)
    return np.asarray(np.tensordot(deals / (deals - 1), within, 1) + np.outer(overall, overall) / deals.sum())
