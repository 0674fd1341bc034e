"""Ending processes and removing folders when the process that owns them ends, even if it is killed outright.

Each owner runs this file once, as a script that acts when its input closes. It imports little, to start quickly.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from typing import Any, NamedTuple

# For Popen: a group of its own, which Ctrl-C does not reach, and which can be killed as one.
DETACHED: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}

_pipe: int | None = None  # to this process's reaper


class Family(NamedTuple):
    """A process that was started DETACHED, and all that it starts in turn."""

    pid: int
    born: float  # as psutil tells it; no older process need be looked at
    mark: str  # an environment variable, which identifies descendants that leave its process group

    def kill(self) -> None:
        import psutil

        killed: set[psutil.Process] = set()
        found = self._members()  # first, since the leader's death would orphan its children
        if sys.platform != "win32":
            with contextlib.suppress(OSError):  # it has gone already
                os.killpg(self.pid, 9)
        while found:
            for process in found:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            killed |= found
            found = self._members() - killed  # any that they started meanwhile

    def _members(self) -> set[Any]:
        import psutil

        members = set()
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.create_time() >= self.born - 1 and self.mark in process.environ():
                    members |= {process, *process.children(recursive=True)}
        return members


def watch(family_or_folder: Family | str, watched: bool = True) -> None:
    global _pipe
    if _pipe is None:
        _pipe = _start()
    with contextlib.suppress(BrokenPipeError):  # someone has killed the reaper
        os.write(_pipe, json.dumps([family_or_folder, watched]).encode() + b"\n")


def _start() -> int:
    import psutil

    source, sink = os.pipe()
    libraries = os.path.dirname(psutil.__path__[0])  # noqa: PTH120
    command = [sys.executable, "-I", "-S", __file__, libraries]
    process = subprocess.Popen(command, stdin=source, cwd=sys.prefix, **DETACHED)
    os.close(source)
    if hasattr(os, "fork"):
        process.wait()
    return sink


def _forget() -> None:
    """Close the pipe in a forked copy of the owner, which would keep the owner's reaper waiting."""
    global _pipe
    if _pipe is not None:
        os.close(_pipe)
        _pipe = None


def _reap() -> None:
    sys.path.append(sys.argv[1])
    left: set[Family | str] = set()
    for item, watched in map(json.loads, sys.stdin):
        (left.add if watched else left.discard)(item if isinstance(item, str) else Family(*item))
    for each in sorted(left, key=lambda each: isinstance(each, str)):
        if isinstance(each, Family):
            each.kill()
        else:
            shutil.rmtree(each, ignore_errors=True)


if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=_forget)

# It forks to leave its owner's family, since loky and Ray kill a worker's descendants along with it.
if __name__ == "__main__" and not (hasattr(os, "fork") and os.fork()):
    _reap()
