"""A whole run: each stage of a recipe in turn, saved as it goes."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import torch

from eights_agents._policy import one_blas_thread, save_weights
from eights_env._support import InputError, quoted
from eights_train._checkpoint import Watcher, save_checkpoint
from eights_train._folder import Plan, RunFolder
from eights_train._league import PAST, SELF
from eights_train._logs import Logs
from eights_train._recipe import Stage
from eights_train._stage import Limit, StageRun, starting_tensors

SAVE_EVERY = 20.0  # seconds


def check_plan(plan: Plan, folder: RunFolder, device: str) -> None:
    """Find every agent now, so that a misspelt name does not surface after hours."""
    try:
        torch.zeros(1, device="cpu" if device == "auto" else device).cpu()
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"PyTorch cannot use the device {quoted(device)} here; try --device cpu") from None
    earlier: set[str] = set()
    for stage in plan.recipe.stages:
        for name in (*(name for name in stage.opponents if name.lower() not in (SELF, PAST)), *stage.judges):
            if name.lower() not in earlier:
                folder.find(name)
        if stage.start is not None and stage.start.lower() not in earlier:
            starting_tensors(stage, folder.find)
        earlier.add(stage.name)


def train(
    plan: Plan, folder: RunFolder, cores: int = 1, device: str = "cpu", watch: Watcher | None = None
) -> None:
    """Do whatever of the plan the folder lacks. Ctrl-C saves, then raises KeyboardInterrupt."""
    recipe = plan.recipe
    finished = {stage.name: folder.finished(stage, recipe.seed) for stage in recipe.stages}
    done = {name: weights for name, weights in finished.items() if weights is not None}
    saved = {stage.name: folder.saved(stage) for stage in recipe.stages if stage.name not in done}
    folder.write_plan(plan)
    logs = Logs(folder.path)
    torch.set_num_threads(cores)
    last_save = time.monotonic()

    def after_round(run: StageRun, measured: dict[str, float]) -> None:
        nonlocal last_save
        logs.add(run.progress.steps, run.progress.cpu_seconds, measured)
        if interrupted.is_set() or time.monotonic() - last_save > SAVE_EVERY:
            save_checkpoint(folder.checkpoint, run.checkpoint())
            folder.export(plan, done | {run.stage.name: run.result()}, finished=False)
            last_save = time.monotonic()
            if interrupted.is_set():
                raise KeyboardInterrupt
        if watch is not None:
            watch(run.progress, measured)

    try:
        with one_blas_thread(), _deferred_interrupt() as interrupted:
            for index, stage in enumerate(recipe.stages):
                if stage.name not in done:
                    find = partial(folder.find, earlier=recipe.stages[:index])
                    run = StageRun(stage, recipe.seed, find, cores, device, saved[stage.name])
                    logs.begin(stage.name, run.progress.steps)
                    for measured in run.rounds(_limit(plan, stage)):
                        after_round(run, measured)
                    done[stage.name] = run.result()
                    save_weights(folder.stage_file(stage.name), done[stage.name])
                    folder.checkpoint.unlink(missing_ok=True)
                folder.export(plan, done, finished=len(done) == len(recipe.stages))
    finally:
        logs.close()
        logs.draw_curve()


def _limit(plan: Plan, stage: Stage) -> Limit | None:
    if plan.minutes is None:
        return None
    share = stage.steps / sum(each.steps for each in plan.recipe.stages)
    return Limit(60 * plan.minutes * share, time.process_time if plan.cpu_time else time.monotonic)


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
