"""A run's folder: its plan, its finished stages, and the checkpoint of the stage in progress."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from eights_agents import load
from eights_agents._bots import Hoarder
from eights_agents._loading import parse_spec
from eights_agents._policy import (
    ARCHITECTURES,
    FEATURES,
    ModelConfig,
    PolicyAgent,
    Weights,
    load_weights,
    save_weights,
)
from eights_env import __version__
from eights_env._support import (
    InputError,
    as_path,
    check_writable,
    locked_folder,
    quoted,
    read_text,
    write_file,
)
from eights_train._checkpoint import Checkpoint, load_checkpoint
from eights_train._recipe import Recipe, Stage, parse_recipe

FORMAT_VERSION = 2  # version 1 named no config
# What these bots and recipes meant to a plan of version 1.
_IN_RELEASE_1 = {"normal": "normal-1", "hard": "hard-1"}
_MAX_PLAN_BYTES = 2**22
_OWN_FILES = (
    *("run.json", "policy.safetensors", "checkpoint.safetensors", "log.csv", "curve.png"),
    *("stages/*.safetensors", "tensorboard/*/events.out.*"),
)


class Plan(NamedTuple):
    recipe: Recipe
    minutes: float | None  # in place of the recipe's steps
    cpu_time: bool  # the minutes are the processor's, not the wall clock's
    config: ModelConfig  # of every stage's network

    def seconds_for(self, stage: Stage) -> float | None:
        """The minutes are shared among the stages in proportion to their steps."""
        share = stage.steps / sum(each.steps for each in self.recipe.stages)
        return None if self.minutes is None else 60 * self.minutes * share


class RunFolder:
    def __init__(
        self,
        out: str | os.PathLike[str],
        allow_pickle: bool = False,
        resume: bool = False,
        overwrite: bool = False,
    ) -> None:
        if resume and overwrite:
            raise InputError("give --resume or --overwrite, not both")
        self.path = path = as_path(out)
        self.allow_pickle, self.resume, self.overwrite = allow_pickle, resume, overwrite
        self.policy, self.checkpoint = path / "policy.safetensors", path / "checkpoint.safetensors"
        self._plan = path / "run.json"
        self.renamed: dict[str, str] = {}  # names whose meaning has changed since the run began

    def stage_file(self, name: str) -> Path:
        return self.path / "stages" / f"{name}.safetensors"

    def locked(self) -> AbstractContextManager[Path]:
        """While this lasts, another run on the folder is refused."""
        return locked_folder(self.path, _OWN_FILES)

    def earlier_plan(self) -> Plan | None:
        """The plan to go on with, if asked. A run that is neither resumed nor overwritten is refused."""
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
        doomed, earlier = {file.resolve() for file in files}, set[str]()
        for stage in plan.recipe.stages:
            for name in (stage.start or "", *stage.opponents, *stage.judges):
                if name.lower() not in earlier and _weights_file(name) in doomed:
                    raise InputError(
                        f"--overwrite would delete {name}, which is needed: choose another --out"
                    )
            earlier.add(stage.name)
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
        stored: dict[str, Any] = {
            "version": FORMAT_VERSION,
            "minutes": plan.minutes,
            "cpu_time": plan.cpu_time,
            "design": plan.config._asdict(),
            "renamed": self.renamed,
        }
        stored["recipe"] = plan.recipe.model_dump(mode="json")
        write_file(self._plan, json.dumps(stored, indent=1), overwrite=True)

    def read_plan(self) -> Plan:
        if not self._plan.is_file():
            raise InputError(f"there is no run to resume in {self.path}")
        text = read_text(self._plan, _MAX_PLAN_BYTES)
        try:
            stored = json.loads(text)
            if (version := stored["version"]) not in (1, FORMAT_VERSION):
                raise InputError(f"{self._plan} has version {quoted(version)}; this release reads 1 and 2")
            recipe, minutes, cpu_time = itemgetter("recipe", "minutes", "cpu_time")(stored)
            config = ModelConfig() if version == 1 else ModelConfig(**stored["design"])
            self.renamed = dict(_IN_RELEASE_1 if version == 1 else stored.get("renamed", {}))
            if config.features_version not in FEATURES or config.architecture not in ARCHITECTURES:
                raise InputError(f"{self._plan} trains {config}, which this release does not have")
        except InputError:
            raise
        except (ValueError, RecursionError, LookupError, TypeError):
            raise InputError(f"{self._plan} is damaged") from None
        return Plan(parse_recipe(recipe, str(self._plan)), minutes, cpu_time, config)

    def finished(self, stage: Stage, seed: int) -> Weights | None:
        if not self.stage_file(stage.name).exists():
            return None
        weights = load_weights(self.stage_file(stage.name))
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

    def find(self, name: str, earlier: Sequence[Stage] = ()) -> Any:
        """The agent that a recipe names: an earlier stage, a scripted hoarder, or anything that `load` takes."""
        if name.lower() in (stage.name for stage in earlier):
            return PolicyAgent.from_file(self.stage_file(name.lower()))
        name = self.renamed.get(name.strip().lower(), name)
        return hoarder_named(name) or load(name, allow_pickle=self.allow_pickle)

    def export(self, plan: Plan, stages: dict[str, Weights], finished: bool) -> None:
        """Write the bot as it stands. A stage that is to be shipped but has not begun is left out."""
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
        save_weights(self.policy, Weights(tuple(networks), training, plan.config))


def hoarder_named(name: str) -> Hoarder | None:
    match = re.fullmatch(r"hoarder-(\d{1,3})", name.lower())
    return Hoarder(int(match[1])) if match else None


def _weights_file(name: str) -> Path | None:
    """The one that an agent's name leads to, which may be that of a run's folder."""
    with suppress(InputError):
        if (spec := parse_spec(name)).kind == "weights":
            return Path(spec.target).resolve()
    return None
