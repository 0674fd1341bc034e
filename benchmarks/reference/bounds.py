"""Trained lower bounds on exploitability: beside the exact figure in the small games, and for the best bots."""

from functools import partial
from typing import Any

from benchmarks.reference.methods import RULES, trained
from benchmarks.reference.store import BUDGETS, LONGER, RATES, SEEDS, Found, Jobs, stored, tuned_factor
from eights_agents import exact
from eights_train import exploit

_TASK = "no-reshuffle"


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


def _score(section: str, job: str) -> float:
    return float(stored(section)[job]["scores"][0]["value"])


def _of_the_best_seed(section: str, job: str, method: str, seconds: int, factor: float) -> Found:
    """Attack the best seed from the second best, since a copy seldom finds a hole."""
    seeds = sorted(SEEDS, key=lambda seed: -_score(section, f"{job}/{seed}"))
    best, second = (trained(method, _TASK, seconds, seed, factor)[-1].agent for seed in seeds[:2])
    found = _bound(best, rules=RULES[_TASK], start=second, minutes=2, games=20_000)
    return found | {"agent": f"{method} after {seconds} s"}


def _of_the_best_baseline() -> Found:
    best = max(
        RATES, key=lambda method: sum(_score("baselines", f"{_TASK}/{method}/{seed}") for seed in SEEDS)
    )
    return _of_the_best_seed("baselines", f"{_TASK}/{best}", best, BUDGETS[_TASK], tuned_factor(_TASK, best))


def jobs() -> Jobs:
    small = {f"{rules}/uniform": partial(_beside_the_truth, rules) for rules in ("tiny", "small")}
    longest = partial(_of_the_best_seed, "budgets", str(LONGER[-1]), "PPO", LONGER[-1], 1)
    return small | {f"{_TASK}/baseline": _of_the_best_baseline, f"{_TASK}/longest": longest}
