"""The built-in bots on the suite. `search` is left out: it takes its moves one at a time, and would need hours."""

from dataclasses import asdict, replace
from functools import partial

from benchmarks.reference.store import BOTS, TASKS, Found, Jobs
from eights_agents import benchmark


def _scored(bot: str, task: str) -> Found:
    return {"scores": [asdict(replace(score, blocks=())) for score in benchmark.run([bot], task).summary]}


def jobs() -> Jobs:
    return {f"{bot}/{task}": partial(_scored, bot, task) for bot in BOTS for task in TASKS}
