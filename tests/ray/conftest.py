"""These tests start Ray, so they run only through `make test-ray` and `make test-rllib`."""

import os
import secrets
import shutil
import socket
import tempfile

import pytest

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    pytest.exit("Ray's tests need a network namespace with only loopback: run `make test-ray`.", 2)

# Short, since Ray keeps its sockets there.
SCRATCH = tempfile.mkdtemp(prefix="ray")
os.environ.pop("RAY_ADDRESS", None)
os.environ.update(
    RAY_USAGE_STATS_ENABLED="0",
    RAY_TMPDIR=SCRATCH,
    RAY_worker_niceness="0",  # or a busy machine starves them
    GRPC_ENABLE_FORK_SUPPORT="0",  # or gRPC can crash in the process that Ray Client's server forks
    RAY_AUTH_MODE="token",
    RAY_AUTH_TOKEN=secrets.token_hex(32),
)


def pytest_unconfigure():
    shutil.rmtree(SCRATCH, ignore_errors=True)
