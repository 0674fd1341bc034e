"""Connecting to Ray."""

import logging
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil

from eights_agents.arena._executors.local import environment
from eights_env._agent import described
from eights_env._support import InputError, quoted

_CLIENT, _CLIENT_PORT = "ray://", 10001
_NODES = "raylet", "raylet.exe"  # the process that every node runs
# Without these, Ray tries an address for a quarter of an hour.
_ONE_ATTEMPT = {"RAY_gcs_server_port_wait_time_s": "1", "RAY_py_gcs_connect_timeout_s": "10"}


def checked_address(address: object, workers: int) -> str:
    """Return a Ray address in its plain form, or raise if it is malformed or Ray is not installed."""
    text = address.strip() if isinstance(address, str) else ""
    if text.lower() in ("local", "auto"):
        text = text.lower()
    elif not _host_and_port(text):
        raise InputError(f"a Ray address is local, auto, HOST:PORT or ray://HOST:PORT, not {quoted(address)}")
    if workers not in (0, 1):
        raise InputError("give either workers or ray: Ray plays on every core of its cluster")
    imported_ray()
    return text


def imported_ray() -> Any:
    try:
        import ray
    except ModuleNotFoundError as error:
        message = 'playing on Ray needs the ray extra: pip install ".[ray]"'
        raise ModuleNotFoundError(message, name=error.name) from None
    return ray


@contextmanager
def connected(address: str, echo: bool, archive: Path) -> Iterator[bool]:
    """Connect with `archive` as the workers' folder, and yield true.

    A connection that the caller made is used and left open. Ray uploads files only as it connects, so that
    yields false.
    """
    ray = imported_ray()
    if ray.is_initialized():
        if address != "auto" and address != getattr(ray.get_runtime_context(), "gcs_address", None):
            raise InputError(
                f'this process is connected to Ray already: give ray="auto", not {quoted(address)}'
            )
        yield False
        return
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    settings = {
        "log_to_driver": echo,
        "logging_level": logging.ERROR,
        "runtime_env": {"working_dir": str(archive)},
    }
    with ExitStack() as stack:
        if address == "local":
            stack.enter_context(_private_cluster(ray))
            settings["include_dashboard"] = False
        else:
            _check_reachable(address)
            stack.enter_context(_configured(ray, {k: os.environ.get(k, v) for k, v in _ONE_ATTEMPT.items()}))
        stack.callback(ray.shutdown)
        try:
            ray.init(address, **settings)
        except Exception as error:
            raise ConnectionError(f"cannot use Ray at {address}: {described(error)}") from error
        yield True


@contextmanager
def _private_cluster(ray: Any) -> Iterator[None]:
    """Make a new cluster listen on loopback alone, and admit only a token that is made for this run."""
    if not ray._raylet.AuthenticationTokenLoader.instance().has_token(ignore_auth_mode=True):  # noqa: SLF001
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)  # Ray's threads abort if they are left with none
    constants = ray._private.ray_constants  # noqa: SLF001
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with ExitStack() as stack:
        stack.callback(setattr, constants, "ENABLE_RAY_CLUSTER", constants.ENABLE_RAY_CLUSTER)
        constants.ENABLE_RAY_CLUSTER = False
        stack.enter_context(_configured(ray, token | {constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}))
        yield


@contextmanager
def _configured(ray: Any, variables: dict[str, str]) -> Iterator[None]:
    """Set Ray's environment variables for a block. Ray reads them as it is imported, so it must read again."""

    def read_again() -> None:
        ray._raylet.Config.initialize("")  # noqa: SLF001
        ray._raylet.AuthenticationTokenLoader.instance().reset_cache()  # noqa: SLF001

    try:
        with environment(variables):
            read_again()
            yield
    finally:
        read_again()


def _host_and_port(address: str) -> tuple[str, int] | None:
    client = address.startswith(_CLIENT)
    try:
        parts = urlsplit(address if client else f"//{address}")
        port = _CLIENT_PORT if client and parts.port is None else parts.port
    except ValueError:
        return None
    return (parts.hostname, port) if parts.hostname and port and not parts.path else None


def _check_reachable(address: str) -> None:
    if address == "auto":
        if all(each.info["name"] not in _NODES for each in psutil.process_iter(["name"])):
            raise ConnectionError("no Ray cluster is running on this machine; give its address, or local")
        return
    try:
        socket.create_connection(_host_and_port(address) or ("", 0), timeout=10).close()
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).lower()
        raise ConnectionError(f"Ray does not answer at {address}: {reason}") from None
