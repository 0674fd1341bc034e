"""What is kept of the games played: sums, whose size does not grow with their number."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from eights_env._agent import CAUSES

Floats = NDArray[np.float64]

WHOLE_WIN = 840  # so that a share among up to eight winners is a whole number
DEALS, HANDS, BLOCKED, STALLED = range(4)
MOVES, NEEDLESS_DRAWS, ABANDONED_MOVES, FIRST_CAUSE = range(4)


class Columns:
    """Where each measure stands in a deal's row. The first four are DEALS (always 1) to STALLED."""

    def __init__(self, members: int, seats: int) -> None:
        self.wins = np.arange(members) + 4  # in parts of WHOLE_WIN
        self.points = self.wins + members
        self.seat_hands = self.points + members  # hands played, counted once for each seat held
        self.place_wins = np.arange(seats) + 4 + 3 * members  # by place, from the left of the first dealer
        self.size = 4 + 3 * members + seats


@dataclass(frozen=True)
class Forfeit:
    game: int  # counted from 0
    reason: str
    record: str  # a line of a record file


@dataclass(frozen=True)
class Tally:
    """Tallies of consecutive deals add up with `+`."""

    counts: NDArray[np.int64]  # (agents, FIRST_CAUSE + len(CAUSES))
    seconds: Floats  # (agents,) spent choosing moves; the one part that a seed does not fix
    # By table, (Columns.size, Columns.size): each deal's row times itself, summed. Row DEALS has the totals.
    moments: dict[int, Floats] = field(default_factory=dict)
    # With two agents: how many deals gave the first each amount of wins.
    shares: Counter[int] = field(default_factory=Counter)
    forfeits: dict[int, Forfeit] = field(default_factory=dict)  # each agent's first

    @classmethod
    def empty(cls, agents: int) -> Self:
        return cls(np.zeros((agents, FIRST_CAUSE + len(CAUSES)), np.int64), np.zeros(agents))

    def __add__(self, later: Self) -> Self:
        sums = {table: self.moments.get(table, 0) + moments for table, moments in later.moments.items()}
        return type(self)(
            self.counts + later.counts,
            self.seconds + later.seconds,
            self.moments | sums,
            self.shares + later.shares,
            later.forfeits | self.forfeits,
        )

    def total(self, column: int) -> int:
        return sum(int(moments[DEALS, column]) for moments in self.moments.values())

    def to_dict(self) -> dict[str, Any]:
        """All but `seconds`."""
        return {
            "counts": self.counts.tolist(),
            "moments": {
                str(table): " ".join(f"{value:.0f}" for value in moments[np.triu_indices(len(moments))])
                for table, moments in sorted(self.moments.items())
            },
            "shares": {str(wins): deals for wins, deals in sorted(self.shares.items())},
            "forfeits": {str(agent): vars(forfeit) for agent, forfeit in sorted(self.forfeits.items())},
        }
