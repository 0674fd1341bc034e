"""Measurements that need a process of their own: `python -m benchmarks.probes NAME` prints one as JSON."""

import hashlib
import json
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent


class Probed(NamedTuple):
    value: Any
    seconds: float
    stderr: str


def run(name: str, *numbers: int, folder: Path = ROOT, variables: Mapping[str, str] | None = None) -> Probed:
    """Run a probe, on the copy of `eights_env` that is in `folder`."""
    command = [sys.executable, "-m", "benchmarks.probes", name, *map(str, numbers)]
    start = time.perf_counter()
    ran = subprocess.run(
        command,
        cwd=folder,
        env={**os.environ, **(variables or {})},
        capture_output=True,
        text=True,
        timeout=300,
    )
    if ran.returncode:
        raise RuntimeError(f"the probe {name} failed:\n{ran.stderr}")
    return Probed(json.loads(ran.stdout), time.perf_counter() - start, ran.stderr)


def imports() -> list[str]:
    import eights_env  # noqa: F401

    return sorted({"torch", "numba", "llvmlite"} & set(sys.modules))


def first_step() -> int:
    """The cards in all hands after one step, which a change to the deal would alter."""
    from eights_env import Batch, observation

    games = Batch(size=16, seed=0)
    games.step(games.random_actions())
    return int(observation.read(games.observe()[0], "hand_sizes").sum())


def _resident() -> int:
    import psutil

    return int(psutil.Process().memory_info().rss)


def peak_bytes(size: int) -> int:
    """Of a whole process that steps a batch, and keeps its observations in one pair of arrays."""
    from eights_env import Batch

    games = Batch(size=size, seed=0)
    out, peak = games.observe(), 0
    for _ in range(3):
        outcome = games.step(games.random_actions())
        games.observe(out=out)
        peak = max(peak, _resident())
        del outcome
    status = Path("/proc/self/status")  # Linux keeps the true peak
    return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 if status.exists() else peak


def growth_bytes(steps: int) -> int:
    from benchmarks import ours

    play = ours.batch()
    for _ in range(20):
        play()
    before = _resident()
    while steps > 0:
        steps -= play()
    return _resident() - before


def _outcome(threads: int) -> str:
    from eights_env import Batch

    games, digest = Batch("action", 2**15, seed=0, threads=threads), hashlib.sha256()
    for _ in range(40):
        digest.update(games.step(games.random_actions())[0])
    digest.update(games.observe()[0])
    return digest.hexdigest()


def company() -> list[str]:
    """Digests of the same play, under threads and beside other users of threads and processes."""
    outcomes = [_outcome(1), _outcome(2)]
    import torch

    torch.set_num_threads(2)
    torch.ones(512, 512).matmul(torch.ones(512, 512))
    outcomes.append(_outcome(2))
    for method in {"fork", "spawn"} & set(multiprocessing.get_all_start_methods()):
        with multiprocessing.get_context(method).Pool(1) as pool:
            outcomes.append(pool.apply_async(_outcome, (2,)).get(120))
    return outcomes


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*map(int, sys.argv[2:]))))
