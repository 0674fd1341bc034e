"""The sections that measure today's code beside release 1.0, each in processes of its own."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from statistics import median
from typing import NamedTuple, Protocol

from benchmarks import release_1
from benchmarks.measuring import Effort, Table, ratios, spread, verdict

_FIRST_ARENA_SECONDS = 10


class _Row(NamedTuple):
    label: str
    workload: str  # a name in `worker.py`
    target: float  # times release 1.0's rate
    in_release_1: str | None = None  # the workload there, if it is another
    is_long: bool = False


_ROWS = (
    _Row("`Batch.advance`, against 1.0's `observe` and `step`", "advance", 1.5, "batch"),
    _Row("`Batch`: `observe` and `step`", "batch", 0.95),
    _Row("`Batch`: `step` alone", "step", 0.95),
    _Row("`Batch`, NumPy", "numpy", 1.6),
    _Row("`Game`", "game", 0.95),
    _Row("`EightsVecEnv`", "vec_env", 2),
    _Row("`normal-1`: `act(view)`", "act", 4),
    _Row("`normal-1`: `act_batch`", "act_batch", 1.5),
    _Row("Two `act(view)` bots from files, in the arena", "file_bots", 4, is_long=True),
)


class _Measure(Protocol):
    def __call__(self, workload: str, seconds: float) -> float: ...


@contextmanager
def _worker(environment: Mapping[str, str] | None) -> Iterator[_Measure]:
    command = sys.executable, "-P", "-m", "benchmarks.worker"
    with subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def measure(workload: str, seconds: float) -> float:
            assert process.stdin is not None
            assert process.stdout is not None
            print(json.dumps([workload, seconds]), file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise RuntimeError(f"the workload {workload} failed")
            return float(answer)

        yield measure


def release(effort: Effort) -> Table:
    rows = []
    with _worker(release_1.environment()) as then, _worker(release_1.todays_environment()) as now:
        for row in _ROWS:
            old, new = [], []
            # Many short turns, since the machine's speed drifts within a second.
            repeats = effort.long_repeats if row.is_long else 3 * effort.repeats
            seconds = effort.seconds * (1 if row.is_long else 1 / 3)
            for _ in range(repeats):
                old.append(then(row.in_release_1 or row.workload, seconds))
                new.append(now(row.workload, seconds))
            gains = ratios(new, old)
            microseconds = (spread([1e6 / rate for rate in rates]) for rates in (old, new))
            met = verdict(median(gains) >= row.target)
            rows.append((row.label, *microseconds, spread(gains, "x"), f"{row.target}x", met))
    return Table(("Path", "Release 1.0, µs", "Now, µs", "Times as fast", "Target", "Met"), rows)


def _arena_seconds(environment: Mapping[str, str], cache: str) -> float:
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-P", "-m", "eights_app", "arena", "easy", "normal"],
        env={**environment, "NUMBA_CACHE_DIR": cache},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        check=True,
    )
    return time.perf_counter() - start


def first(effort: Effort) -> Table:
    """The first command that people run, with nothing compiled, and the same command again."""
    old, new, again = [], [], []
    for _ in range(min(effort.long_repeats, 2)):
        with tempfile.TemporaryDirectory() as then, tempfile.TemporaryDirectory() as now:
            old.append(_arena_seconds(release_1.environment(), then))
            new.append(_arena_seconds(release_1.todays_environment(), now))
            again.append(_arena_seconds(release_1.todays_environment(), now))
    row = "`eights arena easy normal`", *(spread(each, " s") for each in (old, new, again))
    target = f"first run under {_FIRST_ARENA_SECONDS} s", verdict(median(new) < _FIRST_ARENA_SECONDS)
    header = "Command", "First run, release 1.0", "First run", "Second run", "Target", "Met"
    return Table(header, [(*row, *target)])
