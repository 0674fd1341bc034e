"""Runs that release 1.0 began and did not finish.

Run as a script under release 1.0, this writes their folders, and what the arena's runs give when left to finish.
"""

import contextlib
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from eights_agents import arena
from eights_env import Rules

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from release_1.digests import FIXTURES, counts, require_release_1, write_json

RECORD = "matches.jsonl"

# Files are named from the working folder, so that no fixture holds a path.
ARENA_RUNS = {
    "arena-built-in": partial(arena.run, ["easy", "random"], Rules(target=None), games=17_000, seed=31),
    "arena-file-bot": partial(
        arena.run, ["bot.py:Bot", "easy"], Rules(target=None), games=8, seed=32, record=RECORD
    ),
    "arena-hard": partial(arena.run, ["hard", "easy"], Rules(max_moves=30, max_hands=2), games=8192, seed=33),
    "compare": partial(arena.compare, "easy", "easy", Rules(target=None), margin=0.012, seed=34),
}
RESUMABLE = ("arena-built-in", "arena-file-bot", "compare")

RECIPE = """
seed = 3
widths = [8, 8, 8, 8]
games = 64
rollout = 1024
minibatch = 256
checks = 2
check_games = 20

[[stages]]
name = "first"
steps = 3000

[[stages]]
name = "second"
start = "first"
steps = 10000
tables = [{ preset = "action", players = [2, 3], single_hand = true }]
opponents = { easy = 1, first = 1, past = 2 }
snapshots = 2
snapshot_every = 2000
"""


def figures(result):
    """What must match exactly, and what may differ in its last digits."""
    exact = counts(result) | {"complete": result.complete, "verdict": getattr(result, "verdict", None)}
    return {"exact": exact, "intervals": [float(end) for agent in result.agents for end in agent.interval]}


def stop_after(units):
    reports = []

    def progress(played, most):
        reports.append(played)
        if len(reports) > units:
            raise KeyboardInterrupt

    return progress


def write_arena_runs():
    shutil.copy(FIXTURES / "bot.py", "bot.py")
    stopped, finished = {}, {}
    for name, run in ARENA_RUNS.items():
        try:
            run(out=name, progress=stop_after(2 if name == "arena-file-bot" else 1))
        except arena.Interrupted as stop:
            stopped[name] = figures(stop.result)
        assert not stopped[name]["exact"]["complete"], name
        keep(name)
        if name in RESUMABLE:
            finished[name] = figures(run())
    shutil.copy(RECORD, FIXTURES / RECORD)
    write_json("arena.json", {"stopped": stopped, "finished": finished})


def write_training_run():
    Path("recipe.toml").write_text(RECIPE)
    folder = Path("training")
    log = folder / "log.csv"
    command = [sys.executable, "-m", "eights_app", "train", "recipe.toml", "--out", folder, "--cores", "1"]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as child:
        # By its first check the second stage has snapshots and best weights to save.
        while not (
            log.exists() and any(",second," in row and "arena/" in row for row in log.read_text().split())
        ):
            assert child.poll() is None
            time.sleep(0.002)
        child.send_signal(signal.SIGINT)
    assert (folder / "checkpoint.safetensors").exists()
    # Resuming reads neither, and TensorBoard's files bear the host's name.
    shutil.rmtree(folder / "tensorboard")
    (folder / "curve.png").unlink()
    keep("training")


def keep(name):
    shutil.rmtree(FIXTURES / name, ignore_errors=True)
    shutil.copytree(name, FIXTURES / name)


if __name__ == "__main__":
    require_release_1()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_arena_runs()
        write_training_run()
