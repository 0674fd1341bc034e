"""A resumed run notices new weights behind a user's wrapper of a shipped bot."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from training_helpers import TINY

from eights_env import InputError
from eights_train import _exploiting, exploit, train

WRAPPER = "from eights_agents import load\ndef make():\n    return load('hard')\n"
PLAIN = "def make():\n    return lambda view: view.legal_actions[0]\n"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def test_exploit_refuses_to_go_on(tmp_path, monkeypatch):
    Path("bot.py").write_text(WRAPPER)
    terms = {"out": "run", "minutes": 1e-6, "games": 2, "cores": 1, "settings": TINY}
    exploit("bot.py:make", **terms, start="scratch", seed=1)
    Path("hard.safetensors").write_bytes(b"retrained")
    monkeypatch.setattr(_exploiting, "SHIPPED_FOLDER", tmp_path)
    with pytest.raises(InputError, match=r"bot\.py:make has changed since this run began"):
        exploit("bot.py:make", **terms, resume=True)


@pytest.mark.parametrize("code", [WRAPPER, PLAIN], ids=["wrapper", "plain"])
def test_a_run_of_release_1_1_warns(code, capsys):
    Path("bot.py").write_text(code)
    plan = shutil.copytree(Path(__file__).parents[1] / "fixtures/formats/run-v2", Path("run")) / "run.json"
    stored = json.loads(plan.read_text())
    stored["recipe"]["stages"].append(TINY | {"name": "last", "steps": 1, "opponents": {"bot.py:make": 1}})
    plan.write_text(json.dumps(stored))
    train(out="run", resume=True, cores=1)
    assert ("retrained bots behind bot.py:make" in capsys.readouterr().err) == (code == WRAPPER)
