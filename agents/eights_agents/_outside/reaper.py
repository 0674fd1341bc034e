"""Ending processes and removing folders when the process that owns them ends, even if it is killed outright.

Each owner runs this file once, as a script that acts when its input closes. It imports little, to start quickly.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from functools import cache
from typing import Any

# For Popen: a group of its own, which Ctrl-C does not reach, and which can be killed as one.
DETACHED: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}


def kill_tree(pid: int) -> None:
    """`pid` must lead a process group of its own."""
    with contextlib.suppress(OSError):  # it has gone already
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
        else:
            os.killpg(pid, 9)


def watch(pid_or_folder: int | str, watched: bool = True) -> None:
    with contextlib.suppress(BrokenPipeError):  # someone has killed the reaper
        os.write(_reaper(os.getpid()), json.dumps([pid_or_folder, watched]).encode() + b"\n")


@cache
def _reaper(owner: int) -> int:
    """The pipe to it. A forked copy of the owner gets a reaper of its own."""
    source, sink = os.pipe()
    command = [sys.executable, "-I", "-S", __file__]
    process = subprocess.Popen(command, stdin=source, cwd=sys.prefix, **DETACHED)
    os.close(source)
    if hasattr(os, "fork"):
        process.wait()
    return sink


def _reap() -> None:
    for item, watched in dict(map(json.loads, sys.stdin)).items():
        if watched and isinstance(item, int):
            kill_tree(item)
        elif watched:
            shutil.rmtree(item, ignore_errors=True)


# It forks to leave its owner's family, since loky and Ray kill a worker's descendants along with it.
if __name__ == "__main__" and not (hasattr(os, "fork") and os.fork()):
    _reap()
