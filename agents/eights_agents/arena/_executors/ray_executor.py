"""Playing units as Ray tasks."""

import io
import tempfile
import time
import traceback
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import eights_env
from eights_agents._outside import reaper
from eights_agents.arena._executors.archive import pack, unpack
from eights_agents.arena._executors.cluster import connected, imported_ray
from eights_agents.arena._executors.tasks import Plays, TaskResult, in_order, play_task
from eights_agents.arena._play.roster import Roster
from eights_agents.arena._play.units import Unit
from eights_env._support import InputError, warn

RETRIES = 5  # of one task, so that a bot which kills every worker cannot do so for ever
_NOTICE_SECONDS = 10.0


@dataclass
class _Task:
    units: list[Unit]
    reference: Any
    failures: int = 0


def play_on_ray(units: Iterator[Unit], roster: Roster, address: str) -> Plays:
    """Yield the outcome of each unit, in order. Closing the generator stops all work."""
    ray = imported_ray()
    with tempfile.TemporaryDirectory(prefix="eights-") as folder:
        packed = pack(roster, archive := Path(folder, "agents.zip"))
        roster.close()
        with connected(address, roster.echo, archive) as uploaded:
            tasks = _Tasks(ray, ray.put((packed, None if uploaded else archive.read_bytes())))
            try:
                yield from in_order(units, tasks.submit, tasks.fetch, tasks.cores)
            finally:
                for reference in reversed(tasks.running):
                    ray.cancel(reference, force=True)


class _Tasks:
    """One run's tasks. We retry them ourselves: Ray's `max_retries` sets no limit when memory runs out."""

    def __init__(self, ray: Any, agents: Any) -> None:
        # Ray keeps workers apart by their environment, so this run's are its own, and can hold its agents.
        variables = {"EIGHTS_RUN": uuid.uuid4().hex, "PYTHONHASHSEED": "0"}
        self._remote = ray.remote(num_cpus=1, max_retries=0, runtime_env={"env_vars": variables})(
            _play
        ).remote
        self._ray, self._agents = ray, (agents,)  # in a tuple, Ray does not fetch it for every task
        self.running: dict[Any, None] = {}  # in the order sent
        self._cores, self._counted_at, self._warn_at = 0, -float("inf"), time.monotonic() + _NOTICE_SECONDS

    def submit(self, units: list[Unit]) -> _Task:
        reference = self._remote(eights_env.__version__, self._agents, units)
        self.running[reference] = None
        return _Task(units, reference)

    def fetch(self, task: _Task) -> TaskResult | None:
        """Wait a moment for a task, and return None if it has not ended. A lost one is sent again."""
        errors = self._ray.exceptions
        if not self._ray.wait([task.reference], timeout=0.5)[0]:
            return None
        del self.running[task.reference]
        try:
            answer: TaskResult | Exception = self._ray.get(task.reference)
        except (errors.RayTaskError, errors.RuntimeEnvSetupError) as error:
            last = str(error).strip().rpartition("\n")[2]
            raise ChildProcessError(
                f"Ray could not play: {last}; does every node have eights-env?"
            ) from error
        except errors.RayError as error:
            if task.failures == RETRIES:
                fate = "ran out of memory" if isinstance(error, errors.OutOfMemoryError) else "died"
                raise ChildProcessError(
                    f"Ray's workers {fate} {RETRIES + 1} times on the same deals"
                ) from error
            task.reference, task.failures = self.submit(task.units).reference, task.failures + 1
            return None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def cores(self) -> int:
        """Return the size of the cluster, which nodes may join and leave. It is asked once a second at most."""
        if (now := time.monotonic()) > self._counted_at + 1:
            self._cores, self._counted_at = int(self._ray.cluster_resources().get("CPU", 0)), now
            if self._cores:
                self._warn_at = now + _NOTICE_SECONDS
            elif now > self._warn_at:
                warn("the Ray cluster has no cores; waiting for a node to join")
                self._warn_at = float("inf")
        return max(self._cores, 1)


def _play(version: str, agents: tuple[Any], units: list[Unit]) -> TaskResult | Exception:
    """Play a task in a worker. A failure is returned, so that it is raised as `--workers` would raise it."""
    node = f"the Ray node {imported_ray().util.get_node_ip_address()}"
    if version != eights_env.__version__:
        return InputError(f"{node} has eights-env {eights_env.__version__}, and this machine has {version}")
    try:
        roster = _worker_roster(agents[0])
        (roster.among(units[0].pair) if units[0].pair else roster).load_all()
    except (InputError, ModuleNotFoundError, OSError) as error:
        return InputError(f"on {node}: {error}")
    try:
        return play_task(units, roster)
    except Exception as error:
        error.add_note(f"On {node}:\n{traceback.format_exc()}")
        return error


_root = cache(Path.cwd)  # where Ray started this worker, before a roster changed its folder


@cache
def _worker_roster(reference: Any) -> Roster:
    (packed, archive), root = imported_ray().get(reference), _root()
    if archive is not None:
        root = Path(tempfile.mkdtemp(prefix="eights-ray-"))
        reaper.watch(str(root))
        unpack(io.BytesIO(archive), root)
    roster: Roster = packed.restore(root)
    return roster
