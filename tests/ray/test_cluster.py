"""The arena on two real nodes, neither of which can read the user's files."""

import importlib
import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import ray
from ray_nodes import WITH_AN_ADDRESS, Node, free_port, wait_for

from eights_agents import arena
from eights_agents._policy import ModelConfig, Network, Weights, save_weights
from eights_env import Rules

EIGHTS = [sys.executable, "-m", "eights_app"]
TASTE = """
import json, pathlib

ORDER = json.loads((pathlib.Path(__file__).parent / "data" / "order.json").read_text())

class Picky:
    def act(self, view):
        return min(view.legal_actions, key=ORDER.index)
"""
# On a node it stops in mid-unit and says where, until the test lets it go on.
BOT = """
import json, os, pathlib, time
from taste import Picky

SIGNALS = pathlib.Path({signals!r})

class Bot(Picky):
    def act(self, view):
        if "NODE" in os.environ and not (SIGNALS / "go").exists():
            report = {{"worker": os.getppid(), "sees": os.listdir({home!r})}}
            (SIGNALS / str(os.getpid())).write_text(json.dumps(report))
            (SIGNALS / str(os.getpid())).rename(SIGNALS / os.environ["NODE"])
            while not (SIGNALS / "go").exists():
                time.sleep(0.1)
        return super().act(view)
"""
PROGRAM = """
import json, sys
for message in map(json.loads, sys.stdin):
    if message["type"] == "hello":
        print(json.dumps({"protocol": 1}), flush=True)
    if message["type"] == "move":
        print(json.dumps({"id": message["id"], "action": message["legal"][0]}), flush=True)
"""


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    home, signals = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("signals")
    (home / "bots" / "data").mkdir(parents=True)
    (home / "bots" / "data" / "order.json").write_text(json.dumps([*range(51, -1, -1), *range(52, 59)]))
    (home / "bots" / "taste.py").write_text(TASTE)
    (home / "bots" / "bot.py").write_text(BOT.format(signals=str(signals), home=str(home)))
    (home / "bots" / "program.py").write_text(PROGRAM)
    chance = np.random.default_rng(0)
    tensors = {
        name: chance.normal(0, 0.1, shape) for name, shape in ModelConfig().tensor_shapes([16] * 4).items()
    }
    save_weights(home / "mine.safetensors", Weights((Network(tensors, only_when_stuck=True),), {}))
    return SimpleNamespace(home=home, signals=signals)


@pytest.fixture(scope="module")
def cluster(user, tmp_path_factory):
    port, scratch = free_port(), tmp_path_factory.mktemp("nodes")
    address = f"127.0.0.1:{port}"
    with ExitStack() as cleanup:

        def start(name, *options):
            node = Node(name, user.home, scratch / f"{name}.log", *options)
            cleanup.callback(node.kill)
            node.wait_until_started()
            return node

        start("head", "--head", f"--port={port}", "--include-dashboard=false")
        ports = "--min-worker-port=20000", "--max-worker-port=20999"
        second = start("second", f"--address={address}", "--node-ip-address=127.0.0.2", *ports)
        yield SimpleNamespace(address=address, second=second, scratch=scratch)


def untimed(result):
    return {key: value for key, value in result.items() if key != "timing"}


def eights(folder, *words):
    return subprocess.run([*EIGHTS, *words], cwd=folder, capture_output=True, text=True, timeout=600)


def test_a_dead_worker_and_a_dead_node_change_nothing(user, cluster, tmp_path):
    agents = "bots/bot.py:Bot", "mine.safetensors", f"cmd:{sys.executable} bots/program.py"

    def command(name, *where):
        files = "--json", tmp_path / f"{name}.json", "--record", tmp_path / f"{name}.jsonl"
        options = "--games 120 --seed 5 --set target=none --move-timeout 600"
        return [*EIGHTS, "arena", *agents, *options.split(), *files, *where]

    subprocess.run(command("workers", "--workers", "2"), cwd=user.home, check=True, timeout=600)
    with subprocess.Popen(command("ray", "--ray", cluster.address), cwd=user.home) as run:
        try:
            reports = [user.signals / node for node in ("head", "second")]
            wait_for(lambda: run.poll() is not None or all(report.exists() for report in reports))
            head, second = (json.loads(report.read_text()) for report in reports)
            assert head["sees"] == second["sees"] == []
            cluster.second.kill()
            psutil.Process(head["worker"]).kill()
            (user.signals / "go").touch()
            assert run.wait(600) == 0
        finally:
            run.kill()
    expected, found = (json.loads((tmp_path / f"{name}.json").read_text()) for name in ("workers", "ray"))
    assert untimed(found) == untimed(expected)
    assert (found["games"], found["forfeits"]) == (120, 0)
    assert (tmp_path / "ray.jsonl").read_text() == (tmp_path / "workers.jsonl").read_text()


def test_a_league_on_ray_equals_one_played_here(user, cluster, tmp_path):
    agents = "bots/taste.py", "mine.safetensors", "easy", "nobody"
    options = "--games", "4", "--seed", "5", "--set", "target=none", "--move-timeout", "600", "--json", "-"
    found = eights(user.home, "league", tmp_path / "ray", *agents, *options, "--ray", cluster.address)
    expected = eights(user.home, "league", tmp_path / "here", *agents, *options)
    assert found.returncode == 0, found.stderr
    assert untimed(json.loads(found.stdout)) == untimed(json.loads(expected.stdout))
    assert json.loads(found.stdout)["games"] == 12


def test_an_open_connection_is_used_and_left_open(user, cluster, monkeypatch):
    monkeypatch.syspath_prepend(user.home / "bots")
    picky, hand = importlib.import_module("taste").Picky(), Rules(target=None)
    ray.init(cluster.address)
    try:
        found = arena.compare(picky, "uniform", hand, seed=2, ray="auto")
        assert untimed(found.to_dict()) == untimed(arena.compare(picky, "uniform", hand, seed=2).to_dict())
        assert found.verdict == "better"
        program = f"cmd:{sys.executable} {user.home}/bots/program.py"
        assert arena.run([program, "easy"], hand, 2, ray="auto").forfeits == 0
        with pytest.raises(ValueError, match="connected already"):
            arena.run(["easy", "random"], ray="local")
        assert ray.is_initialized()
    finally:
        ray.shutdown()
    wait_for(lambda: not any(cluster.scratch.glob("eights-ray-*")), 60)


def test_a_bot_that_cannot_load_on_a_node_is_one_line_through_ray_client(user, cluster):
    (user.home / "secret.txt").write_text("outside the bot's folder")
    (user.home / "bots" / "needy.py").write_text(f"{TASTE}\nopen({str(user.home / 'secret.txt')!r}).close()")
    run = eights(user.home, "arena", "bots/needy.py", "easy", "--ray", "ray://127.0.0.1:10001")
    assert run.returncode == 2
    assert run.stderr.splitlines()[-1].startswith("eights: on the Ray node 127.0.0.")
    assert "secret.txt" in run.stderr.splitlines()[-1]


# It imports Ray with authentication off, as a program that also trains might, and looks at its own cluster.
LOCAL_RUN = """
import json, os, subprocess, sys
import psutil, ray
from eights_agents import arena

def look(played, most):
    if played and not found:
        processes = psutil.Process(), *psutil.Process().children(recursive=True)
        sockets = [each for process in processes for each in process.net_connections()]
        found["hosts"] = [each.laddr.ip for each in sockets if each.status == "LISTEN"]
        check = [sys.executable, "-m", "ray.scripts.scripts", "health-check", "--address"]
        check.append(ray.get_runtime_context().gcs_address)
        for name, variables in ("run", os.environ), ("user", before | {"RAY_AUTH_MODE": "token"}), ("anyone", before):
            found[name] = subprocess.run(check, env=variables, capture_output=True).returncode == 0

found, before = {}, dict(os.environ)
found["result"] = arena.compare("easy", "random", seed=3, ray="local", progress=look).to_dict()
found["restored"] = all(os.environ[name] == before[name] for name in ("RAY_AUTH_MODE", "RAY_AUTH_TOKEN"))
print(json.dumps(found))
"""


def test_local_admits_this_run_alone_and_gives_the_same_comparison(tmp_path):
    isolated = Path(__file__).with_name("isolated")
    command = [isolated, "sh", "-c", WITH_AN_ADDRESS, "sh", sys.executable, "-c", LOCAL_RUN]
    variables = os.environ | {"RAY_AUTH_MODE": "disabled", "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    run = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stderr
    found = json.loads(run.stdout)
    assert {host.removeprefix("::ffff:") for host in found["hosts"]} == {"127.0.0.1"}
    assert [found[name] for name in ("run", "user", "anyone", "restored")] == [True, False, False, True]
    assert untimed(found["result"]) == untimed(arena.compare("easy", "random", seed=3).to_dict())


def test_a_run_whose_workers_keep_running_out_of_memory_ends_with_that_cause(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_memory_usage_threshold", "0.001")
    (tmp_path / "slow.py").write_text("import time\ndef act(view): time.sleep(5)")
    run = eights(tmp_path, "arena", "slow.py", "random", "--games", "2", "--ray", "local")
    assert run.returncode == 2
    assert run.stderr.endswith("eights: Ray's workers ran out of memory 6 times on the same deals\n")


def test_a_closed_port_is_one_line(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    run = eights(tmp_path, "arena", "easy", "random", "--ray", address)
    assert (run.returncode, run.stderr) == (
        2,
        f"eights: Ray does not answer at {address}: connection refused\n",
    )


def test_auto_finds_the_cluster_of_this_machine(cluster, tmp_path):
    run = eights(tmp_path, "arena", "easy", "random", "--games", "4", "--json", "-", "--ray", "auto")
    assert json.loads(run.stdout)["games"] == 4


def test_auto_without_a_node_is_refused(monkeypatch):
    monkeypatch.setattr(psutil, "process_iter", lambda fields: [])
    with pytest.raises(ConnectionError, match="no Ray cluster is running"):
        arena.run(["easy", "random"], ray="auto")


def test_a_port_on_which_something_else_listens_is_given_up(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        run = eights(tmp_path, "arena", "easy", "random", "--ray", address)
    assert run.returncode == 2
    assert run.stderr.splitlines()[-1].startswith(f"eights: cannot use Ray at {address}")
