"""A test of A's share of the wins that may be looked at after every deal.

To test "the share is at most m", bet a fixed fraction of a fortune on each deal's share beating m. If the
claim is true the bets are at best fair, and by Ville's inequality the fortune ever grows k-fold with a chance
of at most 1/k. The fortune is divided among bets of many sizes, so that one of them suits the true gap.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from eights_agents.arena._statistics.tally import WHOLE_WIN

Verdict = Literal["better", "worse", "within-margin", "undecided"]

_FRACTIONS = 0.9 / 2.0 ** np.arange(10)
_MOST = 2 * WHOLE_WIN  # a deal between two agents has two legs


@dataclass(frozen=True)
class SequentialTest:
    """A confidence sequence. Its methods take the number of deals by A's wins in them, times WHOLE_WIN."""

    margin: float
    error: float  # the most that the chance of any wrong verdict can be

    def verdict(self, shares: Mapping[int, int]) -> Verdict:
        mirrored = _mirrored(shares)
        # First, since a gap that is both certain and within the margin is one that the user calls no gap.
        if self._exceeds(shares, 0.5 - self.margin) and self._exceeds(mirrored, 0.5 - self.margin):
            return "within-margin"
        if self._exceeds(shares, 0.5):
            return "better"
        return "worse" if self._exceeds(mirrored, 0.5) else "undecided"

    def interval(self, shares: Mapping[int, int]) -> tuple[float, float]:
        """Return the range of shares that no bet has ruled out."""
        return self._lowest(shares), 1 - self._lowest(_mirrored(shares))

    def _lowest(self, shares: Mapping[int, int]) -> float:
        ruled_out, possible = 0.0, 1.0
        for _ in range(40):
            middle = (ruled_out + possible) / 2
            ruled_out, possible = (middle, possible) if self._exceeds(shares, middle) else (ruled_out, middle)
        return ruled_out

    def _exceeds(self, shares: Mapping[int, int], claim: float) -> bool:
        values, deals = np.array(sorted(shares.items()), np.float64).reshape(-1, 2).T
        log_fortunes = np.log1p(_FRACTIONS[:, None] * (values / _MOST / claim - 1)) @ deals
        return bool(np.logaddexp.reduce(log_fortunes) >= math.log(len(_FRACTIONS) * 2 / self.error))


def _mirrored(shares: Mapping[int, int]) -> dict[int, int]:
    return {_MOST - wins: deals for wins, deals in shares.items()}
