"""`workers=2` from scripts as people write them: with no main guard, and with bots of their own."""

import multiprocessing
import os
import subprocess
import sys

import arena_bots
import pytest

from eights_agents import arena
from eights_agents.arena._executors import local
from eights_env import Rules

SCRIPT = """
import functools, os, threading
from eights_agents import arena

PARENT, LOCK = os.getpid(), threading.Lock()

@functools.cache
def cached(action):
    return action and cached(action - 1) + 1

class Bot:
    def act(self, view):
        {}
        return view.legal_actions[0]

try:
    print(arena.run([Bot(), "uniform"], "must-play", games=4, seed=0, workers=2).to_dict()["forfeits"])
except (ValueError, ChildProcessError) as error:
    print(error)
"""


def run_script(folder, line):
    (folder / "script.py").write_text(SCRIPT.format(line))
    (folder / "work").mkdir()
    for name in ("random", "signal"):
        (folder / "work" / f"{name}.py").write_text("raise SystemExit('a file stood in for a module')")
    command = [sys.executable, folder / "script.py"]
    return subprocess.run(command, cwd=folder / "work", capture_output=True, text=True, timeout=600)


def test_a_scripts_own_bot_plays_in_the_users_environment_and_prints_to_standard_error(tmp_path):
    # One string, so that two workers' words cannot interleave.
    run = run_script(tmp_path, "print('%s,%s ' % (os.getpid() != PARENT, 'PYTHONSAFEPATH' in os.environ))")
    assert run.stdout == "0\n"
    assert set(run.stderr.split()) == {"True,False"}


def test_a_scripts_cached_helper_goes_to_the_workers_too(tmp_path):
    run = run_script(tmp_path, "assert cached(3) == 3 and cached.cache_info().currsize == 4")
    assert (run.stdout, run.stderr) == ("0\n", "")


@pytest.mark.parametrize(
    ("line", "message"),
    [("LOCK.locked()", "cannot be sent to workers"), ("os._exit(1)", "a worker process died")],
)
def test_a_failure_is_one_line(tmp_path, line, message):
    run = run_script(tmp_path, line)
    assert message in run.stdout
    assert (run.stdout.count("\n"), run.stderr) == (1, "")


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
def test_a_helper_that_has_lost_its_parent_ends_with_the_workers(tmp_path):
    script, pids = tmp_path / "bot.sh", tmp_path / "pids"
    script.write_text(f"(sleep 120 & echo $! >> {pids})\nexec {arena_bots.command('honest')[4:]}\n")
    before = dict(os.environ)
    arena.run([f"cmd:sh {script}", "uniform"], Rules(target=None), games=4, workers=2)
    helpers = [int(pid) for pid in pids.read_text().split()]
    assert len(helpers) > 1
    arena_bots.assert_all_end(helpers)
    assert dict(os.environ) == before


def moves_with_two_workers(found):
    found.put(arena.run([arena_bots.First(), "uniform"], Rules(target=None), 8, 1, workers=2).moves)


@pytest.mark.skipif(os.name != "posix", reason="forks")
def test_a_daemonic_process_may_ask_for_workers():
    context = multiprocessing.get_context("fork")
    expected = arena.run([arena_bots.First(), "uniform"], Rules(target=None), 8, 1).moves
    found = context.SimpleQueue()
    process = context.Process(target=moves_with_two_workers, args=(found,), daemon=True)
    process.start()
    process.join()
    assert process.exitcode == 0
    assert found.get() == expected


def test_windows_gets_no_more_workers_than_it_can_wait_on(monkeypatch):
    monkeypatch.setattr(local, "_in_workers", lambda units, roster, count: count)
    monkeypatch.setattr(sys, "platform", "win32")
    assert [local.play_locally(iter(range(500)), None, workers) for workers in (8, 100)] == [8, 60]
