"""A child process that answers each request with one line, and can neither hang its parent nor outlive it."""

import contextlib
import os
import queue
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Mapping, Sequence
from typing import IO, cast

from eights_agents._outside import reaper
from eights_env._agent import BotFault
from eights_env._support import printable, printable_lines

START_SECONDS = 60.0
MAX_OUTPUT = 2**20  # bytes on standard error between two answers
_TAIL = 2000
_POLL_SECONDS = 0.2  # Windows notices Ctrl-C only between waits
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# Our child interpreters compute on one thread, and a bot that loops over a set of strings repeats its moves.
CHILD_SETTINGS = dict.fromkeys(_THREAD_LIMITS, "1") | {
    "PYTHONHASHSEED": "0",
    "PYTHONIOENCODING": "utf-8:replace",
    "PYTHONUNBUFFERED": "1",
}


class _Log:
    """Drains a program's standard error, and keeps the end of it."""

    def __init__(self, echo: bool) -> None:
        self.echo, self.size, self.tail = echo, 0, b""

    def drain(self, stream: IO[bytes], answers: "queue.SimpleQueue[bytes]") -> None:
        with stream:
            while chunk := os.read(stream.fileno(), 65536):
                self.size += len(chunk)
                self.tail = (self.tail + chunk)[-_TAIL:]
                if self.size > MAX_OUTPUT:
                    answers.put(b"")
                elif self.echo:
                    sys.stderr.write(printable_lines(chunk.decode(errors="replace")))

    def last_words(self) -> str:
        lines = [line.strip() for line in self.tail.decode(errors="replace").splitlines() if line.strip()]
        telling = [line for line in lines if "error" in line.lower()] or lines
        return f": {printable(telling[-1])[:200]}" if lines else ""


class Program:
    """After any BotFault the process is gone, and `running` is false. `max_line` bounds an answer."""

    def __init__(
        self, words: Sequence[str], max_line: int, echo: bool, environment: Mapping[str, str] | None = None
    ) -> None:
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                words, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, **reaper.DETACHED
            )
        except OSError as error:
            raise BotFault(f"could not be started: {words[0]}: {error.strerror}", "exit") from None
        reaper.watch(self._process.pid)
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._end = weakref.finalize(self, _end, self._process, self._requests, os.getpid())
        self._max_line, self._log = max_line, _Log(echo)
        # Threads do all reading and writing, since only they can wait on a pipe on every system.
        talk = self._process, self._requests, self._answers, max_line
        threading.Thread(target=_converse, args=talk, daemon=True).start()
        self._drainer = threading.Thread(
            target=self._log.drain, args=(self._process.stderr, self._answers), daemon=True
        )
        self._drainer.start()

    @property
    def running(self) -> bool:
        return self._end.alive

    def ask(self, request: bytes, seconds: float) -> bytes:
        """Send `request`, and return the line that comes back within `seconds`."""
        self._requests.put(request)
        try:
            line = self._wait(seconds)
            if self._log.size > MAX_OUTPUT:
                raise BotFault(f"printed more than {MAX_OUTPUT:,} bytes for one move", "flood")
            if len(line) == self._max_line and not line.endswith(b"\n"):
                raise BotFault(f"answered with a line of more than {self._max_line:,} bytes", "flood")
            if not line.endswith(b"\n"):
                raise self._exit_fault()
        except BaseException:  # Ctrl-C too: a late answer would be taken for the next one
            self.kill()
            raise
        self._log.size = 0
        return line

    def close(self) -> None:
        """Close its input, which asks it to exit, and kill it if it has not after a second."""
        self._requests.put(None)
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1.0)
        finally:
            self.kill()

    def kill(self) -> None:
        self._end()

    def _wait(self, seconds: float) -> bytes:
        deadline, exited = time.monotonic() + seconds, False
        while True:
            with contextlib.suppress(queue.Empty):
                return self._answers.get(timeout=max(0.0, min(deadline - time.monotonic(), _POLL_SECONDS)))
            if exited:  # and a child of its own holds the pipe open
                return b""
            exited = self._process.poll() is not None
            if not exited and time.monotonic() >= deadline:
                raise BotFault(f"gave no answer within {seconds:g} s", "timeout")

    def _exit_fault(self) -> BotFault:
        try:
            status = self._process.wait(1.0)
        except subprocess.TimeoutExpired:
            return BotFault("closed its output", "exit")
        self._drainer.join(_POLL_SECONDS)
        how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        return BotFault(how + self._log.last_words(), "exit")


def _converse(
    process: "subprocess.Popen[bytes]",
    requests: "queue.SimpleQueue[bytes | None]",
    answers: "queue.SimpleQueue[bytes]",
    max_line: int,
) -> None:
    sink, source = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
    with source:
        with contextlib.suppress(OSError, ValueError), sink:
            while (request := requests.get()) is not None:
                sink.write(request)
                sink.flush()
                answers.put(source.readline(max_line))
        answers.put(b"")


def _end(process: "subprocess.Popen[bytes]", requests: "queue.SimpleQueue[bytes | None]", owner: int) -> None:
    if os.getpid() != owner:  # a forked copy of the owner is exiting
        return
    reaper.kill_tree(process.pid)
    reaper.watch(process.pid, False)
    process.kill()
    process.wait()
    requests.put(None)
