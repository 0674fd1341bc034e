"""Trained lower bounds on exploitability: beside the exact figure in the small games, and for the best baseline."""

from functools import partial
from typing import Any

from benchmarks.reference.methods import RULES, trained
from benchmarks.reference.store import LONGER, SEEDS, Found, Jobs, stored
from eights_agents import exact
from eights_train import exploit


def _bound(agent: str, **options: Any) -> Found:
    found = exploit(agent, seed=0, cores=1, **options)
    return {
        # A win is +1, a loss -1, and a shared win is half of each.
        "bound": [2 * rate - 1 for rate in (found.win_rate, *found.interval)],
        "games": found.result.games,
        "training_seconds": found.cpu_seconds,
        "stalled": found.result.stalled_hands / found.result.hands,
    }


def _beside_the_truth(rules: str) -> Found:
    found = _bound("uniform", rules=rules, start="scratch", minutes=0.25, games=200_000)
    return found | {"exploitability": exact.exploitability("uniform", rules).exploitability}


def _of_the_best() -> Found:
    """Attack the best seed of the longest run from the second best, since a copy seldom finds a hole."""
    results, seconds = stored("budgets"), LONGER[-1]
    seeds = sorted(SEEDS, key=lambda seed: -results[f"{seconds}/{seed}"]["scores"][0]["value"])
    best, second = (str(trained("PPO", "no-reshuffle", seconds, seed)[-1].agent) for seed in seeds[:2])
    return _bound(best, rules=RULES["no-reshuffle"], start=second, minutes=2, games=20_000)


def jobs() -> Jobs:
    small = {f"{rules}/uniform": partial(_beside_the_truth, rules) for rules in ("tiny", "small")}
    return small | {"no-reshuffle/PPO": _of_the_best}
