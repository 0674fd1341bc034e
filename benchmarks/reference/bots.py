"""The built-in bots on the suite. `search` is left out: it takes its moves one at a time, and would need hours."""

from dataclasses import asdict
from functools import partial

from benchmarks.reference.store import BOTS, Found, Jobs
from eights_agents import benchmark


def _scored(bot: str) -> Found:
    return {"scores": [asdict(score) for score in benchmark.run([bot], suite="eights-1").summary]}


def jobs() -> Jobs:
    return {bot: partial(_scored, bot) for bot in BOTS}
