"""Measure `eights train` on one core and on several, beside release 1.0. Use an idle machine."""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from benchmarks import page, release_1
from benchmarks.measuring import Effort, Table, figure, spread, verdict
from benchmarks.probes import ROOT

# Spelt out, so that both releases do the same work whatever their defaults are.
_COMMON = {
    "widths": [192, 128, 64, 64],
    "tables": [{"preset": "classic", "single_hand": True}],
    "epochs": 1,
    "checks": 0,
}
RECIPES: dict[str, dict[str, Any]] = {
    "`quick`": {"games": 1024, "rollout": 24_576, "minibatch": 1024, "opponents": {"easy": 3, "random": 1}},
    "2,048 games": {"games": 2048, "rollout": 49_152, "minibatch": 2048, "opponents": {"easy": 1}},
}
_OVER_RELEASE_1, _OVER_ONE_CORE = 1.5, 1.6
_MEASURE = "games/stalled"  # any that both releases log in every round


class Rates(NamedTuple):
    """Decisions learned from in a second, of each clock."""

    cpu: float
    wall: float


def rates(settings: dict[str, Any], cores: int, released: bool) -> Rates:
    """Of one run, from its logs. The first quarter is left out, as it may have had to compile."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "recipe.json").write_text(json.dumps(_COMMON | settings))
        train = "train", "recipe.json", "--out", "run", "--cores", str(cores), "--device", "cpu"
        done = subprocess.run(
            [sys.executable, "-m", "eights_app", *train],
            cwd=folder,
            env=release_1.environment() if released else release_1.todays_environment(),
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"the run failed:\n{done.stderr}")
        with Path(folder, "run/log.csv").open() as file:
            cpu = {int(row["steps"]): float(row["cpu_seconds"]) for row in csv.DictReader(file)}
        events = EventAccumulator(f"{folder}/run/tensorboard/main").Reload().Scalars(_MEASURE)
    first, last = events[len(events) // 4], events[-1]
    steps = last.step - first.step
    return Rates(steps / (cpu[last.step] - cpu[first.step]), steps / (last.wall_time - first.wall_time))


def measure(steps: int, repeats: int, cores: int) -> Table:
    """Runs are interleaved, and a ratio is of neighbouring runs."""
    found: dict[str, list[list[Rates]]] = defaultdict(list)
    for seed in range(repeats):
        for name, recipe in RECIPES.items():
            print(f"Measuring {name}, {seed + 1} of {repeats}...", file=sys.stderr)
            settings = recipe | {"steps": steps, "seed": seed}
            found[name].append([rates(settings, *run) for run in ((1, True), (1, False), (cores, False))])

    rows = []
    for name, runs in found.items():
        gains = [one.cpu / old.cpu for old, one, _ in runs]
        scalings = [many.wall / one.wall for _, one, many in runs]
        old_rate, one_rate, many_rate = (
            figure(median(run.wall for run in column)) for column in zip(*runs, strict=True)
        )
        measured = old_rate, one_rate, spread(gains, "x"), many_rate, spread(scalings, "x")
        met = verdict(median(gains) >= _OVER_RELEASE_1), verdict(median(scalings) >= _OVER_ONE_CORE)
        rows.append((name, *measured, f"{_OVER_RELEASE_1}x, {_OVER_ONE_CORE}x", ", ".join(met)))
    header = "Recipe", "Release 1.0, one core", "One core", "Over 1.0", f"{cores} cores", "Over one core"
    return Table((*header, "Target", "Met"), list(rows))


def training(effort: Effort) -> Table:
    return measure(effort.training_steps, effort.long_repeats, cores=2)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.training", description=__doc__)
    parser.add_argument("--steps", type=int, default=2_000_000, help="decisions in each run")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cores", type=int, default=2, help="to compare with one")
    parser.add_argument("--publish", action="store_true", help="rewrite the figures in docs/training.md")
    given = parser.parse_args()
    if given.steps < 200_000 or given.repeats < 1 or given.cores < 2:
        parser.error("give at least 200000 steps, 1 repeat and 2 cores")
    table = measure(given.steps, given.repeats, given.cores)
    print(page.machine(), table.markdown(), sep="\n\n")
    if given.publish:
        page.publish({"training": table}, ROOT / "docs" / "training.md")


if __name__ == "__main__":
    main()
