"""Real Ray nodes on this machine, each of which is blind to one folder."""

import contextlib
import os
import socket
import subprocess
import sys
import time

import psutil

# So that a dead node is noticed in seconds.
IMPATIENT = {"RAY_health_check_initial_delay_ms": "0", "RAY_health_check_period_ms": "500"}

# A namespace inside ours, with an address beside loopback's for Ray to prefer. It has no way out either.
WITH_AN_ADDRESS = 'ip addr add 10.9.9.9/32 dev lo && ip route add default dev lo src 10.9.9.9 && exec "$@"'


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.1)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Node:
    """Its processes find its name in $NODE, and an empty disk of their own in place of `hidden`."""

    def __init__(self, name, hidden, log, *options):
        hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden]
        start = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", "--disable-usage-stats"]
        small = ["--num-cpus=1", "--object-store-memory=100000000", "--dashboard-agent-listen-port=0"]
        self.log = log
        with log.open("wb") as output:
            self.process = psutil.Popen(
                [*hide, *start, *small, *options],
                cwd=log.parent,
                env=os.environ
                | IMPATIENT
                | {"NODE": name, "PYTHONUNBUFFERED": "1", "TMPDIR": str(log.parent)},
                stdout=output,
                stderr=subprocess.STDOUT,
            )

    def wait_until_started(self):
        wait_for(lambda: self.process.poll() is not None or "runtime started" in self.log.read_text())
        assert self.process.poll() is None, self.log.read_text()

    def kill(self):
        """Like a power cut: every process is frozen first, so that none sees another go."""
        if self.process.poll() is None:
            processes = [self.process, *self.process.children(recursive=True)]
            for action in (psutil.Process.suspend, psutil.Process.kill):
                for process in processes:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        action(process)
            self.process.wait()
