"""The processes of a run. Each trains its own copy of the network on its own games, and they keep in step.

They are plain child processes, so a user's script needs no main guard. They talk through pipes, on which a
waiting process sleeps, and pool their gradients in shared memory.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

import numpy as np
import psutil

from eights_agents._outside.reaper import DETACHED
from eights_agents._policy import Floats
from eights_env._support import ONE_THREAD, InputError, naming

_Value = TypeVar("_Value")

_START = (
    "import sys; sys.path[:] = sys.argv[2:]; from eights_train._workers import serve; serve(int(sys.argv[1]))"
)


class Link(NamedTuple):
    """The pipes between the leader and one worker. An exception that is sent is raised at the other end."""

    source: IO[bytes]
    sink: IO[bytes]

    def send(self, value: object) -> None:
        with suppress(OSError):  # the next `receive` tells why the other has gone
            pickle.dump(value, self.sink)
            self.sink.flush()

    def receive(self) -> Any:
        try:
            value = pickle.load(self.source)
        except (EOFError, pickle.UnpicklingError):
            raise ChildProcessError("a training process died: a bot crashed it, or memory ran out") from None
        if isinstance(value, Exception):
            raise value
        return value


class Team:
    """One process's view of those that train a stage. All must make the same calls, in the same order.

    The leader, of rank 0, is the user's process. It has a link to each worker, and a worker has one to it.
    """

    def __init__(self, rank: int = 0, size: int = 1, links: Sequence[Link] = ()) -> None:
        self.rank, self.size, self._links = rank, size, links
        self._slots: Floats | None = None  # (2, size, length)

    def gather(self, value: _Value) -> list[_Value]:
        """Everyone's value, by rank."""
        if self.rank:
            self._links[0].send(value)
            return list(self._links[0].receive())
        values = [value, *(link.receive() for link in self._links)]
        for link in self._links:
            link.send(values)
        return values

    def share(self, vector: Floats) -> Floats:
        """(size, length) everyone's vector, by rank. It holds until the next call."""
        # Two sets of slots take turns, so that a quick process cannot overwrite what a slow one still reads.
        self._slots = self._shared((2, self.size, len(vector))) if self._slots is None else self._slots[::-1]
        shared: Floats = self._slots[0]
        shared[self.rank] = vector
        self.gather(None)
        return shared

    def _shared(self, shape: tuple[int, ...]) -> Floats:
        with tempfile.TemporaryDirectory(prefix="eights-", ignore_cleanup_errors=True) as folder:
            path = self.gather(Path(folder, "gradients"))[0]
            if not self.rank:
                with naming(path):
                    path.write_bytes(np.zeros(shape, np.float32).data)
            self.gather(None)
            slots = np.asarray(np.memmap(path, np.float32, "r+", shape=shape))
            self.gather(None)  # once all have mapped the file, it can go
        return slots


class Workers(NamedTuple):
    links: Sequence[Link] = ()

    def team(self, size: int, job: Callable[[Team], object]) -> Team:
        """The leader's view of a new team, whose other members each run `job`."""
        links = self.links[: size - 1]
        for rank, link in enumerate(links, 1):
            link.send((job, rank, len(links) + 1))
        return Team(0, len(links) + 1, links)


@contextmanager
def started_workers(count: int) -> Iterator[Workers]:
    processes: list[Any] = []
    try:
        for _ in range(count):
            process = subprocess.Popen(
                [sys.executable, "-c", _START, str(os.getpid()), *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | ONE_THREAD,
                **DETACHED,  # Ctrl-C is for the leader
            )
            processes.append(process)
        yield Workers([Link(process.stdout, process.stdin) for process in processes])
    finally:
        for process in processes:
            with suppress(OSError), process:  # which closes its pipes, and waits
                process.kill()


def serve(leader: int) -> None:
    """A worker's life: the leader's jobs, one after another."""
    threading.Thread(target=_end_with, args=[leader], daemon=True).start()
    link = Link(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    # A bot that reads or prints must not touch the pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    with suppress(ImportError):  # the leader reports it
        import sb3_contrib  # noqa: F401 (slow, so it is imported while the leader does the same)
    try:
        while True:
            job, rank, size = link.receive()
            job(Team(rank, size, [link]))
    except InputError as error:
        link.send(InputError(str(error)))
    except OSError as error:
        link.send(error)
    os._exit(0)  # a bot's threads must not keep it alive


def _end_with(leader: int) -> None:
    """Even if the leader is killed outright while a bot here hangs."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(leader)
        while process.status() != psutil.STATUS_ZOMBIE:
            threading.Event().wait(0.5)
    os._exit(0)
