"""A run's folder: its plan, its finished stages, and the checkpoint of the stage in progress."""

import hashlib
import json
import os
import re
import tempfile
from contextlib import AbstractContextManager
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from eights_agents._module_agent import MODULE
from eights_agents._policy import ARCHITECTURES, FEATURES, ModelConfig, Weights
from eights_env import __version__
from eights_env._agent import split_arguments
from eights_env._support import (
    InputError,
    as_path,
    check_writable,
    locked_folder,
    quoted,
    read_text,
    warn,
    write_file,
)
from eights_train._agents import imports_our_bots, read_weights, short_name, weights_file, write_weights
from eights_train._checkpoint import Checkpoint, load_checkpoint
from eights_train._recipe import Recipe, Stage, parse_recipe

# Version 1 named no design. Version 2 had no checksum, and no network or loss of the user's.
FORMAT_VERSION = 3
_RETRAINED = re.compile(r"\s*(normal|hard)\s*(\(|$)", re.IGNORECASE)  # since release 1.1
_MAX_PLAN_BYTES = 2**22
_OWN_FILES = (
    *("run.json", "policy.safetensors", "checkpoint.safetensors", "log.csv", "curve.png"),
    *("stages/*.safetensors", "history/*.safetensors", "tensorboard/*/events.out.*"),
)


def is_retrained(name: str) -> bool:
    """Return whether the agent is, or may play through, a bot that has been retrained since release 1.1."""
    return bool(_RETRAINED.match(name)) or imports_our_bots(name)


class Plan(NamedTuple):
    recipe: Recipe
    minutes: float | None  # in place of the recipe's steps
    cpu_time: bool  # the minutes are the processor's, not the wall clock's
    config: ModelConfig  # of every stage's network
    # The names of the user's own code, if any. They are only compared, and never imported.
    network: str | None = None
    loss: str | None = None
    first_version: int = FORMAT_VERSION  # of the plan with which the run began
    victim: str | None = None  # for `exploit`, a digest of its agent

    @property
    def renamed(self) -> dict[str, str]:
        """The bots' names whose meaning has changed since the run began."""
        return {"normal": "normal-1", "hard": "hard-1"} if self.first_version == 1 else {}

    def warn_of_retrained_bots(self, unfinished: dict[str, Checkpoint | None]) -> None:
        """Warn if a run of release 1.1 is still to meet a retrained bot, and drop its figures against the old one."""
        met = set[str]()
        for stage in self.recipe.stages if self.first_version == 2 else ():
            if stage.name in unfinished:
                saved = unfinished[stage.name]
                named = [*stage.opponents, *stage.judges] if saved else stage.named_agents()
                changed = set(filter(is_retrained, self.recipe.outsiders(stage, named)))
                met |= {name if _RETRAINED.match(name) else f"bots behind {name}" for name in changed}
                # Only a checkpoint of that release has this spelling.
                if changed and saved and "optimiser" in saved.groups and saved.progress.fraction < 1:
                    saved.progress.standings = [[0.0, 0.0, 0.0] for _ in saved.progress.standings]
                    if changed.intersection(stage.judges):
                        saved.progress.best_score = None
        if met:
            warn(
                f"release 1.1 began this run, and it goes on with today's retrained {' and '.join(sorted(met))}: "
                "win rates that 1.1 logged no longer compare, and no longer count"
            )

    def check_code(self, network: str | None, loss: str | None) -> None:
        """Refuse to go on with other code than the run began with."""
        for kind, stored, given in ("network", self.network, network), ("loss", self.loss, loss):
            # Arguments are known only for code that was named as text.
            typed = [split_arguments(each)[1] for each in (stored, given) if each and ":" in each]
            if short_name(stored or "") != short_name(given or "") or (typed[1:] and typed[0] != typed[1]):
                remedy = f"give it again, as in --{kind} {stored}" if stored else f"leave out --{kind}"
                raise InputError(
                    f"this run began with {f'the {kind} {stored}' if stored else f'our {kind}'}: {remedy}"
                )

    def seconds_for(self, stage: Stage) -> float | None:
        """Return the stage's share of the minutes, which is in proportion to its steps."""
        share = stage.steps / sum(each.steps for each in self.recipe.stages)
        return None if self.minutes is None else 60 * self.minutes * share


class RunFolder:
    def __init__(self, out: str | os.PathLike[str], resume: bool = False, overwrite: bool = False) -> None:
        if resume and overwrite:
            raise InputError("give --resume or --overwrite, not both")
        self.path = path = as_path(out)
        self.resume, self.overwrite = resume, overwrite
        self.policy, self.checkpoint = path / "policy.safetensors", path / "checkpoint.safetensors"
        self._plan = path / "run.json"

    def stage_file(self, name: str) -> Path:
        return self.path / "stages" / f"{name}.safetensors"

    def history_file(self, stage: str, steps: int) -> Path:
        return self.path / "history" / f"{stage}-{steps:012}.safetensors"

    def locked(self) -> AbstractContextManager[Path]:
        """Return a context in which another run on the folder is refused."""
        return locked_folder(self.path, _OWN_FILES)

    def earlier_plan(self) -> Plan | None:
        """Return the plan to go on with, if asked. A run that is neither resumed nor overwritten is refused."""
        if not (self.resume or self.overwrite) and self._own_files():
            raise InputError(
                f"{self.path} already holds a run: add --resume to go on with it, or --overwrite"
            )
        return self.read_plan() if self.resume else None

    def _own_files(self) -> list[Path]:
        return [file for pattern in _OWN_FILES for file in self.path.glob(pattern)]

    def clear(self, plan: Plan) -> None:
        """Remove what a run wrote, and nothing else, to make way for this plan."""
        files = self._own_files()
        doomed = {file.resolve() for file in files}
        for stage in plan.recipe.stages:
            for name in plan.recipe.outsiders(stage, stage.named_agents()):
                if weights_file(name) in doomed:
                    raise InputError(
                        f"--overwrite would delete {name}, which is needed: choose another --out"
                    )
        for file in files:
            file.unlink(missing_ok=True)

    def check_resumable(self, plan: Plan) -> None:
        """Refuse a plan that would replace the run here, or its checkpoint, rather than go on with it."""
        earlier, names = self.read_plan().recipe, [stage.name for stage in plan.recipe.stages]
        saved = [load_checkpoint(self.checkpoint).progress.stage["name"]] if self.checkpoint.exists() else []
        begun = [stage.name for stage in earlier.stages if self.stage_file(stage.name).exists()] + saved
        to_come = [name for name in names if not self.stage_file(name).exists()]
        if begun and set(begun).isdisjoint(names):
            problem = f"it holds another recipe, with the stage {begun[0]}; choose another --out"
        elif begun and earlier.seed != plan.recipe.seed:
            problem = f"it was begun with the seed {earlier.seed}"
        elif saved and not self.stage_file(saved[0]).exists() and to_come[:1] != saved:
            problem = f"stage {saved[0]} is under way, so it must come next; or delete {self.checkpoint}"
        else:
            return
        raise InputError(f"cannot resume {self.path}: {problem}")

    def write_plan(self, plan: Plan) -> None:
        (self.path / "stages").mkdir(parents=True, exist_ok=True)
        check_writable(self.policy, overwrite=True)  # now, and not after the first stretch of training
        stored: dict[str, Any] = {"version": FORMAT_VERSION, **plan._asdict()}
        stored["design"] = stored.pop("config")._asdict()
        stored["recipe"] = stored.pop("recipe").model_dump(mode="json")
        write_file(self._plan, json.dumps(stored | {"sha256": _checksum(stored)}, indent=1), overwrite=True)

    def read_plan(self) -> Plan:
        if not self._plan.is_file():
            raise InputError(f"there is no run to resume in {self.path}")
        text = read_text(self._plan, _MAX_PLAN_BYTES)
        try:
            stored = json.loads(text)
            if (version := stored["version"]) not in range(1, FORMAT_VERSION + 1):
                raise InputError(f"{self._plan} has version {quoted(version)}; this release reads 1 to 3")
            if (version > 2 or "sha256" in stored) and stored.pop("sha256") != _checksum(stored):
                raise InputError(
                    f"{self._plan} is damaged or edited (its checksum does not match): restore it, and make "
                    "changes in the recipe or with options"
                )
            recipe, minutes, cpu_time = itemgetter("recipe", "minutes", "cpu_time")(stored)
            config = ModelConfig() if version == 1 else ModelConfig(**stored["design"])
            if config.features_version not in FEATURES or config.architecture not in (*ARCHITECTURES, MODULE):
                raise InputError(f"{self._plan} trains {config}, which this release does not have")
            first_version = stored.get("first_version", 1 if stored.get("renamed") else version)
        except InputError:
            raise
        except (ValueError, RecursionError, LookupError, TypeError):
            raise InputError(f"{self._plan} is damaged") from None
        recipe = parse_recipe(recipe, str(self._plan))
        optional = {key: stored.get(key) for key in ("network", "loss", "victim")}
        return Plan(recipe, minutes, cpu_time, config, first_version=first_version, **optional)

    def finished(self, stage: Stage, seed: int) -> Weights | None:
        if not self.stage_file(stage.name).exists():
            return None
        weights = read_weights(self.stage_file(stage.name))
        self._refuse_change(stage, weights.training["stage"], weights.training["seed"] == seed)
        return weights

    def saved(self, stage: Stage) -> Checkpoint | None:
        checkpoint = load_checkpoint(self.checkpoint) if self.checkpoint.exists() else None
        if checkpoint is None or checkpoint.progress.stage["name"] != stage.name:
            return None
        self._refuse_change(stage, checkpoint.progress.stage)
        return checkpoint

    def _refuse_change(self, stage: Stage, stored: dict[str, Any], same_seed: bool = True) -> None:
        changed = stage.differences(Stage(**stored)) if same_seed else ["seed"]
        if changed:
            raise InputError(
                f"cannot resume {self.path}: stage {stage.name} was trained with other {', '.join(changed)}"
            )

    def write_stages(self, stages: dict[str, Weights]) -> None:
        """Write those of these finished stages that the folder lacks, in place of their checkpoint."""
        for name, weights in stages.items():
            if not self.stage_file(name).exists():
                write_weights(self.stage_file(name), weights)
                self.checkpoint.unlink(missing_ok=True)


def shipped_bot(plan: Plan, stages: dict[str, Weights], finished: bool) -> Weights:
    """Return the bot as it stands. A stage that is to be shipped but has not begun is left out."""
    recipe = plan.recipe
    networks = [
        replace(stages[specialist.stage].networks[0], when=specialist.condition())
        for specialist in recipe.specialists
        if specialist.stage in stages
    ]
    networks.append(stages.get(recipe.shipped, list(stages.values())[-1]).networks[0])
    training = {
        "recipe": recipe.model_dump(mode="json"),
        "seed": recipe.seed,
        "minutes": plan.minutes,
        "finished": finished,
        "steps": sum(weights.training["steps"] for weights in stages.values()),
        "cpu_seconds": round(sum(weights.training["cpu_seconds"] for weights in stages.values()), 1),
        "package_version": __version__,
    }
    return Weights(tuple(networks), training, plan.config)


def rescue(weights: Weights) -> Path | None:
    """Write a bot that its own folder would not take to a temporary one, and return the file if that worked."""
    try:
        write_weights(path := Path(tempfile.mkdtemp(prefix="eights-bot-"), "policy.safetensors"), weights)
    except (OSError, InputError):
        return None
    return path


def _checksum(stored: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest()
