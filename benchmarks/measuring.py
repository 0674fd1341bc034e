"""Timing, and the form of a result."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

# Plays a little further, and returns how many decisions that took.
Workload = Callable[[], int]
_Key = TypeVar("_Key")


class Effort(NamedTuple):
    repeats: int
    seconds: float  # for one repeat of one workload
    largest: int  # batch
    endurance: int  # steps over which memory must stay flat


FULL = Effort(repeats=7, seconds=0.3, largest=2**20, endurance=100_000_000)
QUICK = Effort(repeats=3, seconds=0.05, largest=2**16, endurance=2_000_000)


@dataclass
class Table:
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    plot: Mapping[str, Mapping[int, float]] | None = None  # rates by line and batch size

    def markdown(self) -> str:
        lines = [self.header, ("---",) * len(self.header), *self.rows]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def checks(*rows: tuple[str, str, str, bool]) -> Table:
    """Rows of what was checked, the result, the target, and whether it was met."""
    return Table(("Check", "Measured", "Target", "Met"), [(*row[:3], verdict(row[3])) for row in rows])


def verdict(met: bool) -> str:
    return "yes" if met else "NO"


def per_second(rate: float) -> str:
    return f"{float(f'{rate:.3g}'):,.0f}"


def samples(
    workloads: Mapping[_Key, Workload], effort: Effort, clock: Callable[[], float] = time.process_time
) -> dict[_Key, list[float]]:
    """Decisions a second in each repeat. Repeats are interleaved, so that a slow spell hits all alike."""
    found: dict[_Key, list[float]] = {name: [] for name in workloads}
    for work in workloads.values():
        work()  # compiles, or loads what was compiled
    for _ in range(effort.repeats):
        for name, work in workloads.items():
            decisions, start = 0, clock()
            while (elapsed := clock() - start) < effort.seconds:
                decisions += work()
            found[name].append(decisions / elapsed)
    return found


def medians(
    workloads: Mapping[_Key, Workload], effort: Effort, clock: Callable[[], float] = time.process_time
) -> dict[_Key, float]:
    return {name: statistics.median(rates) for name, rates in samples(workloads, effort, clock).items()}
