"""The previous release, installed from this repository's history, and the sections that measure beside it.

Run as a module, this times workloads on whichever release is first on the path: a name in, a rate out.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from statistics import median

import gymnasium
import numpy as np

from benchmarks import user_bots
from benchmarks.measuring import Effort, Table, Workload, figure, rate, ratios, spread, verdict
from eights_agents import arena, load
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


def _in_arena(bot: str, by_file: bool) -> Workload:
    """Return a whole run against `easy`, in which both sides' decisions count."""
    agent = f"{user_bots.__file__}:{bot}" if by_file else getattr(user_bots, bot)()
    arena.run([agent, "easy"], games=2, seed=0)  # compiles, or loads what was compiled
    return lambda: arena.run([agent, "easy"], games=200, seed=1).moves


def _as_opponent(bot: str) -> Workload:
    """Return steps of a vector environment, in which only the learner's decisions count."""
    with warnings.catch_warnings(action="ignore"):  # v0 is the id that both releases have
        envs = gymnasium.make_vec("CrazyEights-v0", num_envs=256, opponents=getattr(user_bots, bot)())
    _, info = envs.reset(seed=0)

    def play() -> int:
        nonlocal info
        *_, info = envs.step(info["action_mask"].argmax(axis=1))
        return envs.num_envs

    for _ in range(50):
        play()
    return play


_BOTS = {
    "Undeclared": "only `act`",
    "SideBySide": "`side_by_side = True`",
    "Stateless": "`remembers = False`",
    "Batched": "`act_batch`",
}
_PLACES = {
    "Arena, named by file": partial(_in_arena, by_file=True),
    "Arena, as an object": partial(_in_arena, by_file=False),
    "Opponent in a vector environment": _as_opponent,
}
_BOT_WORKLOADS = {f"{bot}: {place}": partial(make, bot) for bot in _BOTS for place, make in _PLACES.items()}
_SMALL, _LARGE = "`Batch.advance`, 262,144 games", "`Batch.advance`, 1,048,576 games"
# Each workload, and how many times as fast as in the previous release it is to be.
_WORKLOADS: dict[str, tuple[Callable[[], Workload], float]] = {
    "`normal`: `act_batch`": (partial(_trained, "normal", True), 1.5),
    "`hard`: `act_batch`": (partial(_trained, "hard", True), 1.5),
    "`hard-1`: `act_batch`": (partial(_trained, "hard-1", True), 1.5),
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


def _cpu_time() -> float:
    """Return the CPU time of this process and of its finished children, such as a bot's own."""
    return time.process_time() + sum(os.times()[2:4])


def _arena_seconds(variables: dict[str, str]) -> float:
    """Return the CPU time of the first command that people run, with nothing compiled."""
    command, before = [sys.executable, "-P", "-m", "eights_app", "arena", "easy", "normal"], _cpu_time()
    with tempfile.TemporaryDirectory() as empty:
        subprocess.run(command, env=variables | {"NUMBA_CACHE_DIR": empty}, capture_output=True, check=True)
    return _cpu_time() - before


def _in_turns(names: Iterable[str], repeats: int, seconds: float) -> dict[str, list[tuple[float, ...]]]:
    """Return each workload's rates in the previous release and now. They take turns, since the machine drifts."""
    command, pipe = (sys.executable, "-P", "-m", __name__, str(seconds)), subprocess.PIPE
    start = partial(subprocess.Popen, command, stdin=pipe, stdout=pipe, text=True)
    with start(env=environment()) as then, start(env=todays_environment()) as now:
        turns = {name: [(_ask(then, name), _ask(now, name)) for _ in range(repeats)] for name in names}
    return {name: list(zip(*each, strict=True)) for name, each in turns.items()}


def bots(effort: Effort) -> Table:
    """Time a user's bot under each declaration. A declared one is to keep the previous release's speed."""
    rates, rows = _in_turns(_BOT_WORKLOADS, effort.long_repeats, 2 * effort.seconds), []
    for bot, declaration in _BOTS.items():
        pairs = [rates[f"{bot}: {place}"] for place in _PLACES]
        cells = [f"{figure(median(new) / 1000)}; {spread(ratios(new, old), 'x')}" for old, new in pairs]
        met = all(median(ratios(new, old)) >= 0.95 for old, new in pairs)
        rows.append((declaration, *cells, *(("", "") if bot == "Undeclared" else ("0.95x", verdict(met)))))
    return Table(("The bot has", *_PLACES, "Target", "Met"), rows)


def release(effort: Effort) -> Table:
    """Time the trained bots, large batches and the first start."""
    rates, rows = _in_turns(_WORKLOADS, effort.repeats, effort.seconds / 2), []
    for name, (old, new) in rates.items():
        gains, target = ratios(new, old), _WORKLOADS[name][1]
        times = (spread([1e6 / each for each in own], " µs") for own in (old, new))
        rows.append((name, *times, spread(gains, "x"), f"{target}x", verdict(median(gains) >= target)))
    growth = [[4 * each for each in ratios(*own)] for own in zip(rates[_SMALL], rates[_LARGE], strict=True)]
    label, met = "A step of 1,048,576 games against one of 262,144", verdict(median(growth[1]) <= 5)
    rows.append((label, *(spread(each, "x") for each in growth), "", "at most 5x", met))
    seconds = (f"{_arena_seconds(variables):.0f} s" for variables in (environment(), todays_environment()))
    rows.append(("First `eights arena easy normal`, with compiling", *seconds, "", "", ""))
    return Table(("Path", NAME, "Now", "Times as fast", "Target", "Met"), rows)


if __name__ == "__main__":
    from threadpoolctl import threadpool_limits

    ready = cache(lambda name: (_BOT_WORKLOADS.get(name) or _WORKLOADS[name][0])())
    for name in map(str.strip, sys.stdin):
        with threadpool_limits(1):
            work = ready(name)
            if name in _WORKLOADS:
                work()  # compiles, or brings its data back into the caches
            print(rate(work, float(sys.argv[1]), _cpu_time), flush=True)
