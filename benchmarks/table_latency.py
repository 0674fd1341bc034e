"""How quickly `eights serve` answers a move while many tables are in play on loopback, and being saved.

Run `python -m benchmarks.table_latency`. It exits with status 1 if the 95th percentile is over the target.
With --publish, the figures go into docs/table.md.
"""

import argparse
import asyncio
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil
from websockets.asyncio.client import connect

from benchmarks import page
from benchmarks.measuring import Table
from eights_env.cards import NUM_CARDS

TARGET_MS = 100
WARM_UP_SECONDS = 2


@dataclass
class Timings:
    """Seconds from sending a move, for the moves sent after `start`."""

    start: float
    answered: list[float] = field(default_factory=list)  # until the position after it arrives
    returned: list[float] = field(default_factory=list)  # until the bots have replied too


@contextmanager
def server(parent: str) -> Iterator[str]:
    """The real command in a process of its own, saving to a new folder in `parent`. Yields its socket's address."""
    command = [sys.executable, "-m", "eights_app", "serve", "--port", "0", "--data"]
    with (
        tempfile.TemporaryDirectory(dir=parent) as data,
        subprocess.Popen([*command, data], stdout=subprocess.PIPE, text=True) as process,
    ):
        try:
            assert process.stdout is not None
            found = re.search(r"http://(\S+)", process.stdout.readline())
            if found is None:
                raise SystemExit("eights serve did not start")
            yield f"ws://{found[1]}api/socket"
        finally:
            process.terminate()


async def play(address: str, settings: argparse.Namespace, rng: random.Random, timings: Timings) -> None:
    """One person at a table of bots, playing match after match until cancelled."""
    async with connect(address) as socket:
        others = [settings.agent] * (settings.players - 1)
        rules = {"race": True, "draw_limit": None, "action_cards": False}
        await socket.send(json.dumps({"type": "create", "name": "Timer", "others": others, **rules}))
        sent, answered = 0.0, True
        async for text in socket:
            now, state = time.perf_counter(), json.loads(text)
            # A note means that a bot has failed, unless it is about the stand-in of a long hand.
            noted = any(seat["note"] and "long hand" not in seat["note"] for seat in state.get("seats", ()))
            if state["type"] in ("closed", "refused") or noted or not state.get("saved", True):
                raise RuntimeError(f"the table went wrong: {text!r}")
            if "position" not in state:
                continue
            if not answered and sent > timings.start:
                timings.answered.append(now - sent)
            answered, legal = True, state["position"]["legal"]
            dealing = state["phase"] == "result" and not state["seats"][0]["ready"]
            if not (legal or dealing):
                continue
            if sent > timings.start:
                timings.returned.append(now - sent)
            if legal and settings.coach:
                await socket.send(json.dumps({"type": "advice", "turn": state["turn"]}))
            await asyncio.sleep(rng.uniform(0, 2 * settings.think))
            if dealing:
                sent = 0.0
                await socket.send(json.dumps({"type": "next", "turn": state["turn"]}))
            else:
                action = rng.choice([action for action in legal if action < NUM_CARDS] or legal)
                sent, answered = time.perf_counter(), False
                await socket.send(json.dumps({"type": "move", "turn": state["turn"], "action": action}))
    raise RuntimeError("the server closed a connection")


async def measure(address: str, settings: argparse.Namespace) -> Timings:
    timings = Timings(start=time.perf_counter() + WARM_UP_SECONDS)
    with suppress(TimeoutError):
        async with asyncio.timeout(WARM_UP_SECONDS + settings.seconds), asyncio.TaskGroup() as tables:
            for number in range(settings.tables):
                tables.create_task(play(address, settings, random.Random(number), timings))
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=50)
    parser.add_argument("--players", type=int, default=4, help="seats at each table")
    parser.add_argument("--agent", default="Hard", choices=["Easy", "Normal", "Hard"])
    parser.add_argument("--think", type=float, default=0.25, help="mean seconds before each move")
    parser.add_argument("--coach", action="store_true", help="ask the coach before each move")
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--disk", default=".", help="a folder on the disk to save to; /tmp may be in memory")
    parser.add_argument("--publish", action="store_true", help="rewrite the figures in docs/table.md")
    settings = parser.parse_args()
    with server(settings.disk) as address:
        timings = asyncio.run(measure(address, settings))
    if not timings.returned:
        raise SystemExit("no move was answered in that time")

    rows = [
        (label, f"{len(seconds):,}", *(f"{ms:.1f} ms" for ms in 1000 * np.percentile(seconds, (50, 95, 100))))
        for label, seconds in (("the answer", timings.answered), ("all the bots' replies", timings.returned))
    ]
    subject = (
        f"{settings.tables} tables of {settings.players} seats, load average {psutil.getloadavg()[0]:.1f}"
    )
    table = Table((subject, "moves", "median", "95th percentile", "worst"), rows)
    print(table.markdown())
    if settings.publish:
        page.publish({"latency": table}, Path(__file__).parents[1] / "docs" / "table.md")
    if 1000 * np.percentile(timings.answered, 95) > TARGET_MS:
        raise SystemExit(f"the target, {TARGET_MS} ms at the 95th percentile, was missed")


if __name__ == "__main__":
    main()
