"""What it costs to keep a league of 100 Python bots: `python -m benchmarks.league`."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_BOT = "def act(view):\n    return view.legal_actions[0]  # entry {number}\n"
_FIRST = "bots", "--games", "2", "--rules", "draw-one", "--set", "target=none", "--seed", "1"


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
            (folder / "bots" / f"{number}.py").write_text(_BOT.format(number=number))
        _timed("from scratch", folder, *_FIRST)
        _timed("nothing to play", folder)
        (folder / "bots" / "late.py").write_text(_BOT.format(number=bots))
        _timed("one late entry", folder)


if __name__ == "__main__":
    main()
