"""Connecting to Ray."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import psutil

from eights_env._agent import described
from eights_env._support import InputError, quoted

ANSWER_SECONDS = 10.0
_CLIENT, _CLIENT_PORT = "ray://", 10001
_NODES = "raylet", "raylet.exe"  # the process that every node runs
# Ray's servers speak gRPC, which answers this opening of HTTP/2 with a frame of settings.
_GREETING, _SETTINGS = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0", b"\4"


def checked_address(address: object, workers: int) -> str:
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
def connected(address: str, echo: bool) -> Iterator[Any]:
    """Yields the `ray` module. A connection that the caller made is used, and left open."""
    ray = imported_ray()
    if ray.is_initialized():
        if address != "auto" and address != getattr(ray.get_runtime_context(), "gcs_address", None):
            raise InputError(
                f'this process is connected to Ray already: give ray="auto", not {quoted(address)}'
            )
        yield ray
        return
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    # Ray itself would go on trying a dead cluster for many minutes.
    if address not in ("auto", "local"):
        _greet(address)
    elif address == "auto" and all(each.info["name"] not in _NODES for each in psutil.process_iter(["name"])):
        raise ConnectionError("no Ray cluster is running on this machine; give its address, or local")
    settings = {"include_dashboard": False} if address == "local" else {}
    try:
        try:
            ray.init(address, log_to_driver=echo, logging_level=logging.ERROR, **settings)
        except Exception as error:
            raise ConnectionError(f"cannot use Ray at {address}: {described(error)}") from error
        yield ray
    finally:
        ray.shutdown()


def _host_and_port(address: str) -> tuple[str, int] | None:
    client = address.startswith(_CLIENT)
    try:
        parts = urlsplit(address if client else f"//{address}")
        port = _CLIENT_PORT if client and parts.port is None else parts.port
    except ValueError:
        return None
    return (parts.hostname, port) if parts.hostname and port and not parts.path else None


def _greet(address: str) -> None:
    try:
        with socket.create_connection(_host_and_port(address) or ("", 0), ANSWER_SECONDS) as connection:
            if os.environ.get("RAY_USE_TLS", "").lower() in ("1", "true"):
                return
            connection.sendall(_GREETING)
            with connection.makefile("rb") as answer:
                if answer.read(4)[3:] == _SETTINGS:
                    return
            reason = "something else is listening there"
    except TimeoutError:
        reason = f"nothing came within {ANSWER_SECONDS:g} s"
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).lower()
    raise ConnectionError(f"Ray does not answer at {address}: {reason}")
