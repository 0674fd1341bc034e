"""What it costs to keep a league of 100 small programs: `python -m benchmarks.league`."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_BOT = f"""#!{sys.executable} -SE
import json, sys
for told in map(json.loads, sys.stdin):
    if told["type"] == "hello":
        print(json.dumps(dict(protocol=1)), flush=True)
    elif told["type"] == "move":
        print(json.dumps(dict(id=told["id"], action=told["legal"][0])), flush=True)
"""
_FIRST = "bots", "--games", "2", "--rules", "draw-one", "--set", "target=none", "--seed", "1"


def _enter(file: Path) -> None:
    file.write_text(_BOT)
    file.chmod(0o755)


def _timed(label: str, folder: Path, *words: str) -> None:
    """In CPU time, with that of the bots' processes."""
    before = sum(os.times()[2:4])
    command = sys.executable, "-m", "eights_app", "league", "standings", *words
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    size = (folder / "standings" / "league.json").stat().st_size
    print(
        f"{label}: {sum(os.times()[2:4]) - before:.1f} CPU-seconds; the store has {size / 1e6:.1f} MB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bots", type=int, default=100)
    bots = parser.parse_args().bots
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "bots").mkdir()
        for number in range(bots):
            _enter(folder / "bots" / str(number))
        _timed("from scratch", folder, *_FIRST)
        _timed("nothing to play", folder)
        _enter(folder / "bots" / "late")
        _timed("one late entry", folder)


if __name__ == "__main__":
    main()
