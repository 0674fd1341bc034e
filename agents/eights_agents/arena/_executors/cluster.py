"""Playing units on Ray, whose nodes may share no disk with this machine."""

import logging
import math
import os
import secrets
import shlex
import socket
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil

import eights_env
from eights_agents._outside import reaper
from eights_agents._outside.specs import Spec, command_words
from eights_agents.arena._executors import local
from eights_agents.arena._play import fingerprints as files
from eights_agents.arena._play.roster import Entrant, Roster
from eights_agents.arena._play.units import Unit
from eights_env._agent import described
from eights_env._support import InputError, quoted, warn

MAX_BYTES = 256 * 2**20
RETRIES = 5  # of one task, so that a bot which kills every worker cannot do so for ever
_NOTICE_SECONDS = 10.0
_CLIENT, _CLIENT_PORT = "ray://", 10001
# Without these, Ray tries an address for a quarter of an hour.
_ONE_ATTEMPT = {"RAY_gcs_server_port_wait_time_s": "1", "RAY_py_gcs_connect_timeout_s": "10"}


def checked_address(address: object, workers: int) -> str:
    """Return a Ray address in its plain form, or raise if it is malformed or Ray is not installed."""
    text = address.strip() if isinstance(address, str) else ""
    if text.lower() in ("local", "auto"):
        text = text.lower()
    elif not _host_and_port(text):
        raise InputError(f"a Ray address is local, auto, HOST:PORT or ray://HOST:PORT, not {quoted(address)}")
    if workers > 1:
        raise InputError("give either workers or ray: Ray plays on every core of its cluster")
    if not find_spec("ray"):
        raise ModuleNotFoundError('playing on Ray needs the ray extra: pip install ".[ray]"', name="ray")
    return text


def _host_and_port(address: str) -> tuple[str, int] | None:
    with suppress(ValueError):
        parts = urlsplit(address if address.startswith(_CLIENT) else f"//{address}")
        port = _CLIENT_PORT if parts.scheme and parts.port is None else parts.port
        return (parts.hostname, port) if parts.hostname and port and not parts.path else None
    return None


def play_on_ray(units: Iterator[Unit], roster: Roster, address: str) -> local.Plays:
    """Yield the outcome of each unit, in order. Closing the generator stops all work."""
    import ray

    packed = PackedRoster(roster)
    roster.close()
    with ExitStack() as stack:
        if not ray.is_initialized():  # a connection that the caller made is used and left open
            _connect(ray, address, {"log_to_driver": roster.echo}, stack)
        elif address != "auto" and address != getattr(ray.get_runtime_context(), "gcs_address", None):
            raise InputError(f'Ray is connected already: give ray="auto", not {quoted(address)}')
        tasks = _Tasks(ray, ray.put(packed))
        try:
            yield from local.in_order(units, tasks.submit, tasks.fetch, tasks.cores)
        finally:
            for reference in reversed(tasks.running):
                ray.cancel(reference, force=True)


@contextmanager
def ray_connection(address: str = "local", **settings: Any) -> Iterator[None]:
    """Connect to Ray for a block, as `--ray` does, so that `local` admits nobody else. `settings` are `ray.init`'s."""
    address = checked_address(address, 1)
    import ray

    if ray.is_initialized():
        raise InputError("Ray is connected already")
    with ExitStack() as stack:
        _connect(ray, address, settings, stack)
        yield


def _connect(ray: Any, address: str, settings: dict[str, Any], stack: ExitStack) -> None:
    """Connect until `stack` closes. A new cluster listens on loopback, and admits only a token made for it."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    settings = {"logging_level": logging.ERROR} | settings
    variables = {name: os.environ.get(name, value) for name, value in _ONE_ATTEMPT.items()}
    raylet, constants = ray._raylet, ray._private.ray_constants  # noqa: SLF001
    if address == "local":
        if not raylet.AuthenticationTokenLoader.instance().has_token(ignore_auth_mode=True):
            os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)  # Ray's threads abort if left with none
        variables = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        stack.callback(setattr, constants, "ENABLE_RAY_CLUSTER", constants.ENABLE_RAY_CLUSTER)
        constants.ENABLE_RAY_CLUSTER, variables[constants.ENABLE_RAY_CLUSTERS_ENV_VAR] = False, "0"
        settings["include_dashboard"] = False
    elif address == "auto":
        if all(each.info["name"] not in ("raylet", "raylet.exe") for each in psutil.process_iter(["name"])):
            raise ConnectionError("no Ray cluster is running on this machine; give its address, or local")
    else:
        try:
            socket.create_connection(_host_and_port(address) or ("", 0), timeout=10).close()
        except (OSError, UnicodeError) as error:
            reason = str(getattr(error, "strerror", None) or error).lower()
            raise ConnectionError(f"Ray does not answer at {address}: {reason}") from None

    def read_variables() -> None:  # Ray read them when it was imported
        raylet.Config.initialize("")
        raylet.AuthenticationTokenLoader.instance().reset_cache()

    stack.callback(read_variables)
    stack.enter_context(local.environment(variables))
    read_variables()
    stack.callback(ray.shutdown)
    try:
        ray.init(address, **settings)
    except Exception as error:
        raise ConnectionError(f"cannot use Ray at {address}: {described(error)}") from error


@dataclass
class _Task:
    units: list[Unit]
    reference: Any
    failures: int = 0


class _Tasks:
    """One run's tasks. We retry them ourselves: Ray's `max_retries` sets no limit when memory runs out."""

    def __init__(self, ray: Any, packed: Any) -> None:
        # Ray keeps workers apart by their environment, so this run's are its own, and can hold its agents.
        own = {"env_vars": {"EIGHTS_RUN": secrets.token_hex(16), "PYTHONHASHSEED": "0"}}
        self._remote = ray.remote(num_cpus=1, max_retries=0, runtime_env=own)(_play).remote
        self._ray, self._packed = ray, (packed,)  # in a tuple, Ray does not fetch it for every task
        self.running: dict[Any, None] = {}  # in the order sent
        self._cores, self._counted_at, self._warn_at = 0, -math.inf, time.monotonic() + _NOTICE_SECONDS

    def submit(self, units: list[Unit]) -> _Task:
        reference = self._remote(eights_env.__version__, self._packed, units)
        self.running[reference] = None
        return _Task(units, reference)

    def fetch(self, task: _Task) -> local.TaskResult | None:
        """Wait a moment for a task, and return None if it has not ended. A lost one is sent again."""
        errors = self._ray.exceptions
        if not self._ray.wait([task.reference], timeout=0.5)[0]:
            return None
        del self.running[task.reference]
        try:
            answer: local.TaskResult | Exception = self._ray.get(task.reference)
        except (errors.RayTaskError, errors.RuntimeEnvSetupError) as error:
            last = str(error).strip().rpartition("\n")[2]
            raise ChildProcessError(f"Ray could not play: {last}; is eights-env on every node?") from error
        except errors.RayError as error:
            task.failures += 1
            if task.failures <= RETRIES:
                task.reference = self.submit(task.units).reference
                return None
            fate = "ran out of memory" if isinstance(error, errors.OutOfMemoryError) else "died"
            message = f"Ray's workers {fate} {task.failures} times on the same deals"
            raise ChildProcessError(message) from error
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
                self._warn_at = math.inf
        return max(self._cores, 1)


def _play(version: str, packed: tuple[Any], units: list[Unit]) -> local.TaskResult | Exception:
    """Play a task in a worker. A failure is returned, so that it is raised as `--workers` would raise it."""
    import ray

    node = f"the Ray node {ray.util.get_node_ip_address()}"
    if version != eights_env.__version__:
        return InputError(f"{node} has eights-env {eights_env.__version__}, and this machine has {version}")
    try:
        roster = _worker_roster(ray, packed[0])
        roster.among(units[0].pair).load_all()
        return local.play_task(units, roster)
    except (InputError, ModuleNotFoundError, OSError) as error:
        return InputError(f"on {node}: {error}")
    except Exception as error:
        error.add_note(f"On {node}:\n{traceback.format_exc()}")
        return error


@cache
def _worker_roster(ray: Any, reference: Any) -> Roster:
    reaper.watch(root := tempfile.mkdtemp(prefix="eights-ray-"))
    packed: PackedRoster = ray.get(reference)
    return packed.unpack(Path(root))


class PackedRoster:
    """A roster with its agents' files. Ray's `runtime_env` cannot upload any on a connection that is open."""

    def __init__(self, roster: Roster) -> None:
        self.files: dict[Path, tuple[bytes, int]] = {}  # contents and mode
        self._roster, self._working_folder, self._size = local.pickled(roster), Path.cwd(), 0
        self._import_folders, self._absolute = list[Path](), set[str]()
        for name, source in roster.entrants:
            spec = source if isinstance(source, Spec) else Spec(name, "module", source.__module__)
            own = [] if spec.kind == "plug-in" else files.own_paths(spec)
            for text in (*own, *spec.paths()):
                if files.is_installed(path := files.absolute(text)):
                    continue
                self._absolute |= {text} if Path(text).is_absolute() else set()
                self._import_folders += [path.parent] * (text in own and spec.kind == "module")
                # Code may import or read whatever lies beside it.
                is_code = text in own and spec.kind not in ("weights", "zip") and path.is_file()
                self._add(path.parent if is_code else path, name)

    def _add(self, path: Path, name: str) -> None:
        if path in (Path.home(), Path(path.anchor)):
            raise InputError(f"Ray would be sent all of {path}; give {name} a folder of its own")
        for file in (file for file in files.files_in(path) if file not in self.files):
            self._size += file.stat().st_size
            if self._size > MAX_BYTES or len(self.files) >= files.MAX_FILES:
                raise InputError(
                    f"{path} is too much to send to Ray: all agents together may have {MAX_BYTES >> 20} MiB in "
                    f"{files.MAX_FILES:,} files; give {name} a folder of its own, or install it on the nodes"
                )
            self.files[file] = file.read_bytes(), file.stat().st_mode

    def unpack(self, root: Path) -> Roster:
        """Write the files under `root`, and return the roster. This changes the working folder and `sys.path`."""

        def copy_of(path: Path) -> Path:
            return root.joinpath(*files.absolute(path).parts[1:])

        def moved(value: Any) -> Any:
            if isinstance(value, Spec) and value.kind == "command":
                return replace(value, target=shlex.join(moved(command_words(value.target))))
            if isinstance(value, Spec):
                return replace(value, target=moved(value.target), arguments=moved(value.arguments))
            if isinstance(value, dict):
                return {key: moved(each) for key, each in value.items()}
            if type(value) in (list, tuple):
                return type(value)(map(moved, value))
            return str(copy_of(Path(value))) if isinstance(value, str) and value in self._absolute else value

        for file, (contents, mode) in self.files.items():
            copy_of(file).parent.mkdir(parents=True, exist_ok=True)
            copy_of(file).write_bytes(contents)
            copy_of(file).chmod(mode)
        copy_of(self._working_folder).mkdir(parents=True, exist_ok=True)
        os.chdir(copy_of(self._working_folder))
        sys.path[:0] = [str(copy_of(folder)) for folder in self._import_folders]
        roster = local.unpickled(self._roster)
        roster.entrants = [Entrant(name, moved(source)) for name, source in roster.entrants]
        return roster
