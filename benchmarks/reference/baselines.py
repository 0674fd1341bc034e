"""Three seeds of each method on each task, at the learning rate that `tuning` found."""

from dataclasses import asdict
from functools import partial

from benchmarks.reference.methods import trained
from benchmarks.reference.store import BUDGETS, RATES, SEEDS, Found, Jobs, tuned_factor
from eights_agents import benchmark
from eights_agents.benchmark._curves import Checkpoint


def scored(checkpoints: list[Checkpoint], task: str) -> Found:
    """Return the curve as (steps, CPU-seconds, score), and the last checkpoint's rows."""
    results = [benchmark.run({"bot": each.agent}, task) for each in checkpoints]
    curve = [
        (each.steps, round(each.cpu_seconds, 1), result.score("bot", task).value)
        for each, result in zip(checkpoints, results, strict=True)
    ]
    return {"curve": curve, "scores": [asdict(score) for score in results[-1].summary]}


def _baseline(task: str, method: str, seed: int) -> Found:
    return scored(trained(method, task, BUDGETS[task], seed, tuned_factor(task, method)), task)


def jobs() -> Jobs:
    return {
        f"{task}/{method}/{seed}": partial(_baseline, task, method, seed)
        for task in BUDGETS
        for method in RATES
        for seed in SEEDS
    }
