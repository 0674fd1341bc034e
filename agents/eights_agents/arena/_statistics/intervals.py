"""Intervals for a ratio of two sums over deals, such as wins to games. docs/statistics.md has the reasons."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_agents.arena._statistics.tally import Floats

Z95 = NormalDist().inv_cdf(0.975)
_DEALS_FOR_A_TABLE_OF_ITS_OWN = 10


class Estimate(NamedTuple):
    """A measured value and its 95% interval. All three are NaN if nothing was measured."""

    value: float
    low: float
    high: float


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


def ratio(moments: Floats, top: float = 1.0, z: float = Z95) -> Estimate:
    """Estimate a ratio from `moments` (tables, 3, 3), the summed products of (1, numerator, denominator).

    As in Agresti and Coull's interval, pseudo-counts of about two deals are added at the ratios 0 and `top`.
    That keeps its coverage when the deals are few, or all alike. They also pull it off centre, so it is
    widened to hold the interval from the real deals alone.
    """
    deals, above, below = moments[:, 0].sum(axis=0)
    if not below:
        return UNKNOWN
    typical, limits = below / deals, []
    # Student's t by Fisher's expansion. Stored results get their intervals from this when they are loaded.
    t = z * (1 + (z * z + 1) / (4 * deals))
    for pseudo_count in (0, z * z / 2):
        weight = below + 2 * pseudo_count * typical
        centre = (above + pseudo_count * typical * top) / weight
        residual = np.array([[1.0, 0.0, 0.0], [0.0, 1.0, -centre]])
        spread = max(0.0, covariance(residual @ moments @ residual.T)[0, 0])
        spread += pseudo_count * typical**2 * (centre**2 + (top - centre) ** 2)
        radius = t * math.sqrt(spread) / weight
        limits += [float(centre - radius), float(centre + radius)]
    return Estimate(float(above / below), max(0.0, min(limits)), max(limits))


def share(moments: list[Floats], z: float = Z95) -> Estimate:
    """Estimate a ratio that lies from 0 to 1, from each table's moments (3, 3)."""
    estimate = ratio(np.reshape(moments, (-1, 3, 3)), z=z)
    return estimate._replace(high=min(estimate.high, 1.0))


def covariance(moments: Floats, places: NDArray[np.int64] | None = None, size: int = 0) -> Floats:
    """Return the covariance (k, k) of k summed residuals, from moments (tables, 1 + k, 1 + k) of 1 and them.

    The schedule, not chance, decides how often each table plays, so differences between tables are no noise.
    They are taken out once every table has enough deals to show its own mean.

    With `places` (tables, k), each table has only those of `size` residuals, and the answer is (size, size).
    """
    deals, sums, products = moments[:, 0, 0], moments[:, 0, 1:], moments[:, 1:, 1:]

    def total(squares: Floats) -> Floats:
        if places is None:
            return np.asarray(squares.sum(axis=0))
        cells = places[:, :, None] * size + places[:, None]
        return np.bincount(cells.ravel(), squares.ravel(), size * size).reshape(size, size).astype(np.float64)

    if len(moments) == 1 or deals.min() < _DEALS_FOR_A_TABLE_OF_ITS_OWN:
        return total(products)
    within = products - sums[:, :, None] * sums[:, None] / deals[:, None, None]
    overall = sums.sum(axis=0) if places is None else np.bincount(places.ravel(), sums.ravel(), size)
    between: Floats = np.outer(overall, overall) / deals.sum()
    return total((deals / (deals - 1))[:, None, None] * within) + between
