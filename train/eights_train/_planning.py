"""From a recipe and what a user asks for beside it, to a plan that is known to be sound. No PyTorch is needed."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from eights_agents._module_agent import MODULE, ModuleAgent
from eights_agents._policy import FEATURES, ModelConfig, PolicyAgent, Tensors, Weights
from eights_env import Rules, observation
from eights_env._rules import FIELDS, stored_fields
from eights_env._support import InputError, one_of, quoted, warn
from eights_train._agents import Agents
from eights_train._folder import FORMAT_VERSION, Plan
from eights_train._job import Options
from eights_train._recipe import Recipe, Specialist, Stage, parse_recipe
from eights_train._rounds import PAST, SELF

MAX_MINUTES = 1_000_000


class Request(NamedTuple):
    """What a user asks for beside the recipe."""

    minutes: float | None = None
    seed: int | None = None
    start: str | os.PathLike[str] | None = None  # for the stages that have none
    rules: Rules | None = None  # in place of every stage's tables
    changes: Mapping[str, Any] | None = None  # rule fields, to change in each table
    settings: Mapping[str, Any] | None = None  # for every stage
    cpu_time: bool = False  # the minutes are the processor's


def make_plan(recipe: Recipe, request: Request, options: Options, earlier: Plan | None) -> Plan:
    """Return the plan. Whatever is not asked for stays as in the `earlier` one, which is being resumed."""
    code = options.network and options.network.name, options.loss and options.loss.name
    if earlier:
        earlier.check_code(*code)
    agents = Agents(options.network, options.allow_pickle, earlier.renamed if earlier else {})
    minutes = earlier.minutes if earlier and request.minutes is None else request.minutes
    if request.cpu_time and minutes is None:
        raise InputError("--cpu-time says how to count --minutes, so give those too")
    if minutes is not None and not (isinstance(minutes, int | float) and 0 < minutes <= MAX_MINUTES):
        raise InputError(f"--minutes must be above 0 and at most {MAX_MINUTES:,}, not {quoted(minutes)}")
    if earlier and request.seed is None:
        request = request._replace(seed=earlier.recipe.seed)
    kept = [stage.name for stage in earlier.recipe.stages] if earlier else []
    changed = _without_stale_specialists(_with_request(recipe, request), recipe, kept)
    config = earlier.config if earlier else _config_for(changed, agents)
    if options.network:
        config = config._replace(architecture=MODULE)
    elif config.architecture == MODULE:
        raise InputError("to start from the weights of your own network, name its class with --network")
    _check_agents(changed, config, agents)
    first_version = earlier.first_version if earlier else FORMAT_VERSION
    cpu_time = request.cpu_time or bool(earlier and earlier.cpu_time)
    return Plan(changed, minutes, cpu_time, config, *code, first_version)


def _with_request(recipe: Recipe, request: Request) -> Recipe:
    fields = {one_of("a rule", name, FIELDS): value for name, value in (request.changes or {}).items()}
    if "target" in fields:
        fields["single_hand"] = False
    whole, cut_short = recipe.model_dump(), list[str]()
    if request.seed is not None:
        whole["seed"] = request.seed
    for stage in whole["stages"]:
        stage |= request.settings or {}
        if request.start and not (stage["start"] or stage["start_from_best"]):
            stage["start"] = agent_name(request.start)
        tables = [stored_fields(request.rules)] if request.rules else stage["tables"]
        changed = [table | fields for table in tables]
        possible = [table for table in changed if _is_possible(table)] if fields else changed
        stage["tables"] = possible or changed  # with none left, the recipe's refusal gives the reason
        if 0 < len(possible) < len(changed):
            cut_short.append(stage["name"])
    if cut_short:
        warn(f"the tables that cannot be played with those changes are left out of {', '.join(cut_short)}")
    return parse_recipe(whole, "the recipe")


def _is_possible(table: dict[str, Any]) -> bool:
    try:
        Stage(name="trial", steps=1, tables=[table])
    except ValueError:
        return False
    return True


def agent_name(agent: object) -> str:
    """Return the agent's name or file. A run is stored and played in several processes, so it takes no object."""
    if not isinstance(agent, str | os.PathLike):
        raise InputError(f"give an agent by its name or file, as in 'bot.py:Bot', not as {quoted(agent)}")
    return str(os.fspath(agent))


def _without_stale_specialists(recipe: Recipe, written: Recipe, kept: Iterable[str]) -> Recipe:
    """Return the recipe without specialists whose tables have been changed away, or the stages that only they need."""
    dropped = [each for each in recipe.specialists if _trains(written, each) and not _trains(recipe, each)]
    for each in recipe.specialists:
        if each in dropped:
            warn(
                f"the specialist {each.stage} is left out, since none of the changed tables is one of its own"
            )
        elif not _trains(recipe, each):
            warn(f"the specialist {each.stage} is trained at no table that its `when` names")
    specialists = [each for each in recipe.specialists if each not in dropped]
    theirs = _needed(recipe, [each.stage for each in dropped])
    others = [stage.name for stage in recipe.stages if stage.name not in theirs]
    needed = _needed(recipe, [recipe.shipped, *others, *kept, *(each.stage for each in specialists)])
    stages = [stage for stage in recipe.stages if stage.name in needed]
    return recipe.model_copy(update={"stages": stages, "specialists": specialists})


def _trains(recipe: Recipe, specialist: Specialist) -> bool:
    """Return whether the specialist's stage has a table at which it would play."""
    (stage,) = (stage for stage in recipe.stages if stage.name == specialist.stage)
    wanted = specialist.condition().items()
    return any(all(getattr(rules, name) == value for name, value in wanted) for rules in stage.table_mix())


def _needed(recipe: Recipe, names: Iterable[str]) -> set[str]:
    """Return these names, and all that their stages build on."""
    needed = set(names)
    for stage in reversed(recipe.stages):
        if stage.name in needed:
            needed.update(name.lower() for name in stage.named_agents())
    return needed


def _config_for(recipe: Recipe, agents: Agents) -> ModelConfig:
    """Return the oldest config that reads every table, and is no older than the weights that any stage starts from."""
    needed = max(
        observation.layout_for(rules).version for stage in recipe.stages for rules in stage.table_mix()
    )
    able = [version for version, features in FEATURES.items() if needed <= features.OBSERVATION_VERSION]
    if not able:
        raise InputError(f"no features read observation version {needed}, which these rules need")
    starts = [name for stage in recipe.stages for name in recipe.outsiders(stage, [stage.start])]
    configs = [_weights_of(name, agents).config for name in reversed(starts)]
    return max([*configs, ModelConfig(recipe.features or min(able))], key=lambda each: each.features_version)


def _check_agents(recipe: Recipe, config: ModelConfig, agents: Agents) -> None:
    """Find every agent now, so that a misspelt name does not surface after hours."""
    for stage in recipe.stages:
        named = *(name for name in stage.opponents if name.lower() not in (SELF, PAST)), *stage.judges
        tables = stage.table_mix()
        for rules in tables:
            observation.layout(config.features.OBSERVATION_VERSION).check(rules, "this run's network")
        for name in dict.fromkeys(recipe.outsiders(stage, named)):
            with agents.player(name) as player:
                for rules in tables:
                    player.check(rules)
        for name in recipe.outsiders(stage, [stage.start]):
            starting_tensors(name, stage, config, agents)


def _weights_of(name: str, agents: Agents) -> Weights:
    if not isinstance(agent := agents.find(name), PolicyAgent | ModuleAgent):
        raise InputError(f"cannot start from {name!r}: it has no weights")
    return agent.weights


def starting_tensors(start: str, stage: Stage, config: ModelConfig, agents: Agents) -> Tensors:
    """Return the weights with which the agent `start` plays the stage's likeliest rules, fitted to `config`."""
    weights, mix = _weights_of(start, agents), stage.table_mix()
    if weights.config.architecture != config.architecture:
        raise InputError(f"cannot start from {start!r}: its weights are for another network")
    if weights.config.features_version > config.features_version:
        raise InputError(f"cannot start from {start!r}: it reads later features than this run began with")
    tensors = weights.network_for(max(mix, key=lambda rules: mix[rules])).tensors
    if config.architecture == MODULE:
        return tensors
    # Later features only add columns, and with no weight on those the network plays as it did.
    shapes = config.tensor_shapes(config.network.widths_of(tensors))
    return {
        name: np.pad(tensor, [(0, more) for more in np.subtract(shapes[name], tensor.shape)])
        for name, tensor in tensors.items()
    }
