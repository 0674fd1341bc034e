"""Times workloads on whichever release is first on the path. Each line in asks for one; each line out is its rate."""

import json
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import ours
from benchmarks.measuring import Workload, rate
from eights_agents import arena

_FILE_BOT = str(Path(__file__).with_name("file_bot.py"))
_FILE_GAMES_A_SECOND = 2000  # of the seconds asked for, so that both releases play the same games
_WORKLOADS: dict[str, Callable[[], Workload]] = {
    "advance": ours.advance,
    "batch": ours.batch,
    "step": lambda: ours.batch(observing=False),
    "numpy": lambda: ours.batch(engine="numpy"),
    "game": ours.one_game,
    "vec_env": ours.vec_env,
    "act": ours.trained_act,
    "act_batch": ours.trained_act_batch,
}


@cache
def _ready(name: str) -> Workload:
    work = _WORKLOADS[name]()
    work()  # compiles, or loads what was compiled
    return work


def _play_file_bots(games: int) -> tuple[int, float]:
    """Moves, and seconds by the wall clock, since the bots have processes of their own."""
    start = time.perf_counter()
    moves = arena.run([_FILE_BOT] * 2, rules=ours.ONE_HAND, games=games, seed=0).moves
    return moves, time.perf_counter() - start


@cache
def _start_of_file_bots() -> tuple[int, float]:
    """What a run costs however short it is. The first of them may have to compile."""
    return min(_play_file_bots(2) for _ in range(3))


def _file_bots(seconds: float) -> float:
    few_moves, starting = _start_of_file_bots()
    moves, taken = _play_file_bots(2 * round(seconds * _FILE_GAMES_A_SECOND / 2))
    return (moves - few_moves) / (taken - starting)


if __name__ == "__main__":
    for line in sys.stdin:
        name, seconds = json.loads(line)
        with threadpool_limits(1):
            print(_file_bots(seconds) if name == "file_bots" else rate(_ready(name), seconds), flush=True)
