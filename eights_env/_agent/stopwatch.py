"""Timing an agent's move against its limit."""

import threading
import time
import weakref
from collections.abc import Callable

from eights_env._agent.faults import BotFault

TICK_SECONDS = 0.2
_SHORTEST_PAUSE = 1.0


def too_slow(seconds: float) -> BotFault:
    return BotFault(f"gave no answer within {seconds:g} s", "timeout")


class Stopwatch:
    """Wall-clock time, without the spells in which this process was suspended, as by Ctrl-Z or a paused machine.

    Such a spell shows as a long gap between two readings, in which the process used no processor time either. So
    read it every TICK_SECONDS, or let `keep_ticking` do that.
    """

    def __init__(self) -> None:
        self._processor_time = time.process_time()
        self.restart()

    def restart(self) -> None:
        self._started = self._last_reading = time.monotonic()

    def elapsed(self) -> float:
        now, processor_time = time.monotonic(), time.process_time()
        gap = now - self._last_reading - (processor_time - self._processor_time)
        self._last_reading, self._processor_time = now, processor_time
        if gap > _SHORTEST_PAUSE:
            self._started += gap
        return now - self._started

    def exceeds(self, seconds: float) -> bool:
        return time.monotonic() - self._started > seconds and self.elapsed() > seconds

    def keep_ticking(self) -> "Stopwatch":
        """Have a thread read it for as long as it exists."""
        threading.Thread(target=_tick, args=(weakref.WeakMethod(self.elapsed),), daemon=True).start()
        return self


def _tick(reading: "weakref.WeakMethod[Callable[[], float]]") -> None:
    while read := reading():
        read()
        del read  # or the stopwatch would live on for ever
        time.sleep(TICK_SECONDS)
