"""What `--ray` does before it needs Ray. tests/ray/ has the rest."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from eights_agents import arena
from eights_agents.arena._executors import cluster
from eights_agents.arena._play.roster import Roster, entrants_for
from eights_env import Rules


@pytest.fixture
def project(tmp_path, monkeypatch):
    names = (
        "top.txt w.safetensors bots/bot.py bots/data/w.npy bots/.env bots/.git/config bots/venv/pyvenv.cfg"
    )
    names += " bots/venv/bin/python bots/__pycache__/bot.pyc my_pack/__init__.py my_pack/inner.py"
    for name in names.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return tmp_path


def pack(*agents):
    return cluster.PackedRoster(Roster(entrants_for(agents, None, False), Rules(), 10, False))


@pytest.mark.parametrize(
    ("agent", "sent"),
    [
        ("easy", ""),
        ("eights_agents._bots.heuristic:easy", ""),
        ("scipy.stats:Installed", ""),
        ("w.safetensors", "w.safetensors"),
        ("bots/bot.py:Bot", "bots/bot.py bots/data/w.npy"),
        ("cmd:node bots/bot.py --depth 3", "bots/bot.py bots/data/w.npy"),
        ("cmd:bots/venv/bin/python bots/bot.py", "bots/bot.py bots/data/w.npy"),
        ("cmd:./bots/bot.py", "bots/bot.py bots/data/w.npy"),
        (f"cmd:{sys.executable} bots/data", "bots/data/w.npy"),
        ("my_pack.inner:Bot", "my_pack/__init__.py my_pack/inner.py"),
    ],
)
def test_what_is_sent(project, agent, sent):
    assert sorted(contents.decode() for contents, _ in pack(agent).files.values()) == sent.split()


def test_paths_lead_to_the_copies(project, tmp_path_factory):
    (project / "bots" / "bot.py").chmod(0o755)
    node = tmp_path_factory.mktemp("node")
    packed = pack("w.safetensors", f"cmd:{project}/bots/bot.py -x", f"bots/bot.py(path={project}/top.txt)")
    weights, program, reader = packed.unpack(node).entrants
    assert reader.source.arguments["path"] == str(Path.cwd() / "top.txt")
    assert Path("top.txt").read_text() == "top.txt"
    assert Path.cwd().is_relative_to(node)
    assert weights.source.target == str(Path.cwd() / "w.safetensors")
    assert program.source.target == f"{Path.cwd()}/bots/bot.py -x"
    assert os.access("bots/bot.py", os.X_OK)


@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 20), ("files.MAX_FILES", 1)])
def test_too_much_is_refused(project, monkeypatch, limit, value):
    monkeypatch.setattr(f"{cluster.__name__}.{limit}", value)
    with pytest.raises(ValueError, match="bots is too much to send"):
        pack("bots/bot.py")


def test_the_home_folder_is_never_sent(project, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: project / "bots")
    with pytest.raises(ValueError, match="a folder of its own"):
        pack("bots/bot.py")


@pytest.mark.parametrize("address", ["", "head", "head:", "head:99999", "http://head:8265", ":6379", True])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(ValueError, match="a Ray address is local, auto, HOST:PORT"):
        arena.run(["easy", "random"], ray=address)


def test_workers_and_ray_exclude_each_other(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(ValueError, match="either workers or ray"):
        arena.run(["easy", "random"], workers=2, ray="local")


@pytest.mark.parametrize("use", ["from eights_app._cli import main; main()", "import eights_env.rllib"])
def test_a_missing_extra_names_itself(use):
    code = f"import sys; sys.modules['ray'] = None; {use}"
    command = [sys.executable, "-c", code, "arena", "easy", "random", "--ray", "local"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode
    assert 'pip install ".[ray]"' in run.stderr.splitlines()[-1]


def test_rays_tests_refuse_to_run_beside_a_network(monkeypatch):
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    with pytest.raises(pytest.exit.Exception, match="make test-ray"):
        exec((Path(__file__).parents[1] / "ray" / "conftest.py").read_text(), {})
