"""The error of the values in the task `positions`, and whether it orders bots as games do, and how cheaply."""

import itertools
import tempfile
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.positions import PLAYOUTS
from benchmarks.reference.store import RANKED, Found, Jobs
from eights_agents import arena, benchmark, load
from eights_agents.benchmark._positions import POLICY, benchmark_positions, move_values
from eights_agents.benchmark._suites import POSITIONS
from eights_env._agent import Player

_REVALUED = 100  # positions
_GAMES = 20_000


def _revalued(policy: str) -> Found:
    """Value some positions again, with other hidden cards, and compare."""
    player, errors, losses = Player(load(policy), trusted=True), [], []
    for index, position in enumerate(benchmark_positions(_REVALUED)):
        old = np.array(list(position.values.values()))
        new = np.array(move_values(position.view, player, PLAYOUTS, index))
        changes = new - old
        errors.append(np.mean([(one - other) ** 2 for one, other in itertools.combinations(changes, 2)]))
        losses.append(old.max() - old[new.argmax()])
    return {"positions": _REVALUED, "rms_change_of_a_gap": np.mean(errors) ** 0.5, "regret": np.mean(losses)}


def _regrets() -> Found:
    return {"scores": [asdict(score) for score in benchmark.run(RANKED, "positions").summary]}


def _choices() -> Found:
    """Count the moves in a game, of both seats, that are not forced."""
    import pyarrow.parquet as pq

    from eights_agents import dataset

    with tempfile.TemporaryDirectory() as folder:
        dataset.write(file := Path(folder, "games.parquet"), RANKED, 200_000, POSITIONS.rules, seed=0)
        table = pq.read_table(file, columns=["match", "forced"])
    return {"in_a_game": float((~table["forced"].to_numpy()).sum() / (table["match"].to_numpy()[-1] + 1))}


def _duel(one: str, other: str) -> Found:
    own = arena.run([one, other], POSITIONS.rules, _GAMES, seed=8_002_001).agents[0]
    return {"games": _GAMES, "win_rate": own.win_rate, "interval": own.interval, "stalled": own.stalled_hands}


def jobs() -> Jobs:
    return {
        **{f"revalued/{policy}": partial(_revalued, policy) for policy in (POLICY, "watcher")},
        "regrets": _regrets,
        "choices": _choices,
        **{f"duel/{a}/{b}": partial(_duel, a, b) for a, b in itertools.combinations(RANKED, 2)},
    }
