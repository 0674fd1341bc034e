"""Measure `eights train` beside the previous release: time to a given strength, and more cores. Use an idle machine."""

import argparse
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from statistics import mean, median
from typing import Any

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from benchmarks import page, previous
from benchmarks.measuring import Effort, Table, figure, ratios, spread, verdict
from benchmarks.probes import ROOT
from eights_agents import arena
from eights_agents._policy import load_weights
from eights_env import Rules

# The defaults were tuned on the first two, and never on the last.
GAMES = {
    "no-reshuffle": {"preset": "classic", "empty_stock": "pass"},
    "classic": {"preset": "classic"},
    "draw-one": {"preset": "draw-one"},
}
SEEDS = 1, 2, 3
MINUTES, SPEED_UP = 5, 4
HANDS, DEALS = 1000, 77_240_113  # for each pair of bots; take new deals if their results ever shape a default
OUTSIDERS = "easy", "hard-1"  # which neither trainer's bots have met

_OVER_ONE_CORE = 1.7
_MEASURE = "games/stalled"  # any that both releases log in every round
_TRAIN = "-m", "eights_app", "train", "recipe.json", "--out"


def _self_play(game: str, steps: int = 10**9) -> dict[str, Any]:
    """Return a recipe that leaves every setting of the learning to the release that runs it."""
    return {
        "steps": steps,
        "tables": [GAMES[game] | {"single_hand": True}],
        "opponents": {"self": 1},
        "checks": 0,
    }


def _run(folder: Path, recipe: dict[str, Any], released: bool, *command: object) -> None:
    (folder / "recipe.json").write_text(json.dumps(recipe))
    variables = previous.environment() if released else previous.todays_environment()
    done = subprocess.run([*map(str, command)], cwd=folder, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"the run failed:\n{done.stderr}")


def _notes(run: Path) -> dict[str, Any]:
    file = run / "policy.safetensors"
    return load_weights(file).training if file.exists() else {}


def _trained(out: Path, game: str, seed: int, released: bool, *budget: object) -> Path:
    """Train by self-play on one core, unless the folder holds that run already."""
    if not _notes(out).get("finished"):
        print(f"Training {out}...", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            options = out.resolve(), "--seed", seed, "--cores", 1, "--overwrite", *budget
            _run(Path(folder), _self_play(game), released, sys.executable, *_TRAIN, *options)
    return out


def _pair_of_runs(baselines: Path, runs: Path, game: str, seed: int) -> tuple[Path, Path]:
    """Return the previous release's run, and today's on a fixed share of the processor time that it got."""
    old = _trained(baselines / f"{game}-{seed}", game, seed, True, "--minutes", MINUTES)
    minutes = _notes(old)["cpu_seconds"] / SPEED_UP / 60
    return old, _trained(runs / old.name, game, seed, False, "--minutes", minutes, "--cpu-time")


def _wins(bots: list[Path], rivals: list[Any], rules: Rules) -> tuple[list[float], float]:
    """Return each bot's win rate against all the rivals, and the share of all hands that stalled."""
    pairs = enumerate(product(bots, rivals))
    results = [arena.run(pair, rules, HANDS, DEALS + index) for index, pair in pairs]
    rates = [result.agents[0].win_rate for result in results]
    stalled = sum(each.stalled_hands for each in results) / sum(each.hands for each in results)
    return [mean(rates[start : start + len(rivals)]) for start in range(0, len(rates), len(rivals))], stalled


def strength(baselines: Path, runs: Path, jobs: int) -> Table:
    """Train each game and seed in both releases, and play each new bot against all the old ones of its game."""
    previous.environment()  # installed once, and not by each thread
    with ThreadPoolExecutor(jobs) as pool:
        started = {key: pool.submit(_pair_of_runs, baselines, runs, *key) for key in product(GAMES, SEEDS)}
    rows = []
    for game, table in GAMES.items():
        print(f"Playing {game}...", file=sys.stderr)
        old, new = both = [*map(list, zip(*(started[game, seed].result() for seed in SEEDS), strict=True))]
        rules = Rules.preset(
            table["preset"], target=None, **{k: v for k, v in table.items() if k != "preset"}
        )
        rates, stalled = _wins(new, old, rules)
        cells = [
            " / ".join(f"{mean(_notes(run)[key] for run in own) / unit:.0f}" for own in both)
            for key, unit in (("cpu_seconds", 1), ("steps", 1e6))
        ]
        cells += [
            f"**{mean(rates):.1%}** ({', '.join(f'{100 * rate:.1f}' for rate in rates)})",
            f"{stalled:.0%}",
        ]
        for outsider in OUTSIDERS:
            found = [_wins(own, [outsider], rules) for own in both]
            cells.append(
                " / ".join(f"{mean(wins):.0%}" + f" ({lost:.0%})" * (lost >= 0.005) for wins, lost in found)
            )
        rows.append((f"`{game}`", *cells, "50%", verdict(mean(rates) >= 0.5)))
    header = "Rules", "CPU-s", "Million decisions", "New bots win (by seed)", "Stalled"
    return Table((*header, *(f"Against `{each}`" for each in OUTSIDERS), "Target", "Met"), rows)


def _rate(steps: int, seed: int, released: bool, cores: int = 1, nodes: bool = False) -> float:
    """Return a run's decisions a second by the wall clock, but for its first quarter, which may have to compile."""
    with tempfile.TemporaryDirectory() as name:
        folder, recipe = Path(name), _self_play("no-reshuffle", steps) | {"seed": seed}
        if nodes:
            _run(folder, recipe, False, ROOT / "tests/train/two_nodes", sys.executable, *_TRAIN, "run")
        else:
            _run(folder, recipe, released, sys.executable, *_TRAIN, "run", "--cores", cores)
        events = EventAccumulator(f"{folder}/run/tensorboard/main").Reload().Scalars(_MEASURE)
    first, last = events[len(events) // 4], events[-1]
    return float((last.step - first.step) / (last.wall_time - first.wall_time))


def scaling(steps: int, repeats: int, cores: int, nodes: bool = False) -> Table:
    """Runs are interleaved, and a ratio is of neighbouring runs."""
    setups = [(True, 1), (True, cores), (False, 1), (False, cores), *[(False, 1, True)] * nodes]
    measured = [[_rate(steps, seed, *setup) for setup in setups] for seed in range(repeats)]
    old, old_shared, one, *shared = zip(*measured, strict=True)
    compared = [(f"{previous.NAME}, `--cores {cores}`", old, old_shared)]
    compared += [
        (label, one, rates) for label, rates in zip([f"`--cores {cores}`", "Two nodes"], shared, strict=False)
    ]
    rows = []
    for label, alone, together in compared:
        gains = ratios(together, alone)
        cells = figure(median(alone)), figure(median(together)), spread(gains, "x")
        rows.append((label, *cells, f"{_OVER_ONE_CORE}x", verdict(median(gains) >= _OVER_ONE_CORE)))
    return Table(("Run", "One core", "Shared", "Over one core", "Target", "Met"), rows)


def training(effort: Effort) -> Table:
    return scaling(4 * effort.training_steps, effort.long_repeats, cores=2)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.training", description=__doc__)
    parser.add_argument("--only", choices=["strength", "scaling"], help="both by default")
    parser.add_argument(
        "--baselines", type=Path, help="a folder in which to keep and reuse the old release's runs"
    )
    parser.add_argument("--runs", type=Path, help="the same for today's runs; empty it when the code changes")
    parser.add_argument(
        "--jobs", type=int, default=2, help="runs at a time, for strength; at most one for each core"
    )
    parser.add_argument("--steps", type=int, default=1_000_000, help="decisions in each run, for scaling")
    parser.add_argument("--repeats", type=int, default=3, help="for scaling")
    parser.add_argument("--cores", type=int, default=2, help="to compare with one")
    parser.add_argument(
        "--nodes", action="store_true", help="also run torchrun in two network namespaces (Linux)"
    )
    parser.add_argument("--publish", action="store_true", help="rewrite the figures in docs/training.md")
    given = parser.parse_args()
    if given.steps < 400_000 or min(given.repeats, given.jobs) < 1 or given.cores < 2:
        parser.error("give at least 400000 steps, 1 repeat, 1 job and 2 cores")
    tables = {}
    if given.only != "scaling":
        with tempfile.TemporaryDirectory() as scratch:
            folders = given.baselines or Path(scratch, "old"), given.runs or Path(scratch, "new")
            tables["strength"] = strength(*folders, given.jobs)
    if given.only != "strength":
        tables["training"] = scaling(given.steps, given.repeats, given.cores, given.nodes)
    print(page.machine(), *(table.markdown() for table in tables.values()), sep="\n\n")
    if given.publish:
        page.publish(tables, ROOT / "docs" / "training.md")


if __name__ == "__main__":
    main()
