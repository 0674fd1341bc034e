"""Telling the arena that a hosted bot is waiting for Numba, as one that uses ours does on its first move.

Killing it for that would throw the work away, and it would be as slow again in every match.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

NOTICE = b"compiling\n"


class Notifier:
    """Writes NOTICE, at most once for a request, when Numba is imported, compiles or reads its cache."""

    def __init__(self, answers: IO[bytes]) -> None:
        self._answers, self._lock = answers, threading.Lock()
        self._armed = self._listening = self.has_notified = False
        sys.meta_path.insert(0, self)

    @contextmanager
    def watching(self) -> Iterator[None]:
        # Importing Numba only to listen to it would slow the start of every bot.
        if not self._listening and (events := sys.modules.get("numba.core.event")):
            events.Listener.register(Notifier)
            events.register("numba:compiler_lock", self)
            self._listening = True
        self._armed, self.has_notified = True, False
        try:
            yield
        finally:
            with self._lock:
                self._armed = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name == "numba":
            self.notify()

    def notify(self, event: object = None) -> None:
        with self._lock:
            if self._armed:
                self._armed, self.has_notified = False, True
                self._answers.write(NOTICE)
                self._answers.flush()
