"""Ending a process and its children.

Run as a script with a process id, it does so when its input closes. That happens however the process that
started it ends, even if that is killed outright. It imports little, to start quickly.
"""

import os
import sys


def kill_tree(pid: int) -> None:
    """`pid` must lead a process group of its own."""
    try:
        if sys.platform == "win32":
            import subprocess

            subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
        else:
            os.killpg(pid, 9)
    except OSError:  # it has gone already
        pass


if __name__ == "__main__":
    os.read(0, 1)
    kill_tree(int(sys.argv[1]))
