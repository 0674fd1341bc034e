"""Supervising another process: its pipes, its children, and forked copies of its owner."""

import os
import subprocess
import sys

import arena_bots
import gymnasium
import numpy as np
import pytest

import eights_env
from eights_agents import load
from eights_agents._outside import pipes
from eights_agents._outside.program import Program
from eights_env._agent import BotFault

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork")

# Each of its helpers has a session of its own. One has lost its parent, and one its environment.
DETACHING = """
import os, subprocess, sys
sleep = [sys.executable, "-S", "-c", "import time; time.sleep(120)"]
print(subprocess.Popen(sleep, start_new_session=True, env={}).pid, end=" ", flush=True)
if not os.fork():
    print(subprocess.Popen(sleep, start_new_session=True).pid, end="", flush=True)
    os._exit(0)
os.wait()
print(flush=True)
import time; time.sleep(120)
"""
OWNER = """
import sys
from eights_agents._outside.program import Program
program = Program([sys.executable, "-S", "-c", sys.argv[1]], 100, False)
print(program.ask(b"", 60).decode(), flush=True)
input()
"""


def python(code, max_line=100):
    return Program([sys.executable, "-S", "-c", code], max_line, False)


@pytest.fixture(params=sorted({pipes.Pipes, pipes.ThreadedPipes}, key=str))
def any_pipes(request, monkeypatch):
    monkeypatch.setattr(pipes, "Pipes", request.param)


def test_long_requests_and_answers_arrive_whole_and_in_turn(any_pipes):
    program = python("for line in open(0): print(line, len(line), sep='', flush=True)", 2**20)
    for line in (b"x" * 500_000 + b"\n", b"y\n"):
        assert program.ask(line, 60) == line
        assert int(program.ask(b"", 60)) == len(line)
    program.close()
    assert not program.running


@pytest.mark.parametrize(
    ("code", "seconds", "cause"),
    [
        ("import time; time.sleep(120)", 0.1, "timeout"),  # it does not even read
        ("print('half', end='')", 60, "exit"),
        ("import os, time; os.close(0); time.sleep(120)", 60, "exit"),
        ("input(); print('x' * 100, flush=True); input()", 60, "flood"),
    ],
)
def test_a_program_cannot_hold_up_its_owner(any_pipes, code, seconds, cause):
    program = python(code)
    with pytest.raises(BotFault) as fault:
        program.ask(b"x" * 500_000 + b"\n", seconds)
    assert (fault.value.cause, program.running) == (cause, False)


@posix_only
@pytest.mark.parametrize(
    ("first_line", "cause"),
    [
        (b"#!/bin/sh\r\n", "Windows line endings"),
        (b"#!/usr/bin/env sh\r\n", "Windows line endings"),
        (b"\xef\xbb\xbf#!/bin/sh\n", "byte order mark"),
        (b"#!/no/such\n", "/no/such.*missing"),
        (b"#!/usr/bin/env nosuch\n", "nosuch"),
    ],
)
def test_a_script_that_cannot_start_is_not_said_to_be_missing(first_line, cause, tmp_path):
    (script := tmp_path / "bot.sh").write_bytes(first_line)
    script.chmod(0o755)
    with pytest.raises(eights_env.InputError, match=cause):
        load(f"cmd:{script}")


# The bot stops its owner's whole family in mid-move, for longer than the limit, and a timer lets them go on.
PAUSING = """
import os, signal, subprocess, time

def act(view):
    if not os.path.exists("paused"):
        open("paused", "w").close()
        family = " ".join({str(os.getpid()), os.environ["OWNER"]})
        subprocess.run(f"kill -STOP {family}; sleep 3; kill -CONT {family}", shell=True)
        time.sleep(0.3)
    return view.legal_actions[0]
"""
PAUSED_RUN = """
import os, sys
from eights_agents import arena, load
os.environ["OWNER"] = str(os.getpid())
bot = "bot.py" if sys.argv[1] == "named" else load("bot.py")
sys.exit(arena.run([bot, "random"], "tiny", games=2, seed=1, move_timeout=2.5, workers=1).forfeits)
"""


@posix_only
@pytest.mark.parametrize("form", ["named", "object"])
def test_a_pause_of_the_whole_run_is_no_timeout(form, tmp_path):
    (tmp_path / "bot.py").write_text(PAUSING)
    subprocess.run([sys.executable, "-c", PAUSED_RUN, form], cwd=tmp_path, check=True)
    assert (tmp_path / "paused").exists()


@posix_only
def test_detached_children_end_with_their_program_and_anothers_do_not():
    program, other = python(DETACHING), python("while True: print(input(), flush=True)")
    helpers = program.ask(b"", 60).split()
    program.kill()
    assert len(helpers) == 2
    arena_bots.assert_all_end(helpers)
    assert other.ask(b"here\n", 60) == b"here\n"
    other.close()


@posix_only
def test_detached_children_end_when_the_owner_is_killed():
    ends = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OWNER, DETACHING], **ends) as owner:
        helpers = owner.stdout.readline().split()
        owner.kill()
    assert len(helpers) == 2
    arena_bots.assert_all_end(helpers)


@posix_only
def test_a_program_plays_in_forked_environments_and_still_for_its_owner():
    bot, played = load(arena_bots.command("honest")), []
    for mode, settings in (("async", {"context": "fork"}), ("sync", {})):
        envs = gymnasium.make_vec("CrazyEights-v0", 2, mode, vector_kwargs=settings, opponents=bot)
        observations, infos = envs.reset(seed=1)
        for _ in range(10):
            observations, *_, infos = envs.step(np.argmax(infos["action_mask"], axis=1))
        envs.close()
        played.append(observations)
    np.testing.assert_equal(*played)
    view = eights_env.Game(seed=0).view()
    assert bot.act(view) in view.legal_actions
    bot.close()
