"""`torchrun` on two machines, which are network namespaces that reach only each other."""

import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from training_helpers import TINY, first_layer

from eights_agents._policy import load_weights
from eights_train._checkpoint import load_checkpoint

HERE = Path(__file__).parent
# It saves at each update, and goes on for as long as the file `endless` is there.
SCRIPT = """
import os, time, eights_train
from eights_train import _run
_run.SAVE_EVERY = 0
def hold(update):
    while update.stage == "two" and os.path.exists("endless"):
        time.sleep(0.05)
run = eights_train.train("recipe.json", out="run", resume=os.path.exists("run"), progress=hold)
open("result", "w").write(f"{run.rank} {run.steps}")
"""


@pytest.fixture
def command(tmp_path):
    if os.name != "posix" or subprocess.run([HERE.parent / "ray/isolated", "true"]).returncode:
        assert not os.environ.get("CI"), "CI must be able to make network namespaces"
        pytest.skip("cannot make a network namespace")
    stages = [
        {"name": "one", "steps": 1},
        {"name": "two", "steps": 15_000, "start": "one", "opponents": {"self": 1, "past": 1, "one": 1}},
    ]
    (tmp_path / "recipe.json").write_text(
        json.dumps(TINY | {"games": 512, "rollout": 4096, "stages": stages})
    )
    (tmp_path / "script.py").write_text(SCRIPT)
    return [HERE / "two_nodes", sys.executable, tmp_path / "script.py"]


def test_a_run_on_two_nodes_survives_the_loss_of_one(command, tmp_path):
    run, second = tmp_path / "run", tmp_path / "second-node"
    (tmp_path / "endless").touch()
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as nodes:
        while not ((run / "stages/one.safetensors").exists() and ",two," in (run / "log.csv").read_text()):
            assert nodes.poll() is None, nodes.stderr.read()
            time.sleep(0.1)
        while not (run / "checkpoint.safetensors").exists():
            time.sleep(0.1)
        (victim,) = (
            each for each in psutil.Process(nodes.pid).children(True) if each.environ().get("RANK") == "1"
        )
        victim.kill()
        (tmp_path / "endless").unlink()
        assert "another process of this run has stopped" in nodes.communicate(timeout=120)[1]
    assert nodes.returncode
    saved = load_checkpoint(run / "checkpoint.safetensors")
    assert 3000 < saved.progress.steps < 5000  # both nodes' halves of one rollout

    subprocess.run(command, cwd=tmp_path, check=True, timeout=300)

    steps = load_weights(run / "policy.safetensors").training["steps"]
    assert [(each / "result").read_text() for each in (tmp_path, second)] == [f"0 {steps}", f"1 {steps}"]
    assert [file.name for file in second.iterdir()] == ["result"]
    with (run / "log.csv").open() as file:
        logged = [int(row["steps"]) for row in csv.DictReader(file) if row["stage"] == "two"]
    assert logged == sorted(logged)
    assert logged[0] == saved.progress.steps < 15_000 <= logged[-1]
    assert (first_layer(run / "policy.safetensors") != saved.groups["network"]["first.weight"]).any()
