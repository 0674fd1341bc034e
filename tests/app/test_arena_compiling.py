"""The second process of a first run."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import loky
import psutil
import pytest

from eights_app import _arena_compiling
from eights_env._engine.notices import announce_compiling


@pytest.mark.parametrize(("cores", "expected"), [(1, 0), (2, 1), (8, 1)])
def test_it_needs_something_to_compile_and_a_spare_core_and_ends_with_the_run(monkeypatch, cores, expected):
    monkeypatch.setattr(loky, "cpu_count", lambda: cores)
    children = psutil.Process().children
    before = set(children())
    with _arena_compiling.compiling_on_two_cores():
        assert set(children()) <= before
        announce_compiling()
        announce_compiling()
        started = set(children()) - before
    assert [each.is_running() for each in started] == [False] * expected


def test_its_work_runs_to_the_end():
    """A run would hide its failure."""
    command, pipe = [sys.executable, "-P", "-m", _arena_compiling.__name__], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stderr=pipe, text=True) as process:
        errors = process.stderr.read()
        assert process.wait() == 0, errors


def test_it_stops_when_the_run_is_killed_outright(tmp_path):
    code = """
import os, loky, psutil
from eights_app._arena_compiling import compiling_on_two_cores
from eights_env._engine.notices import announce_compiling
loky.cpu_count = lambda: 2
with compiling_on_two_cores():
    announce_compiling()
    print(psutil.Process().children()[0].pid, flush=True)
    input()
"""
    environment, pipe = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", code], stdin=pipe, stdout=pipe, env=environment) as run:
        second = psutil.Process(int(run.stdout.readline()))
        run.kill()
    with suppress(psutil.NoSuchProcess):
        while second.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.05)
    assert not list(tmp_path.rglob("*.nbc"))
