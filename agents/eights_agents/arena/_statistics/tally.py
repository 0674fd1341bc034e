"""What is kept of the games played: sums, whose size does not grow with their number."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from eights_agents._llm import Usage
from eights_env._agent import CAUSES

Floats = NDArray[np.float64]

WHOLE_WIN = 840  # so that a share among up to eight winners is a whole number

BLOCKS = 50  # groups of deals, by which two runs on the same deals can be paired

FORFEITS = "forfeits."
# Files hold these by name. The last counts the forfeits that came after the arena had given up on the agent.
COUNTS = ("moves", "needless_draws", "abandoned_moves", *(FORFEITS + cause for cause in CAUSES), "unasked")

DEALS = 0  # the first column, which is 1 in every deal's row


class Columns(dict[str, NDArray[np.int64]]):
    """Where each measure stands in a deal's row: `at["wins"]` has a column for each member of the table."""

    def __init__(self, members: int, seats: int) -> None:
        self.names: list[str] = []
        widths = dict.fromkeys(("deals", "hands", "blocked_hands", "stalled_hands"), 1)
        # `seat_hands` counts a hand once for each seat held. Places go from the left of the first dealer.
        widths |= dict.fromkeys(("wins", "points", "seat_hands"), members) | {"place_wins": seats}
        for measure, width in widths.items():
            self[measure] = len(self.names) + np.arange(width)
            self.names += [f"{measure}.{index}" for index in range(width)]


@dataclass(frozen=True)
class Forfeit:
    game: int  # counted from 0
    reason: str
    record: str  # a line of a record file


@dataclass(frozen=True)
class Tally:
    """The sums of some deals. Tallies of consecutive deals add up with `+`."""

    counts: dict[str, NDArray[np.int64]]  # (agents,) for each of COUNTS
    seconds: Floats  # (agents,) spent choosing moves; the one part that a seed does not fix
    # By table, (columns, columns): each deal's row times itself, summed. Row DEALS has the totals.
    moments: dict[int, Floats] = field(default_factory=dict)
    # With two agents: how many deals gave the first each amount of wins.
    shares: Counter[int] = field(default_factory=Counter)
    forfeits: dict[int, Forfeit] = field(default_factory=dict)  # each agent's first
    unknown: frozenset[str] = frozenset()  # what was not kept for every deal, since release 1.0 played some
    hand_lengths: Counter[int] = field(default_factory=Counter)  # how many hands took each number of moves
    largest_hands: Counter[int] = field(default_factory=Counter)  # by agent, the most cards that it held
    blocks: Counter[int] = field(default_factory=Counter)  # the first member's wins, by deal modulo BLOCKS
    usage: dict[int, Usage] = field(default_factory=dict)  # of each language model

    @classmethod
    def empty(cls, agents: int) -> Self:
        return cls({name: np.zeros(agents, np.int64) for name in COUNTS}, np.zeros(agents))

    def __add__(self, later: Self) -> Self:
        sums = {table: self.moments.get(table, 0) + moments for table, moments in later.moments.items()}
        return type(self)(
            {name: counts + later.counts[name] for name, counts in self.counts.items()},
            self.seconds + later.seconds,
            self.moments | sums,
            self.shares + later.shares,
            later.forfeits | self.forfeits,
            self.unknown,
            self.hand_lengths + later.hand_lengths,
            self.largest_hands | later.largest_hands,
            self.blocks + later.blocks,
            self.usage | {agent: usage + self.usage.get(agent) for agent, usage in later.usage.items()},
        )

    @property
    def forfeited(self) -> NDArray[np.int64]:
        """The games that each agent forfeited for any cause, as int64 (agents,)."""
        return np.asarray(sum(self.counts[FORFEITS + cause] for cause in CAUSES))

    @property
    def deals(self) -> int:
        return sum(int(moments[DEALS, DEALS]) for moments in self.moments.values())
