"""The RLlib example, trained in full. It is slow, so only `make test-rllib` runs it."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from ray_nodes import WITH_AN_ADDRESS

EXAMPLE = Path(__file__).parents[2] / "examples" / "rllib" / "train.py"


def test_the_example_listens_on_loopback_alone_and_learns_to_beat_random(tmp_path):
    # The example's environment raises on an illegal move, and its runners are not restarted.
    isolated = Path(__file__).with_name("isolated"), "sh", "-c", WITH_AN_ADDRESS, "sh"
    command, hosts = [*isolated, "timeout", "900", sys.executable, EXAMPLE, "--out", "bot"], set()
    # RLlib leaves a folder at home.
    variables = os.environ | {"HOME": str(tmp_path), "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    with subprocess.Popen(command, cwd=tmp_path, env=variables) as run:
        while run.poll() is None:
            time.sleep(1)
            with suppress(OSError):  # it has just ended
                for table in ("tcp", "tcp6"):
                    rows = map(str.split, Path(f"/proc/{run.pid}/net/{table}").read_text().splitlines())
                    hosts |= {row[1].partition(":")[0][-8:] for row in rows if row[3] == "0A"}  # listening
    assert (run.returncode, hosts) == (0, {"0100007F"})  # 127.0.0.1
    arena = "arena bot/bot.py random --rules must-play --games 2000 --seed 1 --json result.json"
    subprocess.run(
        [sys.executable, "-m", "eights_app", *arena.split()], cwd=tmp_path, check=True, timeout=300
    )
    trained = json.loads((tmp_path / "result.json").read_text())["agents"][0]
    assert not trained["forfeits"]
    assert trained["interval"][0] > 0.5
