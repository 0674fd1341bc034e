"""Timing, and the form of a result."""

import statistics
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, TypeVar

# Plays a little further, and returns how many decisions that took.
Workload = Callable[[], int]
_Key = TypeVar("_Key")


class Effort(NamedTuple):
    repeats: int
    seconds: float  # for one repeat of one workload
    largest: int  # batch
    endurance: int  # steps over which memory must stay flat
    long_repeats: int  # of what takes seconds each time
    training_steps: int


FULL = Effort(
    repeats=7, seconds=0.15, largest=2**20, endurance=100_000_000, long_repeats=3, training_steps=250_000
)
QUICK = Effort(
    repeats=3, seconds=0.05, largest=2**16, endurance=2_000_000, long_repeats=1, training_steps=100_000
)
TARGET_COLUMNS = "Target", "Met"  # printed, but left out of the manual


@dataclass
class Table:
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    plot: Mapping[str, Mapping[int, float]] | None = None  # rates by line and batch size

    def markdown(self, without: Collection[str] = ()) -> str:
        shown = [name not in without for name in self.header]
        lines = [self.header, ("---",) * len(self.header), *self.rows]
        return "\n".join(f"| {' | '.join(compress(line, shown))} |" for line in lines)


def checks(*rows: tuple[str, str, str, bool]) -> Table:
    """Rows of what was checked, the result, the target, and whether it was met."""
    return Table(("Check", "Measured", "Target", "Met"), [(*row[:3], verdict(row[3])) for row in rows])


def verdict(met: bool) -> str:
    return "yes" if met else "NO"


def figure(value: float) -> str:
    """To two significant digits, which is all that timings bear."""
    rounded = float(f"{value:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:#.2g}"


def spread(values: Sequence[float], unit: str = "") -> str:
    """The median and, in brackets, the range: of the middle half, if there are more than five."""
    low, _, high = statistics.quantiles(values) if len(values) > 5 else (min(values), 0, max(values))
    return f"{figure(statistics.median(values))}{unit} ({figure(low)}-{figure(high)})"


def ratios(ours: Sequence[float], theirs: Sequence[float]) -> list[float]:
    """Of neighbouring repeats, which met the machine in the same state."""
    return [one / other for one, other in zip(ours, theirs, strict=True)]


def rate(work: Workload, seconds: float, clock: Callable[[], float] = time.process_time) -> float:
    decisions, start = 0, clock()
    while (elapsed := clock() - start) < seconds:
        decisions += work()
    return decisions / elapsed


def samples(
    workloads: Mapping[_Key, Workload], effort: Effort, clock: Callable[[], float] = time.process_time
) -> dict[_Key, list[float]]:
    """Decisions a second in each repeat. Repeats are interleaved, so that a slow spell hits all alike."""
    found: dict[_Key, list[float]] = {name: [] for name in workloads}
    for work in workloads.values():
        work()  # compiles, or loads what was compiled
    for _ in range(effort.repeats):
        for name, work in workloads.items():
            found[name].append(rate(work, effort.seconds, clock))
    return found
