"""The sections that measure memory and start-up."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import probes
from benchmarks.measuring import Effort, Table, checks, figure, spread
from eights_env._engine.state import STATE

_NOTICE = "compiling"
_RULE, _CHANGED_RULE = "rules.cards_dealt", "rules.cards_dealt + 1"


def memory(effort: Effort) -> Table:
    games = min(effort.largest, 1_000_000)
    peak = probes.run("peak_bytes", games).value / 1e9
    growth = probes.run("growth_bytes", effort.endurance).value / 1e6
    return checks(
        ("State of a game", f"{STATE.itemsize} bytes", "512 bytes", STATE.itemsize <= 512),
        (
            f"Peak of a process with {games:,} games and their observations",
            f"{peak:.1f} GB",
            "1.5 GB",
            peak <= 1.5,
        ),
        (f"Growth over {effort.endurance:,} steps", f"{growth:.1f} MB", "under 1 MB", growth < 1),
    )


def _fresh_copy(folder: Path) -> Path:
    """An installation that has never been run."""
    for package in ("eights_env", "benchmarks"):
        shutil.copytree(probes.ROOT / package, folder / package, ignore=shutil.ignore_patterns("__pycache__"))
    return folder


def _help_seconds() -> float:
    command = shutil.which("eights", path=Path(sys.executable).parent) or "eights"
    start = time.perf_counter()
    subprocess.run([command, "--help"], check=True, capture_output=True)
    return time.perf_counter() - start


def startup(effort: Effort) -> Table:
    heavy = probes.run("imports").value
    asking = [_help_seconds() for _ in range(effort.repeats)]
    with tempfile.TemporaryDirectory() as scratch:
        copy, own_cache = (
            _fresh_copy(Path(scratch, "writable")),
            {"NUMBA_CACHE_DIR": "", "PYTHONSAFEPATH": ""},
        )
        first, *later = (probes.run("first_step", folder=copy, variables=own_cache) for _ in range(4))
        again = [each.seconds for each in later]

        dealing = copy / "eights_env/_engine/dealing.py"
        dealing.write_text(dealing.read_text().replace(_RULE, _CHANGED_RULE))
        obeyed = probes.run("first_step", folder=copy, variables=own_cache).value > first.value

        # A file stands where each cache folder would go: unlike permissions, that stops root too.
        locked = _fresh_copy(Path(scratch, "locked"))
        for package in list(locked.rglob("__init__.py")):
            package.with_name("__pycache__").touch()
        nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(locked / "eights_env/__pycache__"))
        works = probes.run("first_step", folder=locked, variables=own_cache | nowhere).value == first.value

    said = _NOTICE in first.stderr
    return checks(
        (
            "PyTorch or a compiler loaded by `import eights_env`",
            ", ".join(heavy) or "neither",
            "neither",
            not heavy,
        ),
        (
            "First start, to the first step",
            f"{figure(first.seconds)} s in one run, {'with' if said else 'without'} a notice",
            "20 s, with a notice",
            said and first.seconds < 20,
        ),
        ("Later starts", spread(again, " s"), "2 s", statistics.median(again) < 2),
        ("`eights --help`", spread(asking, " s"), "0.5 s", statistics.median(asking) < 0.5),
        ("A rule changed after compiling", "obeyed" if obeyed else "ignored", "obeyed", obeyed),
        ("No folder to write a cache to", "same result" if works else "other result", "same result", works),
    )
