"""The built-in bots on the suite. `search` is left out: it takes its moves one at a time, and would need hours."""

from dataclasses import asdict
from functools import partial

from benchmarks.reference.store import Found, Jobs
from eights_agents import benchmark

BOTS = ("uniform", "random", "easy", "watcher", "normal-1", "hard-1", "normal", "hard")


def _scored(bot: str) -> Found:
    return {"scores": [asdict(score) for score in benchmark.run([bot]).summary]}


def jobs() -> Jobs:
    return {bot: partial(_scored, bot) for bot in BOTS}
