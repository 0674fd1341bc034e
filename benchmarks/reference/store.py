"""A section's results, saved after each job so that a run can stop at any time."""

import json
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from eights_env._support import write_file

FOLDER = Path(__file__).parent / "results"
# What is measured stands here, so that publishing needs neither PyTorch nor OpenSpiel's algorithms.
BOTS = ("uniform", "random", "easy", "watcher", "normal-1", "hard-1", "normal", "hard")
TASKS = ("no-reshuffle", "tiny", "small", "must-play", "action", "classic")  # on which they are scored
RANKED = (
    "random",
    "normal-1(skill=0.4)",
    "easy",
    "watcher",
    "normal-1(skill=0.8)",
    "normal-1",
    "hard",
)  # on `positions`
# The baselines: each method's usual first learning rate, the factors tried on it, and the CPU-seconds of a run.
RATES = {"PPO": 5e-3, "MMD": 5e-3, "DMC": 5e-3, "EightsPolicy": 2e-3, "MlpPolicy": 2e-3}
FACTORS = (0.3, 1, 3, 10)
BUDGETS = {"tiny": 24, "no-reshuffle": 120}
LONGER = (30, 120, 480)  # CPU-seconds, to show that the task has room
SEEDS = (0, 1, 2)
ITERATIONS = 10  # of CFR+

Found = dict[str, Any]
Jobs = Mapping[str, Callable[[], Found]]


def stored(section: str) -> dict[str, Found]:
    path = FOLDER / f"{section}.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def tuned_factor(task: str, method: str) -> float:
    tried = stored("tuning")
    return min(FACTORS, key=lambda factor: tried[f"{task}/{method}/{factor}"]["loss"])


def store(section: str, results: Mapping[str, Found]) -> None:
    lines = ",\n".join(f"{json.dumps(job)}: {json.dumps(found)}" for job, found in results.items())
    write_file(FOLDER / f"{section}.json", f"{{\n{lines}\n}}\n", overwrite=True)


def complete(section: str, jobs: Jobs) -> None:
    """Do the jobs that have no result yet."""
    results = stored(section)
    for name, job in jobs.items():
        if name not in results:
            began = time.process_time()
            results[name] = job() | {"cpu_seconds": round(time.process_time() - began, 1)}
            store(section, results)
            print(f"{section}/{name}: {results[name]['cpu_seconds']:.0f} CPU-seconds", flush=True)
