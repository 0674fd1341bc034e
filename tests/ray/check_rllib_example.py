"""The RLlib example, trained in full. It is slow, so only `make test-rllib` runs it."""

import json
import os
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "rllib" / "train.py"


def test_the_example_learns_to_beat_random(tmp_path):
    # The example's environment raises on an illegal move, and its runners are not restarted.
    command = [sys.executable, EXAMPLE, "--out", "bot"]
    home = os.environ | {"HOME": str(tmp_path)}  # RLlib leaves a folder there
    subprocess.run(command, cwd=tmp_path, env=home, check=True, timeout=900)
    arena = "arena bot/bot.py random --rules must-play --games 2000 --seed 1 --json result.json"
    subprocess.run(
        [sys.executable, "-m", "eights_app", *arena.split()], cwd=tmp_path, check=True, timeout=300
    )
    trained = json.loads((tmp_path / "result.json").read_text())["agents"][0]
    assert not trained["forfeits"]
    assert trained["interval"][0] > 0.5
