"""The previous release, installed from this repository's history, and the section that measures beside it.

Run as a module, this times workloads on whichever release is first on the path: a name in, a rate out.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.measuring import Effort, Table, Workload, rate, ratios, spread, verdict
from eights_agents import load
from eights_env import Batch

NAME, COMMIT = "Release 1.1", "5750581"

_ROOT = Path(__file__).parents[1]
_SITE = _ROOT / ".release_cache" / COMMIT


def environment() -> dict[str, str]:
    """Return the variables for a `python -P` that is to import the previous release, installing it if need be."""
    if not _SITE.exists():
        _SITE.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_SITE.parent) as scratch:
            source, site = Path(scratch, "source.tar"), Path(scratch, "site")
            subprocess.run(
                ["git", "archive", "--prefix=source/", "-o", source, COMMIT], cwd=_ROOT, check=True
            )
            install = "-m", "pip", "install", "--quiet", "--no-deps", "--target", site, source
            subprocess.run([sys.executable, *install], check=True)
            site.rename(_SITE)
    return _importing_from(_SITE, _ROOT)


def todays_environment() -> dict[str, str]:
    return _importing_from(_ROOT, *(_ROOT / folder for folder in ("agents", "train", "app")))


def _importing_from(*folders: Path) -> dict[str, str]:
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}


def _trained(name: str, batched: bool) -> Workload:
    """Return a bot's decisions at eight stages of its own classic matches."""
    batch, bot, observed, views = Batch(size=1024, seed=0), load(name, seed=0), [], []
    for move in range(200):
        if move % 25 == 24:
            observed.append(batch.observe())
            views += [batch.game(row).view() for row in range(32)]
        batch.step(bot.act_batch(*batch.observe()))
    if batched:
        return lambda: sum(len(bot.act_batch(*each)) for each in observed)
    return lambda: len([bot.act(view) for view in views])


def _stepping(size: int) -> Workload:
    """Return steps of games at all stages, which every size has alike."""
    batch, observed = Batch(size=4096, seed=0), None
    for _ in range(1000):
        batch.step(batch.random_actions())
    batch = batch.take(np.arange(size) % 4096)

    def play() -> int:
        nonlocal observed  # kept until the next, as by a caller's loop
        observed = batch.advance(batch.random_actions())
        return size

    play(), play()
    return play


_SMALL, _LARGE = "`Batch.advance`, 262,144 games", "`Batch.advance`, 1,048,576 games"
# Each workload, and how many times as fast as in the previous release it is to be.
_WORKLOADS: dict[str, tuple[Callable[[], Workload], float]] = {
    "`normal`: `act_batch`": (partial(_trained, "normal", True), 1.5),
    "`hard`: `act_batch`": (partial(_trained, "hard", True), 1.5),
    "`normal`: `act(view)`": (partial(_trained, "normal", False), 0.95),
    "`hard`: `act(view)`": (partial(_trained, "hard", False), 0.95),
    "`Batch.advance`, 4,096 games": (partial(_stepping, 2**12), 0.95),
    _SMALL: (partial(_stepping, 2**18), 0.95),
    _LARGE: (partial(_stepping, 2**20), 0.95),
}


def _ask(worker: subprocess.Popen[str], name: str) -> float:
    assert worker.stdin is not None
    assert worker.stdout is not None
    print(name, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def _arena_seconds(variables: dict[str, str]) -> float:
    """Return the wall-clock time of the first command that people run, with nothing compiled."""
    with tempfile.TemporaryDirectory() as empty:
        command, start = (
            [sys.executable, "-P", "-m", "eights_app", "arena", "easy", "normal"],
            time.perf_counter(),
        )
        subprocess.run(command, env=variables | {"NUMBA_CACHE_DIR": empty}, capture_output=True, check=True)
        return time.perf_counter() - start


def release(effort: Effort) -> Table:
    """Time each workload in both releases, which take turns, since the machine's speed drifts."""
    both, pipe = (environment(), todays_environment()), subprocess.PIPE
    command = sys.executable, "-P", "-m", __name__, str(effort.seconds / 2)
    start = partial(subprocess.Popen, command, stdin=pipe, stdout=pipe, text=True)
    with start(env=both[0]) as then, start(env=both[1]) as now:
        turns = {
            name: [(_ask(then, name), _ask(now, name)) for _ in range(effort.repeats)] for name in _WORKLOADS
        }
    rates, rows = {name: list(zip(*each, strict=True)) for name, each in turns.items()}, []
    for name, (old, new) in rates.items():
        gains, target = ratios(new, old), _WORKLOADS[name][1]
        times = (spread([1e6 / each for each in own], " µs") for own in (old, new))
        rows.append((name, *times, spread(gains, "x"), f"{target}x", verdict(median(gains) >= target)))
    growth = [[4 * each for each in ratios(*own)] for own in zip(rates[_SMALL], rates[_LARGE], strict=True)]
    label, met = "A step of 1,048,576 games against one of 262,144", verdict(median(growth[1]) <= 5)
    rows.append((label, *(spread(each, "x") for each in growth), "", "at most 5x", met))
    seconds = (f"{_arena_seconds(variables):.0f} s" for variables in both)
    rows.append(("First `eights arena easy normal`, with compiling", *seconds, "", "", ""))
    return Table(("Path", NAME, "Now", "Times as fast", "Target", "Met"), rows)


if __name__ == "__main__":
    from threadpoolctl import threadpool_limits

    ready = cache(lambda name: _WORKLOADS[name][0]())
    for line in sys.stdin:
        work = ready(line.strip())
        with threadpool_limits(1):
            work()  # compiles, or brings its data back into the caches
            print(rate(work, float(sys.argv[1])), flush=True)
