"""A recipe, with what the command line changes in it."""

from typing import Any

from eights_env import Rules
from eights_env._rules import stored_fields
from eights_env._support import InputError, quoted
from eights_train._folder import Plan
from eights_train._recipe import Recipe, parse_recipe

MAX_MINUTES = 1_000_000


def planned(
    recipe: Recipe,
    minutes: float | None,
    seed: int | None,
    start: str | None,
    rules: Rules | None,
    fields: dict[str, Any],
    cpu_time: bool,
) -> Plan:
    """`rules` replace every stage's tables, and `fields` change each. `start` is for the stages that have none."""
    if minutes is not None and not 0 < minutes <= MAX_MINUTES:
        raise InputError(f"--minutes must be above 0 and at most {MAX_MINUTES:,}, not {quoted(minutes)}")
    whole = recipe.model_dump()
    for stage in whole["stages"]:
        stage["start"] = stage["start"] or start
        stage["tables"] = [stored_fields(rules)] if rules else [table | fields for table in stage["tables"]]
        if "target" in fields:
            stage["tables"] = [table | {"single_hand": False} for table in stage["tables"]]
    if seed is not None:
        whole["seed"] = seed
    return Plan(parse_recipe(whole, "the recipe"), minutes, cpu_time)
