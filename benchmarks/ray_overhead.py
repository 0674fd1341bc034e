"""What Ray costs the arena: `make bench-ray`. With --publish, the figures go into docs/cluster.md."""

import argparse
import pickle
import statistics
import time
from pathlib import Path
from typing import Any, NamedTuple

import ray

from benchmarks.measuring import Table, checks
from benchmarks.page import machine, publish
from eights_agents import arena
from eights_agents.arena._play.matches import play_unit
from eights_agents.arena._play.roster import Roster, entrants_for
from eights_agents.arena._play.units import Unit, unit_sizes
from eights_env import Rules

PAGE = Path(__file__).parent.parent / "docs" / "cluster.md"
TIMED = ("easy", "random")  # the shortest units, on which overhead weighs most
PAIRS = (TIMED, ("hard-1", "normal"), ("search", "easy"))
MACHINES, CORES = 100, 16
WARM_SHARE = 0.1  # of a run, left out as start-up


class Cost(NamedTuple):
    games: int
    seconds: float
    result_bytes: int


class Run(NamedTuple):
    games_per_second: float
    driver_seconds: float  # of this process's CPU, for one unit
    result: dict[str, Any]


def unit_cost(agents: tuple[str, str]) -> Cost:
    """Of a long run's unit, in this process."""
    with Roster(entrants_for(agents, None, False), Rules(), 10.0, False) as roster:
        batched = roster.load_all()
        deals = unit_sizes(roster, batched, 10**9).most
        play_unit(Unit(0, 0, 1, batched, False), roster)
        times: list[float] = []
        while sum(times) < 2:
            started = time.process_time()
            played = play_unit(Unit(1, len(times) * deals, deals, batched, False), roster)
            times.append(time.process_time() - started)
    return Cost(2 * deals, statistics.median(times), len(pickle.dumps(played)))


def timed_run(games: int, **where: Any) -> Run:
    marks: list[tuple[int, float, float]] = []

    def mark(played: int, most: int) -> None:
        marks.append((played, time.perf_counter(), time.process_time()))

    result = arena.run(TIMED, games=games, seed=1, progress=mark, **where).to_dict()
    del result["timing"]
    warm = marks[max(2, int(len(marks) * WARM_SHARE)) :]
    played, seconds, spent = (last - first for first, last in zip(warm[0], warm[-1], strict=True))
    return Run(played / seconds, spent / (len(warm) - 1), result)


def estimate(agents: tuple[str, str], cost: Cost, overhead: float, driver_seconds: float) -> tuple[str, ...]:
    by_cores, by_driver = MACHINES * CORES / (cost.seconds + overhead), 1 / driver_seconds
    units = min(by_cores, by_driver)
    return (
        " against ".join(f"`{agent}`" for agent in agents),
        *(f"{float(f'{rate:.2g}'):,.0f}" for rate in (units * cost.games, units * cost.result_bytes / 1000)),
        "the cores" if by_cores < by_driver else "the driver",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--seconds", type=float, default=120, help="how long each of the two runs should take"
    )
    parser.add_argument("--publish", action="store_true", help=f"put the figures into {PAGE.name}")
    asked = parser.parse_args()

    costs = {agents: unit_cost(agents) for agents in PAIRS}
    games = costs[TIMED].games * max(16, round(2 * asked.seconds / costs[TIMED].seconds))
    here = timed_run(games, workers=2)
    with arena.ray_connection(num_cpus=2):
        there = timed_run(games, ray="auto")

    slower = here.games_per_second / there.games_per_second - 1
    overhead = max(slower, 0) * costs[TIMED].seconds
    same = here.result == there.result
    tables = {
        "overhead": checks(
            (
                f"Time on Ray {ray.__version__} over `--workers 2`, for {games:,} games",
                f"{slower:+.1%} ({games / there.games_per_second:.0f} s against "
                f"{games / here.games_per_second:.0f} s); "
                f"the driver spends {there.driver_seconds * 1000:.1f} ms a unit",
                "at most +25%",
                slower <= 0.25,
            ),
            ("The two results", "identical" if same else "different", "identical", same),
        ),
        "units": Table(
            ("Agents", "Games in a unit", "CPU seconds", "Result, bytes"),
            [
                (f"`{a}` against `{b}`", f"{cost.games:,}", f"{cost.seconds:.2f}", f"{cost.result_bytes:,}")
                for (a, b), cost in costs.items()
            ],
        ),
        "estimate": Table(
            ("Agents", "Estimated games a second", "Estimated results, kB a second", "Limited by"),
            [estimate(agents, cost, overhead, there.driver_seconds) for agents, cost in costs.items()],
        ),
    }
    print(machine(), *(table.markdown() for table in tables.values()), sep="\n\n")
    if asked.publish:
        publish(tables, PAGE)


if __name__ == "__main__":
    main()
