"""A whole run: each stage of a plan in turn, saved as it goes."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path

import torch

from eights_agents._policy import Weights
from eights_env._support import InputError, quoted, warning_on_failure
from eights_train._agents import Agents, write_weights
from eights_train._checkpoint import Checkpoint, ProgressCallback, Update, save_checkpoint
from eights_train._distributed import ProcessGroup
from eights_train._folder import Plan, RunFolder, shipped_bot
from eights_train._job import Job, Options
from eights_train._learner import Learner
from eights_train._logs import Logs
from eights_train._loop import train_stage
from eights_train._planning import starting_tensors
from eights_train._recipe import Stage

SAVE_EVERY = 20.0  # seconds
_DRY_RUN = {"steps": 1, "games": 8, "rollout": 64, "minibatch": 16, "opponents": {"self": 1}, "checks": 0}


def usable_device(device: str) -> str:
    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if device.startswith("mps") and torch.__version__ < "2.6":  # which compares as a version
        raise InputError(
            f"the device mps needs PyTorch 2.6 or later, not {torch.__version__}; try --device cpu"
        )
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"PyTorch cannot use the device {quoted(device)} here; try --device cpu") from None
    return device


def dry_run(plan: Plan, options: Options) -> None:
    """Take one small step with the user's network and loss, so that a fault shows before the folder changes."""
    if options.network or options.loss:
        first = plan.recipe.stages[0]
        job = _job(plan, first, None, {}, options)._replace(stage=first.model_copy(update=_DRY_RUN))
        with _torch_settings(options.device), closing(Learner(job, options, ProcessGroup())) as learner:
            next(train_stage(learner))


def lead(
    plan: Plan, folder: RunFolder, group: ProcessGroup, options: Options, callback: ProgressCallback | None
) -> dict[str, Weights]:
    """Train the stages that the folder lacks, and return every stage's weights. Ctrl-C saves, and then raises."""
    recipe, logs, history = plan.recipe, Logs(folder.path), _History(folder)
    finished = {stage.name: folder.finished(stage, recipe.seed) for stage in recipe.stages}
    done = {name: weights for name, weights in finished.items() if weights is not None}
    saved = {stage.name: folder.saved(stage) for stage in recipe.stages if stage.name not in done}
    logs.warn_if_changed(
        {name: weights.training for name, weights in done.items()}
        | {name: asdict(checkpoint.progress) for name, checkpoint in saved.items() if checkpoint}
    )
    plan.warn_of_retrained_bots(saved)
    folder.write_plan(plan)

    def train_and_save(learner: Learner) -> Weights:
        name, progress, last_save = learner.stage.name, learner.progress, time.monotonic()
        logs.begin(name, progress.steps)
        history.add_if_due(learner, done)
        for measured in train_stage(learner):
            history.add_if_due(learner, done)
            logs.add(progress.steps, progress.cpu_seconds, measured)
            progress.log_checksum = logs.checksum
            if (stop := interrupted.is_set()) or time.monotonic() - last_save > SAVE_EVERY:
                save(learner)
                last_save = time.monotonic()
            if stop:
                raise KeyboardInterrupt
            if callback is not None:
                callback(Update(name, progress.steps, progress.fraction, measured))
        return learner.result()

    def save(learner: Learner) -> None:
        with warning_on_failure(folder.checkpoint):
            folder.write_stages(done)  # since a checkpoint is of no use without the stages before it
            save_checkpoint(folder.checkpoint, learner.checkpoint())
        with warning_on_failure(folder.policy):
            so_far = done | {learner.stage.name: learner.result()}
            write_weights(folder.policy, shipped_bot(plan, so_far, finished=False))

    try:
        with _torch_settings(options.device), _deferred_interrupt() as interrupted, closing(logs):
            for stage in recipe.stages:
                if stage.name not in done:
                    job = _job(plan, stage, saved[stage.name], done, options)
                    group.broadcast(job.to_bytes())
                    members = group.subgroup(stage.processes(group.size), stage.name)
                    with closing(Learner(job, options, members)) as learner:
                        done[stage.name] = train_and_save(learner)
                    if len(done) < len(recipe.stages):
                        with warning_on_failure(folder.path):
                            folder.write_stages(done)
                            write_weights(folder.policy, shipped_bot(plan, done, finished=False))
    finally:
        history.write()
        logs.draw_curve()
    return done


class _History:
    """The bots that `keep_every` asks for. One that cannot be written waits in memory for the next attempt."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder, self._unwritten = folder, dict[Path, Weights]()
        self._last: Path | None = None

    def add_if_due(self, learner: Learner, done: dict[str, Weights]) -> None:
        stage, progress = learner.stage, learner.progress
        if not stage.keep_every:
            return
        path = self._folder.history_file(stage.name, progress.steps - progress.steps % stage.keep_every)
        # A resumed run has kept its first one already. Later files are from play that the stop undid.
        if path != self._last and (self._last or not progress.steps):
            so_far = {
                key: getattr(progress, key) + sum(each.training[key] for each in done.values())
                for key in ("steps", "cpu_seconds")
            }
            self._unwritten[path] = stage.weights(
                learner.model.tensors(), learner.job.config, name=stage.name, **so_far
            )
            self.write()
        self._last = path

    def write(self) -> None:
        with warning_on_failure(self._folder.path / "history"):
            for path in list(self._unwritten):
                path.parent.mkdir(exist_ok=True)
                write_weights(path, self._unwritten[path])
                del self._unwritten[path]


def _job(
    plan: Plan, stage: Stage, saved: Checkpoint | None, done: dict[str, Weights], options: Options
) -> Job:
    outsiders = plan.recipe.outsiders(stage, named := stage.named_agents())
    earlier = {name.lower(): done[name.lower()] for name in named if name not in outsiders}
    agents = Agents(options.network, options.allow_pickle, plan.renamed, earlier)
    scores = {name: done[name].training.get("score", 0) for name in stage.start_from_best}
    best = max(scores, key=scores.__getitem__, default=stage.start)
    start = None if saved or best is None else starting_tensors(best, stage, plan.config, agents)
    limit = plan.seconds_for(stage), plan.cpu_time
    return Job(stage, plan.recipe.seed, plan.config, start, saved, earlier, plan.renamed, *limit)


def follow(group: ProcessGroup, options: Options) -> None:
    """Train each stage that the leader sends, until it sends nothing. Measuring and saving are left to it."""
    options = options._replace(device=usable_device(options.device))
    with _torch_settings(options.device):
        while data := group.broadcast():
            job = Job.from_bytes(data)
            if group.rank < (size := job.stage.processes(group.size)):
                with closing(Learner(job, options, group.subgroup(size, job.stage.name))) as learner:
                    for _ in train_stage(learner):
                        pass


@contextmanager
def _torch_settings(device: str) -> Iterator[None]:
    """Set aside the caller's modes, and use one thread: more only slow such small layers."""
    # Within a caller's autocast, its cache would go on giving the first weights after every update.
    no_autocast = torch.autocast(torch.device(device).type, enabled=False, cache_enabled=False)
    on_cpu = nullcontext() if torch.get_default_device().type == "cpu" else torch.device("cpu")
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode(False), torch.enable_grad(), no_autocast, on_cpu:
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C only sets a flag, so that the update in hand can end and be saved. A second is immediate."""
    flag = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield flag
        return

    def note(number: int, frame: object) -> None:
        if flag.is_set():
            raise KeyboardInterrupt
        flag.set()

    before = signal.signal(signal.SIGINT, note)
    try:
        yield flag
    finally:
        signal.signal(signal.SIGINT, before)
