"""The second process of a first run."""

import subprocess
import sys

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
    done = subprocess.run(
        [sys.executable, "-P", "-m", _arena_compiling.__name__], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
