"""Simulations behind docs/statistics.md. Run `python -m benchmarks.arena_statistics`; it takes two minutes.

A pool of real deals stands for all deals. Runs are drawn from it and handed to the arena's own statistics,
so the truth is known: it is what the whole pool gives.
"""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eights_agents import arena
from eights_agents.arena._play.matches import BatchedMatches, tallied
from eights_agents.arena._play.roster import Roster, entrants_for
from eights_agents.arena._play.units import Unit
from eights_agents.arena._statistics.run import Run, Setup
from eights_agents.arena._statistics.schedule import Schedule, schedule_for
from eights_agents.arena._statistics.sequential import SequentialTest
from eights_agents.arena._statistics.tally import WHOLE_WIN, Columns, Tally
from eights_env import Rules

MEASURES = ("win rate", "points", "rating", "head to head", "seat")


@dataclass
class Pool:
    agents: tuple[str, ...]
    rules: Rules
    schedule: Schedule
    rows: NDArray[np.int64]  # (deals, columns); deal d was played at table d % tables

    @classmethod
    def played(cls, agents: str, rules: Rules, games: int) -> "Pool":
        names = tuple(agents.split())
        schedule = schedule_for(len(names), rules.players)
        unit = Unit(seed=1, first=0, deals=schedule.deals_for(games), batched=True, record=False)
        with Roster(entrants_for(names, None, False), rules, math.inf, False) as roster:
            matches = BatchedMatches(unit, roster)
            matches.play()
            return cls(names, rules, schedule, matches.rows())

    def figures(self, deals: NDArray[np.int64], weight: float = 1.0) -> NDArray[np.float64]:
        """(MEASURES, 3): the first agent's value, low and high, from these deals counted `weight` times."""
        tally = tallied(self.rows[deals], deals, self.schedule, Tally.empty(len(self.agents)))
        for moments in tally.moments.values():
            moments *= weight
        result = arena.Result(Run(Setup("", self.rules, 0, self.agents, len(deals)), tally))
        first = result.agents[0]
        wins = first.win_rate, *first.interval
        return np.array(
            [wins, first.points_per_hand, first.rating, result.head_to_head[0][1], result.seat_win_rates[0]]
        )

    def first_shares(self) -> NDArray[np.float64]:
        """(deals,) the first agent's share of the wins."""
        wins = self.rows[:, Columns(self.schedule.legs, self.schedule.seats)["wins"][0]]
        return wins / (WHOLE_WIN * self.schedule.legs)


def coverage(pool: Pool, games: int, runs: int) -> NDArray[np.float64]:
    """(MEASURES,) how often the interval from a run of `games` holds the truth."""
    rng, tables = np.random.default_rng(games), pool.schedule.tables
    truth = pool.figures(np.arange(len(pool.rows)), weight=100)[:, 0]
    places = np.arange(pool.schedule.deals_for(games)) % tables
    drawn = (rng.integers(len(pool.rows) // tables, size=len(places)) * tables + places for _ in range(runs))
    found = np.array([pool.figures(deals) for deals in drawn])
    return np.asarray(((found[..., 1] <= truth) & (truth <= found[..., 2])).mean(axis=0))


def coverage_of_whole_runs(games: int, runs: int) -> float:
    """With no pool, and so testing the seeds and seating too: an agent must win half against itself."""
    results = (arena.run(["easy", "easy"], Rules(target=None), games, seed) for seed in range(runs))
    return float(
        np.mean([low <= 0.5 <= high for low, high in (result.agents[0].interval for result in results)])
    )


def saving(pool: Pool) -> float:
    """How many games on separate deals give the precision of one game on duplicate deals."""
    shares = pool.first_shares()
    return float(shares.mean() * (1 - shares.mean()) / (pool.schedule.legs * shares.var()))


def verdicts(
    share: float, split: float, test: SequentialTest, look: int, runs: int
) -> tuple[Counter[str], float]:
    """The verdicts and the mean games, when A's true share is `share` and `split` of deals end one all."""
    rng = np.random.default_rng(round(1000 * share))
    chances = [1 - share - split / 2, split, share - split / 2]
    found, deals = Counter[str](), 0
    for _ in range(runs):
        counts, verdict = np.zeros(3, np.int64), "undecided"
        while verdict == "undecided":
            counts += rng.multinomial(look, chances)
            verdict = test.verdict({WHOLE_WIN * wins: int(count) for wins, count in enumerate(counts)})
        found[verdict] += 1
        deals += int(counts.sum())
    return found, 2 * deals / runs


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    one_hand = Rules(target=None)
    pools = {
        "`watcher easy`": Pool.played("watcher easy", Rules(), 20_000),
        "`uniform easy`": Pool.played("uniform easy", Rules(), 20_000),
        "`watcher easy`, one hand": Pool.played("watcher easy", one_hand, 40_000),
        "`easy random`, one hand": Pool.played("easy random", one_hand, 40_000),
        "`watcher easy easy easy`, 4 seats": Pool.played("watcher easy easy easy", Rules(players=4), 40_000),
        "`easy random`, 5 seats": Pool.played("easy random", Rules(players=5), 20_000),
        "`easy watcher random uniform`": Pool.played("easy watcher random uniform", Rules(), 24_000),
    }
    _row("agents", "games", *MEASURES)
    for name, pool in pools.items():
        for games in () if "one hand" in name else (20, 200, 2000):
            rounded = pool.schedule.deals_for(games) * pool.schedule.legs
            _row(name, f"{rounded:,}", *(f"{value:.1%}" for value in coverage(pool, games, 1000)))
    print(f"\nWhole runs of 400 single hands: {coverage_of_whole_runs(400, 500):.1%} of 500\n")

    _row("agents", "games", "first agent's win rate", "worth in games on separate deals", "games saved")
    for name, pool in pools.items():
        if pool.schedule.tables == 1:
            games, worth = len(pool.rows) * pool.schedule.legs, saving(pool)
            rate, low, high = pool.figures(np.arange(len(pool.rows)))[0]
            _row(
                name,
                f"{games:,}",
                f"{rate:.1%} ({low:.1%} to {high:.1%})",
                f"{worth:.2f}",
                f"{1 - 1 / worth:.0%}",
            )

    split = float(np.mean(pools["`watcher easy`"].first_shares() == 0.5))
    print(f"\nDeals that end one all: {split:.1%}\n")
    _row("A's true share", "A better", "B better", "within the margin", "mean games")
    for share in (0.5, 0.51, 0.52, 0.55, 0.6):
        found, games_played = verdicts(share, split, SequentialTest(0.02, 0.05), look=32, runs=1000)
        rates = (f"{found[verdict] / 1000:.1%}" for verdict in ("better", "worse", "within-margin"))
        _row(f"{share:.0%}", *rates, f"{games_played:,.0f}")


if __name__ == "__main__":
    main()
