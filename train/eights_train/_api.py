"""All that the commands need of the trainer. PyTorch is not imported until training starts."""

import os
from typing import Any, NamedTuple

from eights_agents import arena
from eights_env import Rules
from eights_env._rules import stored_fields
from eights_env._support import InputError, keyed_rng, quoted, seed_or_random, whole_number
from eights_train._checkpoint import Progress, Watcher
from eights_train._folder import Plan, RunFolder, hoarder_named
from eights_train._recipe import FOLDER, Recipe, parse_recipe, read_recipe

__all__ = [
    "Changes",
    "Plan",
    "Progress",
    "RunFolder",
    "measure_exploiter",
    "plan_exploiter",
    "plan_run",
    "run",
]

MAX_MINUTES = 1_000_000


class Changes(NamedTuple):
    """What a user asks for beside the recipe."""

    minutes: float | None = None
    seed: int | None = None
    start: str | None = None  # for the stages that have none
    rules: Rules | None = None  # in place of every stage's tables
    fields: dict[str, Any] | None = None  # to change in each table


def plan_run(recipe: str | None, changes: Changes, earlier: Plan | None = None) -> Plan:
    """Whatever is not asked for stays as in the `earlier` plan."""
    base = earlier.recipe if earlier and recipe is None else read_recipe(recipe or "quick")
    return _planned(base, changes, earlier or Plan(base))


def plan_exploiter(agent: str, changes: Changes, earlier: Plan | None = None, **settings: Any) -> Plan:
    """A best response to a frozen agent. Its win rate is a lower bound on how exploitable that agent is."""
    recipe = read_recipe(str(FOLDER / "_exploit.toml")).changed(
        opponents={agent: 1}, judges=[agent], **settings
    )
    if earlier is None:
        changes = changes._replace(seed=seed_or_random(changes.seed))
    minutes = (earlier and earlier.minutes) or 5.0
    return _planned(recipe, changes, Plan(earlier.recipe if earlier else recipe, minutes, cpu_time=True))


def _planned(recipe: Recipe, changes: Changes, defaults: Plan) -> Plan:
    minutes = defaults.minutes if changes.minutes is None else changes.minutes
    if minutes is not None and not 0 < minutes <= MAX_MINUTES:
        raise InputError(f"--minutes must be above 0 and at most {MAX_MINUTES:,}, not {quoted(minutes)}")
    whole, rules, fields = recipe.model_dump(), changes.rules, changes.fields or {}
    whole["seed"] = defaults.recipe.seed if changes.seed is None else changes.seed
    for stage in whole["stages"]:
        stage["start"] = stage["start"] or changes.start
        stage["tables"] = [stored_fields(rules)] if rules else [table | fields for table in stage["tables"]]
        if "target" in fields:
            stage["tables"] = [table | {"single_hand": False} for table in stage["tables"]]
    return Plan(parse_recipe(whole, "the recipe"), minutes, defaults.cpu_time)


def run(
    plan: Plan, folder: RunFolder, cores: int | None, device: str = "cpu", watch: Watcher | None = None
) -> None:
    """Replace the folder's run, or go on with it. Nothing there changes until the plan is known to be sound."""
    from eights_train._run import check_plan, train

    cores = min(os.cpu_count() or 1, 2) if cores is None else whole_number("--cores", cores, 1, 256)
    check_plan(plan, folder, device)
    if folder.overwrite:
        folder.clear(plan)
    elif folder.holds_a_run():
        folder.check_resumable(plan)
    train(plan, folder, cores, device, watch)


def measure_exploiter(plan: Plan, folder: RunFolder, games: int) -> arena.Result:
    """On deals that neither trained it nor picked its checkpoint."""
    (stage,) = plan.recipe.stages
    (rules,) = stage.table_mix()
    seed = int(keyed_rng(plan.recipe.seed, 2).integers(2**62))
    # By name, so that the arena treats a user's bot as `eights arena` does.
    victims = [hoarder_named(stage.judges[0]) or stage.judges[0] for _ in range(rules.players - 1)]
    return arena.run([folder.policy, *victims], rules, games, seed, allow_pickle=folder.allow_pickle)
