"""`train`: a bot from a recipe. PyTorch is not imported until the plan is known to be sound."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import loky

from eights_agents._policy import load_weights
from eights_env import Rules
from eights_env._rules import as_rules
from eights_env._support import whole_number
from eights_train._checkpoint import Watcher
from eights_train._folder import Plan, RunFolder
from eights_train._logs import Logs
from eights_train._planning import Request, planned
from eights_train._recipe import Recipe, read_recipe
from eights_train._workers import started_workers

MAX_CORES = 256


@dataclass(frozen=True)
class TrainingRun:
    """A finished run. It stands for its bot's file, so `load` and the arena take it as an agent."""

    policy: Path
    seed: int
    steps: int  # decisions learned from, in all stages
    cpu_seconds: float

    def __fspath__(self) -> str:
        return str(self.policy)

    def log(self) -> dict[str, dict[str, list[tuple[int, float]]]]:
        """By stage and measure, the (steps, value) pairs in `log.csv`."""
        return Logs(self.policy.parent).curves()


def train(
    recipe: str | os.PathLike[str] | None = None,
    *,
    out: str | os.PathLike[str],
    minutes: float | None = None,
    rules: Rules | str | None = None,
    changes: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    start: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    cores: int | None = None,
    device: str = "cpu",
    resume: bool = False,
    overwrite: bool = False,
    allow_pickle: bool = False,
    progress: Watcher | None = None,
) -> TrainingRun:
    """Train a bot in the folder `out`, as `eights train` does. docs/training.md describes the options.

    `recipe` is `quick`, `normal`, `hard` or a TOML file; by default `quick`, or that of the run being resumed.
    `rules` replaces its tables, `changes` sets rule fields in each table, and `settings` sets stage settings in
    each stage. `progress` is called with an `Update` after each round. Ctrl-C saves before it raises.
    """
    request = Request(minutes, seed, start, None if rules is None else as_rules(rules), changes, settings)
    folder = RunFolder(out, allow_pickle, resume, overwrite)
    with folder.locked():
        earlier = folder.earlier_plan()
        base = _recipe_for(recipe, folder, earlier)
        return carry_out(planned(base, request, folder, earlier), folder, cores, device, progress)


def _recipe_for(asked: str | os.PathLike[str] | None, folder: RunFolder, earlier: Plan | None) -> Recipe:
    """A run goes on with its own recipe if none is named, or if its name has since gone to another recipe."""
    name = os.fspath(asked or "quick")
    if earlier is not None and asked is None:
        return earlier.recipe
    recipe = read_recipe(folder.renamed.get(name.strip().lower(), name))
    if (
        earlier is not None
        and name.strip().lower() in folder.renamed
        and recipe.shipped == earlier.recipe.shipped
    ):
        return earlier.recipe
    return recipe


def carry_out(
    plan: Plan, folder: RunFolder, cores: int | None, device: str, progress: Watcher | None
) -> TrainingRun:
    """Replace the run in a locked folder, or go on with it. Nothing there changes until all is known to be sound."""
    cores = min(loky.cpu_count(), 2) if cores is None else whole_number("--cores", cores, 1, MAX_CORES)
    if folder.resume:
        folder.check_resumable(plan)
    to_do = [
        stage
        for stage in plan.recipe.stages
        if folder.overwrite or not folder.stage_file(stage.name).exists()
    ]
    with started_workers(max((stage.processes(cores) for stage in to_do), default=1) - 1) as workers:
        from eights_train._run import run_stages, usable_device

        device = usable_device(device)
        if folder.overwrite:
            folder.clear(plan)
        run_stages(plan, folder, workers, device, progress)
    made = load_weights(folder.policy).training
    return TrainingRun(folder.policy, made["seed"], made["steps"], made["cpu_seconds"])
