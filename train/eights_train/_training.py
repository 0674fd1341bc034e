"""`train`: a bot from a recipe. PyTorch is not imported until the plan is known to be sound."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import loky

from eights_agents._policy import Weights
from eights_env import Rules
from eights_env._rules import as_rules
from eights_env._support import InputError, cannot_write, warn, whole_number
from eights_train._agents import loss_code, network_code, read_weights, write_weights
from eights_train._checkpoint import ProgressCallback
from eights_train._folder import FORMAT_VERSION, Plan, RunFolder, rescue, shipped_bot
from eights_train._job import Options
from eights_train._logs import Logs
from eights_train._planning import Request, make_plan
from eights_train._recipe import Recipe, read_recipe
from eights_train._workers import started_workers

if TYPE_CHECKING:
    from eights_train._distributed import ProcessGroup

MAX_CORES = 256
# What a run of release 1.0 or 1.1 meant by a recipe's name, or by a setting that its file leaves out.
_EARLIER_RECIPES = "quick", "normal", "hard", "normal-1", "hard-1"
_EARLIER_DEFAULTS = {
    "widths": (192, 128, 64, 64),
    "learning_rate": (2e-3, 1e-4),
    "entropy": (0.02, 0.005),
    "gae_lambda": 0.9,
    "games": 2048,
}


@dataclass(frozen=True)
class Snapshot:
    """The bot as it stood during a run. It stands for its file, as a `TrainingRun` does."""

    policy: Path
    stage: str
    steps: int  # of the whole run up to then, as are the seconds
    cpu_seconds: float

    def __fspath__(self) -> str:
        return str(self.policy)


@dataclass(frozen=True)
class TrainingRun:
    """A finished run. It stands for its bot's file, so `load` and the arena take it as an agent.

    The weights of a user's own network play only with their class, as in `nets.py:MyNetwork(weights=DIR)`.
    """

    policy: Path
    seed: int
    steps: int  # decisions learned from, in all stages
    cpu_seconds: float
    rank: int = 0  # of this process under `torchrun`; the files are where rank 0 ran
    _notes: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)  # each stage's

    def __fspath__(self) -> str:
        return str(self.policy)

    def log(self) -> dict[str, dict[str, list[tuple[int, float]]]]:
        """Return, by stage and measure, the (steps, value) pairs in `log.csv`."""
        logs = Logs(self.policy.parent)
        logs.warn_if_changed(self._notes)
        return logs.curves()

    def history(self) -> list[Snapshot]:
        """Return the bots that the setting `keep_every` kept, from first to last."""
        notes = {
            path: read_weights(path).training for path in self.policy.parent.glob("history/[!.]*.safetensors")
        }
        kept = [
            Snapshot(path, note["name"], note["steps"], note["cpu_seconds"]) for path, note in notes.items()
        ]
        return sorted(kept, key=lambda each: (each.steps, each.policy.stem.endswith("-" + 12 * "0")))


def train(
    recipe: str | os.PathLike[str] | None = None,
    *,
    out: str | os.PathLike[str],
    minutes: float | None = None,
    cpu_time: bool = False,
    rules: Rules | str | None = None,
    changes: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    start: str | os.PathLike[str] | None = None,
    network: str | Callable[..., Any] | None = None,
    loss: str | Callable[..., Any] | None = None,
    seed: int | None = None,
    cores: int | None = None,
    device: str = "cpu",
    resume: bool = False,
    overwrite: bool = False,
    allow_pickle: bool = False,
    progress: ProgressCallback | None = None,
) -> TrainingRun:
    """Train a bot in the folder `out`, as `eights train` does. docs/training.md describes the options.

    `recipe` is `quick`, `normal`, `hard` or a TOML file; by default `quick`, or that of the run being resumed.
    `rules` replaces its tables, `changes` sets rule fields in each table, and `settings` sets stage settings in
    each stage. `cpu_time` counts the `minutes` in processor time. `network` is a module's class, or names one as
    `nets.py:MyNetwork`. `loss` is `ppo`, `mmd`, `dmc`, or a function of a `Minibatch`. `progress` is called with an
    `Update` after each round. Ctrl-C saves before it raises. Under `torchrun`, every process calls this, and only
    rank 0 uses `out`.
    """
    if isinstance(own_loss := loss_code(loss), str):
        settings, own_loss = {**(settings or {}), "loss": own_loss}, None
    options = Options(network_code(network), own_loss, device, allow_pickle)
    request = Request(
        minutes, seed, start, None if rules is None else as_rules(rules), changes, settings, cpu_time
    )
    folder = RunFolder(out, resume, overwrite)
    # Joined first, so that a leader that refuses the run does not leave the others waiting for it.
    group = _torchrun_group(cores)
    if group and group.rank:
        from eights_train._run import follow

        follow(group, options)
        seed, steps, cpu_seconds = json.loads(group.broadcast())
        return TrainingRun(folder.policy, seed, steps, cpu_seconds, group.rank)
    with folder.locked():
        earlier = folder.earlier_plan()
        plan = make_plan(_recipe_for(recipe, earlier), request, options, earlier)
        run = save_run(plan, folder, train_stages(plan, folder, options, progress, cores, group))
    if group:
        group.broadcast(b"")  # no more stages
        group.broadcast(json.dumps([run.seed, run.steps, run.cpu_seconds]).encode())
    return run


def _torchrun_group(cores: int | None) -> "ProcessGroup | None":
    """Join and return the group, if this is one of several processes that `torchrun` started."""
    if "TORCHELASTIC_RUN_ID" not in os.environ or os.environ.get("WORLD_SIZE", "1") == "1":
        return None
    if cores not in (None, 1):
        raise InputError("torchrun starts the processes, so give it --nproc-per-node, and leave out --cores")
    from eights_train._distributed import ProcessGroup

    return ProcessGroup.from_torchrun()


def _recipe_for(asked: str | os.PathLike[str] | None, earlier: Plan | None) -> Recipe:
    """Return the recipe to follow. A resumed run keeps its own if none is named, or if the name's has changed."""
    name = os.fspath(asked or "quick")
    if earlier is None or (asked is not None and earlier.first_version == FORMAT_VERSION):
        return read_recipe(name)
    if asked is None:
        return earlier.recipe
    if name.strip().lower() in _EARLIER_RECIPES:
        warn("an earlier release began this run, so it goes on with the recipe that it stored")
        return earlier.recipe
    return read_recipe(name, _EARLIER_DEFAULTS)


def train_stages(
    plan: Plan,
    folder: RunFolder,
    options: Options,
    progress: ProgressCallback | None,
    cores: int | None,
    group: "ProcessGroup | None" = None,
) -> dict[str, Weights]:
    """Replace the run in a locked folder, or go on with it, and return each stage's weights.

    Without a `group`, it starts one on this machine. Nothing changes until all is known to be sound.
    """
    if folder.resume:
        folder.check_resumable(plan)
    with nullcontext(group) if group else _local_group(plan, folder, options, cores) as joined:
        from eights_train._run import dry_run, lead, usable_device

        options = options._replace(device=usable_device(options.device))
        dry_run(plan, options)
        if folder.overwrite:
            folder.clear(plan)
        return lead(plan, folder, joined, options, progress)


@contextmanager
def _local_group(
    plan: Plan, folder: RunFolder, options: Options, cores: int | None
) -> Iterator["ProcessGroup"]:
    most = min(loky.cpu_count(), 2) if cores is None else whole_number("--cores", cores, 1, MAX_CORES)
    to_do = [
        each for each in plan.recipe.stages if folder.overwrite or not folder.stage_file(each.name).exists()
    ]
    size = max((stage.processes(most) for stage in to_do), default=1)
    with started_workers(size - 1, options) as workers:
        from eights_train._distributed import PeerError, ProcessGroup  # slow, while the workers do the same

        workers.wait_until_ready()
        try:
            yield ProcessGroup.on_this_machine(workers.meeting_file, 0, size)
        except PeerError:
            raise workers.failure() from None


def save_run(plan: Plan, folder: RunFolder, stages: dict[str, Weights]) -> TrainingRun:
    """Write the finished bot. If that fails, keep it elsewhere, and raise InputError to say where."""
    bot = shipped_bot(plan, stages, finished=True)
    try:
        folder.write_stages(stages)
        write_weights(folder.policy, bot)
    except (OSError, InputError) as error:
        kept = (
            f"the bot is kept in {path}" if (path := rescue(bot)) else "--resume goes on from the last save"
        )
        raise InputError(f"{cannot_write(folder.policy, error)}; {kept}") from None
    notes = {name: weights.training for name, weights in stages.items()}
    made = bot.training
    return TrainingRun(folder.policy, made["seed"], made["steps"], made["cpu_seconds"], _notes=notes)
