"""The other processes of a run on one machine. They are plain children, so a user's script needs no main guard.

A worker reads its orders from its standard input. On its standard output it says that it is ready, and why it failed.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from eights_agents._outside.reaper import DETACHED
from eights_env._agent import described
from eights_env._support import ONE_THREAD, InputError
from eights_train._job import Options

_START = "import sys; sys.path[:] = sys.argv[1:]; from eights_train._workers import serve; serve()"
_DIED = "a training process died: a bot or a network crashed it, or memory ran out"


class Workers(NamedTuple):
    processes: list[Any]
    meeting_file: str  # for `torch.distributed`

    def wait_until_ready(self) -> None:
        """Raise what stopped any of them from starting, since the group would wait for that one in vain."""
        for process in self.processes:
            if error := _next_report(process):
                raise error

    def failure(self) -> Exception:
        """End them all, and return what made the first one fail."""
        for process in self.processes:
            process.kill()
        errors = [error for process in self.processes if (error := _next_report(process))]
        return min(errors, key=lambda error: isinstance(error, ChildProcessError))


def _next_report(process: Any) -> Exception | None:
    try:
        report: Exception | None = pickle.load(process.stdout)
    except (EOFError, pickle.UnpicklingError):
        return ChildProcessError(_DIED)
    return report


@contextmanager
def started_workers(count: int, options: Options) -> Iterator[Workers]:
    """Start `count` processes that will join the caller's group. They end with the block, or with the caller."""
    try:
        code = cloudpickle.dumps(options) if count else b""
    except Exception as error:
        raise InputError(
            f"cannot send your network or loss to another process ({described(error)}): "
            "name it by its file, as in 'losses.py:my_loss', or use one core"
        ) from None
    with tempfile.TemporaryDirectory(prefix="eights-", ignore_cleanup_errors=True) as folder:
        workers = Workers([], str(Path(folder, "group")))
        try:
            for _ in range(count):
                process = subprocess.Popen(
                    [sys.executable, "-c", _START, *map(str, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    bufsize=0,
                    env=os.environ | ONE_THREAD,
                    **DETACHED,  # Ctrl-C is for the leader
                )
                workers.processes.append(process)
            for rank, worker in enumerate(workers.processes, 1):
                with suppress(OSError):  # `wait_until_ready` tells why it has gone
                    pickle.dump((code, workers.meeting_file, rank, count + 1), worker.stdin)
            yield workers
        finally:
            for process in workers.processes:
                with suppress(OSError), process:  # which closes its pipes, and waits
                    process.kill()


def serve() -> None:
    """Be a worker: join the leader's group, and train each stage that it sends."""
    orders, reports = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    # A bot that reads or prints must not touch the pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    code, *place = pickle.load(orders)
    threading.Thread(target=_end_with_leader, args=[orders], daemon=True).start()
    try:
        from eights_train._distributed import ProcessGroup
        from eights_train._run import follow

        options = pickle.loads(code)
        pickle.dump(None, reports)
        # Kept until the report is written, since the leader asks for it as soon as the group's sockets close.
        group = ProcessGroup.on_this_machine(*place)
        follow(group, options)
    except (InputError, OSError, ImportError) as error:
        with suppress(OSError):
            pickle.dump(InputError(str(error)) if isinstance(error, InputError) else error, reports)
    os._exit(0)  # a bot's threads must not keep it alive


def _end_with_leader(orders: Any) -> None:
    """The pipe closes even if the leader is killed outright while a bot here hangs."""
    orders.read()
    os._exit(0)
