"""A first run's second process. It compiles the arena's moves into the cache while the first compiles the bots.

Nothing waits for it: whatever is not in the cache when it is needed is compiled as usual.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import loky

from eights_agents import arena
from eights_env import Batch
from eights_env._engine.api import on_first_compile


@contextmanager
def compiling_on_two_cores() -> Iterator[None]:
    """The process starts only if something has to be compiled, and does not outlive the block."""

    def start() -> None:
        if loky.cpu_count() > 1:
            with suppress(OSError):
                command, none = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
                process = ending.enter_context(
                    subprocess.Popen(command, stdin=subprocess.PIPE, stdout=none, stderr=none)
                )
                ending.callback(process.kill)

    with ExitStack() as ending, on_first_compile(start):
        yield


def _end_with_the_run() -> None:
    """Even if that is killed outright, since its end of our input then closes."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # on Windows, a wait on standard input can block imports
    threading.Thread(target=lambda: os.read(lifeline, 1) or os._exit(1), daemon=True).start()


if __name__ == "__main__":
    _end_with_the_run()
    Batch(size=1).step([-1])  # a run needs this first
    arena.run(["random", "random"], games=2)
