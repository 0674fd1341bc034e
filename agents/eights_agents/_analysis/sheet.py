"""What a review found."""

from dataclasses import dataclass

from eights_agents._analysis.hoarding import Hoarding
from eights_agents._analysis.mistakes import Decision
from eights_env import Rules

MANY_MATCHES = 10  # from here on, intervals cover the luck of the deals too


@dataclass(frozen=True)
class Habit:
    """`cost` is the chance of winning that it loses, summed over a mean match, with its 95% `interval`."""

    name: str
    description: str
    cost: float
    interval: tuple[float, float]
    times: float  # in a mean match


@dataclass(frozen=True, repr=False)
class Sheet:
    player: str
    opponent: str | None  # None for a record
    rules: Rules  # of the first match
    seed: int
    matches: int
    won: int
    forfeits: int
    choices: int  # moves that had an alternative
    judged: int  # those that were played out
    hoarding: Hoarding | None  # if drawing on purpose paid, and so was not judged
    habits: tuple[Habit, ...]
    decisions: tuple[Decision, ...]
