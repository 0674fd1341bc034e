"""A child process that answers each request with one line, and can neither hang its parent nor outlive it."""

import codecs
import contextlib
import os
import secrets
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, cast

import psutil

from eights_agents._outside import pipes, reaper
from eights_env._agent import TICK_SECONDS, BotFault, Stopwatch, too_slow
from eights_env._support import ONE_THREAD, printable, printable_lines, quoted

START_SECONDS = 60.0
MAX_OUTPUT = 2**20  # bytes on standard error between two answers
_TAIL = 2000
_NOT_FOUND = 127  # the status of `env` when there is no such interpreter
# Our child interpreters compute on one thread, and a bot that loops over a set of strings repeats its moves.
CHILD_SETTINGS = ONE_THREAD | {
    "PYTHONHASHSEED": "0",
    "PYTHONIOENCODING": "utf-8:replace",
    "PYTHONUNBUFFERED": "1",
}


class _Log:
    """Drains a program's standard error, and keeps the end of it."""

    def __init__(self, echo: bool) -> None:
        self.echo, self.size, self.tail = echo, 0, b""

    def drain(self, stream: IO[bytes]) -> None:
        with stream:
            while chunk := os.read(stream.fileno(), 65536):
                self.size += len(chunk)
                self.tail = (self.tail + chunk)[-_TAIL:]
                if self.echo and self.size <= MAX_OUTPUT:
                    sys.stderr.write(printable_lines(chunk.decode(errors="replace")))

    def last_words(self) -> str:
        lines = [line.strip() for line in self.tail.decode(errors="replace").splitlines() if line.strip()]
        telling = [line for line in lines if "error" in line.lower()] or lines
        return f": {printable(telling[-1])[:200]}" if lines else ""


class Program:
    """A child process, whose answers have at most `max_line` bytes. After any BotFault it is gone."""

    def __init__(
        self, words: Sequence[str], max_line: int, echo: bool, environment: Mapping[str, str] | None = None
    ) -> None:
        pipe, mark = subprocess.PIPE, f"EIGHTS_BOT_{secrets.token_hex(8).upper()}"
        marked = {**(os.environ if environment is None else environment), mark: "1"}
        try:
            process = subprocess.Popen(
                words, stdin=pipe, stdout=pipe, stderr=pipe, env=marked, **reaper.DETACHED
            )
        except OSError as error:
            is_missing = isinstance(error, FileNotFoundError)
            reason = _fault_in_first_line(words[0], is_missing) or f"{words[0]}: {error.strerror}"
            raise BotFault(f"could not be started: {reason}", "exit") from None
        family = reaper.Family(process.pid, _birth(process.pid), mark)
        reaper.watch(family)
        self._process, self._owner, self._max_line, self._log = process, os.getpid(), max_line, _Log(echo)
        self._file = words[0]
        self._pipes = pipes.Pipes(cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout), max_line)
        self._end = weakref.finalize(self, _end, process, family, self._pipes, self._owner)
        self._drainer = threading.Thread(target=self._log.drain, args=(process.stderr,), daemon=True)
        self._drainer.start()

    @property
    def running(self) -> bool:
        """Return whether it can be asked. It cannot from a forked copy of its owner, which must start its own."""
        return self._end.alive and self._owner == os.getpid()

    def ask(self, request: bytes, seconds: float) -> bytes:
        """Send `request`, and return the line that comes back within `seconds`."""
        try:
            self._pipes.send(request)
            line = self._wait(seconds)
            if self._log.size > MAX_OUTPUT:
                raise BotFault(f"printed more than {MAX_OUTPUT:,} bytes for one move", "flood")
            if not line.endswith(b"\n"):
                if len(line) == self._max_line:
                    raise BotFault(f"answered with a line of more than {self._max_line:,} bytes", "flood")
                raise self._exit_fault()
        except BaseException:  # Ctrl-C too: a late answer would be taken for the next one
            self.kill()
            raise
        self._log.size = 0
        return line

    def close(self) -> None:
        """Close its input, which asks it to exit, and kill it if it has not after a second."""
        if not self.running:
            return
        self._pipes.close_input()
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1.0)
        finally:
            self.kill()

    def kill(self) -> None:
        self._end()

    def _wait(self, seconds: float) -> bytes:
        stopwatch, left, exited = Stopwatch(), seconds, False
        # In short waits, also because Windows notices Ctrl-C only between them.
        while (line := self._pipes.receive(min(left, TICK_SECONDS))) is None:
            if exited or self._log.size > MAX_OUTPUT:  # a child of its own may hold the pipe open
                return b""
            exited, left = self._process.poll() is not None, max(0.0, seconds - stopwatch.elapsed())
            if not exited and not left:
                raise too_slow(seconds)
        return line

    def _exit_fault(self) -> BotFault:
        try:
            status = self._process.wait(1.0)
        except subprocess.TimeoutExpired:
            return BotFault("closed its output", "exit")
        if status == _NOT_FOUND and (reason := _fault_in_first_line(self._file)):
            return BotFault(f"could not be started: {reason}", "exit")
        self._drainer.join(TICK_SECONDS)
        how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        return BotFault(how + self._log.last_words(), "exit")


def _fault_in_first_line(program: str, is_missing: bool = False) -> str | None:
    """Say what is wrong with a script's #! line, if anything. The system blames the script or its interpreter."""
    with contextlib.suppress(OSError), Path(program).open("rb") as file:
        if (line := file.readline(200)).startswith(codecs.BOM_UTF8 + b"#!"):
            return f"{program} has a byte order mark (BOM), which hides its #! line; save it without one"
        if line.startswith(b"#!") and line.endswith(b"\r\n"):
            return f"{program} has Windows line endings (CRLF), which spoil its #! line; save it with LF"
        if line.startswith(b"#!") and is_missing:
            return f"the #! line of {program} names {quoted(os.fsdecode(line[2:].strip()))}, which is missing"
    return None


def _birth(pid: int) -> float:
    try:
        return float(psutil.Process(pid).create_time())
    except psutil.Error:  # it has exited already
        return time.time()


def _end(
    process: "subprocess.Popen[bytes]",
    family: reaper.Family,
    ends: pipes.PolledPipes | pipes.ThreadedPipes,
    owner: int,
) -> None:
    if os.getpid() != owner:  # a forked copy of the owner has no more use for it
        return
    family.kill()
    reaper.watch(family, False)
    process.kill()
    process.wait()
    ends.close()
