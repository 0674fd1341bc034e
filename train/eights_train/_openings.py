"""Scripted openings: while the first stock lasts, a seat draws up to a given depth and no further.

Left alone, self-play settles on one way to share out the stock, and learns nothing of the hands that others reach.
"""

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots import Bytes, prune_masks
from eights_env._engine.api import AT
from eights_env.cards import DRAW

UNSCRIPTED = -1
_DEEPEST = 36  # cards


def pick_depths(count: int, share: float, rng: np.random.Generator) -> NDArray[np.int64]:
    """Return (count,) a depth for this share of the matches, and UNSCRIPTED for the rest."""
    if not share:
        return np.full(count, UNSCRIPTED)
    return np.where(rng.random(count) < share, rng.integers(_DEEPEST + 1, size=count), UNSCRIPTED)


def follow_scripts(observations: Bytes, masks: Bytes, depths: NDArray[np.int64]) -> None:
    """Narrow `masks` (n, 59), in place, to what each script allows."""
    opening = (observations[:, AT.stock_size] > 0) & (observations[:, AT.reshuffles] == 0)
    rows = np.flatnonzero(opening & (depths != UNSCRIPTED))
    draws = (observations[rows, AT.hand_sizes] < depths[rows]) & (masks[rows, DRAW] != 0)
    masks[rows] = prune_masks(masks[rows], only_when_stuck=True)
    masks[rows[draws]] = 0
    masks[rows[draws], DRAW] = 1
