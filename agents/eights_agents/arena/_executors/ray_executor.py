"""Playing units as Ray tasks. Ray places them, and repeats those that are lost."""

import sys
import tempfile
import time
import traceback
import uuid
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import eights_env
from eights_agents._outside import reaper
from eights_agents.arena._executors.bundle import Bundle, pack
from eights_agents.arena._executors.cluster import connected, imported_ray
from eights_agents.arena._executors.parcels import Plays, Returned, in_order, play_parcel
from eights_agents.arena._play.roster import Roster
from eights_agents.arena._play.units import Unit
from eights_env._support import InputError

RETRIES = 5  # of one task, so that a bot which kills every worker cannot do so for ever
_NOTICE_SECONDS = 10.0


def play_on_ray(units: Iterator[Unit], roster: Roster, address: str) -> Plays:
    """Closing the generator stops all work."""
    bundle = pack(roster)
    roster.close()
    with connected(address, roster.echo) as ray:
        # Ray keeps workers apart by their environment, so this run's are its own, and can hold its agents.
        environment = {"EIGHTS_RUN": uuid.uuid4().hex, "PYTHONHASHSEED": "0"}
        task = ray.remote(num_cpus=1, max_retries=RETRIES, runtime_env={"env_vars": environment})(_play)
        stored = (ray.put(bundle),)  # in a tuple, Ray does not fetch it for every task
        cores = _Cores(ray)
        running: dict[Any, None] = {}  # in the order sent

        def send(parcel: list[Unit]) -> Any:
            reference = task.remote(eights_env.__version__, stored, parcel)
            running[reference] = None
            return reference

        def fetch(reference: Any) -> Returned | None:
            if not ray.wait([reference], timeout=0.5)[0]:
                return None
            del running[reference]
            return _result(ray, reference)

        try:
            yield from in_order(units, send, fetch, lambda: max(cores.count(), 1))
        finally:
            for reference in reversed(running):
                ray.cancel(reference, force=True)


class _Cores:
    """The size of a cluster, which nodes may join and leave. It is asked at most once a second."""

    def __init__(self, ray: Any) -> None:
        self._ray, self._count, self._asked = ray, 0, -float("inf")
        self._warn_at = time.monotonic() + _NOTICE_SECONDS

    def count(self) -> int:
        if (now := time.monotonic()) > self._asked + 1:
            self._count, self._asked = int(self._ray.cluster_resources().get("CPU", 0)), now
            if self._count:
                self._warn_at = now + _NOTICE_SECONDS
            elif now > self._warn_at:
                print(
                    "eights-env: the Ray cluster has no cores; waiting for a node to join.", file=sys.stderr
                )
                self._warn_at = float("inf")
        return self._count


def _result(ray: Any, reference: Any) -> Returned:
    try:
        answer: Returned | Exception = ray.get(reference)
    except (ray.exceptions.WorkerCrashedError, ray.exceptions.NodeDiedError) as error:
        raise ChildProcessError(f"Ray's workers died {RETRIES + 1} times on the same deals") from error
    except ray.exceptions.RayError as error:
        last = str(error).strip().rpartition("\n")[2]
        raise ChildProcessError(f"Ray could not play: {last}; does every node have eights-env?") from error
    if isinstance(answer, Exception):
        raise answer
    return answer


def _play(version: str, stored: tuple[Any], parcel: list[Unit]) -> Returned | Exception:
    """In a worker. A failure is returned, so that it is raised as `--workers` would raise it."""
    node = f"the Ray node {imported_ray().util.get_node_ip_address()}"
    if version != eights_env.__version__:
        return InputError(f"{node} has eights-env {eights_env.__version__}, and this machine has {version}")
    try:
        roster = _unpacked(stored[0])
        (roster.among(parcel[0].pair) if parcel[0].pair else roster).load_all()
    except (InputError, ModuleNotFoundError, OSError) as error:
        return InputError(f"on {node}: {error}")
    try:
        return play_parcel(parcel, roster)
    except Exception as error:
        error.add_note(f"On {node}:\n{traceback.format_exc()}")
        return error


@cache
def _unpacked(reference: Any) -> Roster:
    bundle: Bundle = imported_ray().get(reference)
    folder = tempfile.mkdtemp(prefix="eights-ray-")
    reaper.watch(folder)
    return bundle.unpack(Path(folder))
