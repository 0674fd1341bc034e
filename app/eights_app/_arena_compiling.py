"""A first run's second process. It compiles the arena's moves into the cache while the first compiles the bots.

Nothing waits for it: whatever is not in the cache when it is needed is compiled as usual.
"""

import subprocess
import sys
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
                    subprocess.Popen(command, stdin=none, stdout=none, stderr=none)
                )
                ending.callback(process.kill)

    with ExitStack() as ending, on_first_compile(start):
        yield


if __name__ == "__main__":
    Batch(size=1).step([-1])  # a run needs this first
    arena.run(["random", "random"], games=2)
