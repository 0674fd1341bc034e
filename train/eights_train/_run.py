"""A whole run: each stage of a plan in turn, saved as it goes."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import torch

from eights_agents._policy import Weights, one_blas_thread, save_weights
from eights_env._support import InputError, quoted, warning_on_failure
from eights_train._checkpoint import Update, Watcher, save_checkpoint
from eights_train._folder import Plan, RunFolder
from eights_train._logs import Logs
from eights_train._loop import follow, rounds
from eights_train._stage import Job, StageState
from eights_train._workers import Workers

SAVE_EVERY = 20.0  # seconds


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


def run_stages(plan: Plan, folder: RunFolder, workers: Workers, device: str, watch: Watcher | None) -> None:
    """Do whatever of the plan the folder lacks. Ctrl-C saves, then raises KeyboardInterrupt."""
    recipe, logs = plan.recipe, Logs(folder.path)
    finished = {stage.name: folder.finished(stage, recipe.seed) for stage in recipe.stages}
    done = {name: weights for name, weights in finished.items() if weights is not None}
    saved = {stage.name: folder.saved(stage) for stage in recipe.stages if stage.name not in done}
    folder.write_plan(plan)

    def trained(job: Job) -> Weights:
        team = workers.team(job.stage.processes(len(workers.links) + 1), partial(follow, job))
        with StageState(job, team) as state:
            name, progress, last_save = job.stage.name, state.progress, time.monotonic()
            logs.begin(name, progress.steps)
            for measured in rounds(state):
                logs.add(progress.steps, progress.cpu_seconds, measured)
                if (stop := interrupted.is_set()) or time.monotonic() - last_save > SAVE_EVERY:
                    save(state)
                    last_save = time.monotonic()
                if stop:
                    raise KeyboardInterrupt
                if watch is not None:
                    watch(Update(name, progress.steps, progress.fraction, measured))
            return state.result()

    def save(state: StageState) -> None:
        with warning_on_failure(folder.checkpoint):
            save_checkpoint(folder.checkpoint, state.checkpoint())
        with warning_on_failure(folder.policy):
            folder.export(plan, done | {state.stage.name: state.result()}, finished=False)

    try:
        with _one_thread(), _deferred_interrupt() as interrupted:
            for index, stage in enumerate(recipe.stages):
                if stage.name not in done:
                    find = partial(folder.find, earlier=recipe.stages[:index])
                    limit = plan.seconds_for(stage), plan.cpu_time
                    job = Job(stage, recipe.seed, plan.config, find, saved[stage.name], *limit, device)
                    done[stage.name] = trained(job)
                    save_weights(folder.stage_file(stage.name), done[stage.name])
                    folder.checkpoint.unlink(missing_ok=True)
                    if len(done) < len(recipe.stages):
                        with warning_on_failure(folder.policy):
                            folder.export(plan, done, finished=False)
            folder.export(plan, done, finished=True)
    finally:
        logs.draw_curve()


@contextmanager
def _one_thread() -> Iterator[None]:
    """More cores are used by more processes. Threads only slow such small layers."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with one_blas_thread():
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
