"""A run's folder: its plan, its finished stages, and the checkpoint of the stage in progress."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from eights_agents import load
from eights_agents._bots import Hoarder
from eights_agents._loading import parse_spec
from eights_agents._policy import Network, PolicyAgent, Weights, load_weights, save_weights
from eights_env import __version__
from eights_env._support import InputError, quoted, read_text, replacing
from eights_train._checkpoint import Checkpoint, Progress, load_checkpoint
from eights_train._recipe import Recipe, Stage, parse_recipe

FORMAT_VERSION = 1
_MAX_PLAN_BYTES = 2**22


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    minutes: float | None = None  # shared among the stages in proportion to their steps
    cpu_time: bool = False  # the minutes are the processor's, not the wall clock's


class RunFolder:
    def __init__(self, path: Path, allow_pickle: bool = False) -> None:
        self.path, self.allow_pickle = path, allow_pickle
        self.policy, self.checkpoint = path / "policy.safetensors", path / "checkpoint.safetensors"
        self._plan = path / "run.json"

    def stage_file(self, name: str) -> Path:
        return self.path / "stages" / f"{name}.safetensors"

    def holds_a_run(self) -> bool:
        return any(file.exists() for file in self._own_files())

    def _own_files(self) -> list[Path]:
        named = [self._plan, self.policy, self.checkpoint, self.path / "log.csv", self.path / "curve.png"]
        return [
            *named,
            *self.path.glob("stages/*.safetensors"),
            *self.path.glob("tensorboard/*/events.out.*"),
        ]

    def clear(self, plan: Plan) -> None:
        """Remove what a run wrote, and nothing else, to make way for this plan."""
        files = self._own_files()
        doomed, earlier = {file.resolve() for file in files}, set[str]()
        for stage in plan.recipe.stages:
            for name in (stage.start or "", *stage.opponents, *stage.judges):
                if name.lower() not in earlier and _weights_file(name) in doomed:
                    raise InputError(
                        f"--overwrite would delete {name}, which this run needs: choose another --out"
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
        stored = {"version": FORMAT_VERSION, "minutes": plan.minutes, "cpu_time": plan.cpu_time}
        with replacing(self._plan) as scratch:
            scratch.write_text(json.dumps(stored | {"recipe": plan.recipe.model_dump(mode="json")}, indent=1))

    def read_plan(self) -> Plan:
        if not self._plan.is_file():
            raise InputError(f"there is no run to resume in {self.path}")
        try:
            stored = json.loads(read_text(self._plan, _MAX_PLAN_BYTES))
            if stored["version"] != FORMAT_VERSION:
                raise InputError(
                    f"{self._plan} has version {quoted(stored['version'])}; this release reads 1"
                )
            return Plan(
                parse_recipe(stored["recipe"], str(self._plan)), stored["minutes"], stored["cpu_time"]
            )
        except (json.JSONDecodeError, LookupError, TypeError):
            raise InputError(f"{self._plan} is damaged") from None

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
        self._refuse_change(stage, checkpoint.progress.stage, True)
        return checkpoint

    def _refuse_change(self, stage: Stage, stored: dict[str, Any], same_seed: bool) -> None:
        changed = (
            [name for name, value in Stage(**stored) if getattr(stage, name) != value]
            if same_seed
            else ["seed"]
        )
        if changed:
            raise InputError(
                f"cannot resume {self.path}: stage {stage.name} was trained with other {', '.join(changed)}"
            )

    def find(self, name: str, earlier: list[Stage]) -> Any:
        """The agent that a recipe names: an earlier stage, a scripted hoarder, or anything that `load` takes."""
        if name.lower() in (stage.name for stage in earlier):
            return PolicyAgent.from_file(self.stage_file(name.lower()))
        return hoarder_named(name) or load(name, allow_pickle=self.allow_pickle)

    def export(self, plan: Plan, done: dict[str, Weights], partial: Weights | None = None) -> None:
        """Write the bot as it stands. A stage that is to be shipped but has not begun is left out."""
        recipe = plan.recipe
        stages = done if partial is None else done | {partial.training["stage"]["name"]: partial}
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
            "finished": len(done) == len(recipe.stages),
            "steps": sum(weights.training["steps"] for weights in stages.values()),
            "cpu_seconds": round(sum(weights.training["cpu_seconds"] for weights in stages.values()), 1),
            "package_version": __version__,
        }
        save_weights(self.policy, Weights(tuple(networks), training))


def hoarder_named(name: str) -> Hoarder | None:
    match = re.fullmatch(r"hoarder-(\d{1,3})", name.lower())
    return Hoarder(int(match[1])) if match else None


def _weights_file(name: str) -> Path | None:
    """The one that an agent's name leads to, which may be that of a run's folder."""
    with suppress(ValueError):
        if (spec := parse_spec(name)).kind == "weights":
            return Path(spec.target).resolve()
    return None


def stage_weights(network: Network, progress: Progress, seed: int) -> Weights:
    training = {
        "stage": progress.stage,
        "seed": seed,
        "steps": progress.steps,
        "cpu_seconds": progress.cpu_seconds,
    }
    return Weights((network,), training)
