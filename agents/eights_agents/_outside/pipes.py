"""Sending a child process requests and reading its lines, without ever waiting longer than asked."""

import contextlib
import os
import queue
import select
import threading
from typing import IO

_READ_BYTES = 65536


class PolledPipes:
    """Pipes that the calling thread polls, which spares each request two switches between threads."""

    def __init__(self, sink: IO[bytes], source: IO[bytes], max_line: int) -> None:
        self._sink, self._source, self._max_line = sink, source, max_line
        self._out, self._in = sink.fileno(), source.fileno()
        self._unsent: bytes | memoryview = b""
        self._unread, self._ended = b"", False
        os.set_blocking(self._out, False)
        self._reading, self._both = select.poll(), select.poll()
        self._reading.register(self._in, select.POLLIN)
        self._both.register(self._in, select.POLLIN)
        self._both.register(self._out, select.POLLOUT)

    def send(self, request: bytes) -> None:
        self._write(bytes(self._unsent) + request if self._unsent else request)

    def receive(self, seconds: float) -> bytes | None:
        """Return the next line, or None if there is none yet. It has no line end if it is too long, or the last."""
        if b"\n" not in self._unread and not self._ended:
            for ready, _ in (self._both if self._unsent else self._reading).poll(seconds * 1000):
                if ready == self._out:
                    self._write(self._unsent)
                elif chunk := os.read(ready, _READ_BYTES):
                    self._unread += chunk
                else:
                    self._ended = True
        end = self._unread.find(b"\n", 0, self._max_line) + 1
        if not end:
            if not self._ended and len(self._unread) < self._max_line:
                return None
            end = self._max_line
        line, self._unread = self._unread[:end], self._unread[end:]
        return line

    def close_input(self) -> None:
        self._sink.close()

    def close(self) -> None:
        self._sink.close()
        self._source.close()

    def _write(self, data: bytes | memoryview) -> None:
        try:
            sent = os.write(self._out, data)
        except BlockingIOError:
            sent = 0
        except BrokenPipeError:
            sent, self._ended = len(data), True
        self._unsent = memoryview(data)[sent:] if sent < len(data) else b""


class ThreadedPipes:
    """The same for Windows, where only a thread can wait on a pipe."""

    def __init__(self, sink: IO[bytes], source: IO[bytes], max_line: int) -> None:
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._converse, args=(sink, source, max_line), daemon=True).start()

    def send(self, request: bytes) -> None:
        self._requests.put(request)

    def receive(self, seconds: float) -> bytes | None:
        try:
            return self._answers.get(timeout=seconds)
        except queue.Empty:
            return None

    def close_input(self) -> None:
        self._requests.put(None)

    close = close_input

    def _converse(self, sink: IO[bytes], source: IO[bytes], max_line: int) -> None:
        with source:
            with contextlib.suppress(OSError, ValueError), sink:
                while (request := self._requests.get()) is not None:
                    sink.write(request)
                    sink.flush()
                    self._answers.put(source.readline(max_line))
            self._answers.put(b"")


Pipes: type[PolledPipes | ThreadedPipes] = PolledPipes if hasattr(select, "poll") else ThreadedPipes
