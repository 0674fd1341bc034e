"""This project's paths, under the default rules unless others are given."""

import itertools
import random
from functools import cache

import numpy as np

from benchmarks.measuring import Workload
from eights_agents import arena, load
from eights_env import Batch, Game, Rules
from eights_env._engine import compiled
from eights_env._engine.state import Records

TWO = Rules()
EIGHT = Rules.preset("action", players=8, decks=2)


@cache
def _under_way(rules: Rules) -> Records:
    """Games at all stages. New ones would not need a deal for a while, which would flatter the rate."""
    games = Batch(rules, 4096, seed=0)
    for _ in range(1000):
        games.step(games.random_actions())
    return games._states


def _batch_under_way(size: int = 4096, rules: Rules = TWO, engine: str = "numba", threads: int = 1) -> Batch:
    words = _under_way(rules).view(np.int64).reshape(4096, -1)
    states = words[np.arange(size) % 4096].reshape(-1).view(_under_way(rules).dtype)
    return Batch._from_states(rules, states, seed=0, engine=engine, threads=threads)


def batch(size: int = 4096, rules: Rules = TWO, engine: str = "numba", threads: int = 1) -> Workload:
    games = _batch_under_way(size, rules, engine, threads)
    rounds = max(1, 4096 // size // (16 if engine == "numba" else 256))

    def play() -> int:
        for _ in range(rounds):
            games.observe()
            games.step(games.random_actions())
        return rounds * size

    return play


def advance(engine: str = "numba") -> Workload:
    games = _batch_under_way(engine=engine)

    def play() -> int:
        games.advance(games.random_actions())
        return games.size

    return play


def playouts() -> Workload:
    games, keys = Batch(TWO, 256, seed=0), itertools.count()

    def play() -> int:
        games.reset()
        return int(compiled.play_out(games._states, games._packed, next(keys)))

    return play


def one_game() -> Workload:
    chance, seeds = random.Random(0).random, itertools.count()

    def play() -> int:
        game, decisions = Game(TWO, next(seeds)), 0
        while not game.done:
            view = game.view(game.current)
            _ = view.observation
            legal = view.legal_actions
            game.step(legal[int(chance() * len(legal))])
            decisions += 1
        return decisions

    return play


def vec_env() -> Workload:
    """Counts the learner's steps alone. It picks at random from the masks."""
    from eights_env.sb3 import EightsVecEnv

    envs, learner = EightsVecEnv(1024, opponents="easy", seed=0), load("uniform", seed=0)
    seen = envs.reset()

    def play() -> int:
        nonlocal seen
        seen, *_ = envs.step(learner.act_batch(seen, envs.action_masks()))
        return envs.num_envs

    for _ in range(200):
        play()
    return play


def arena_run(games: int) -> Workload:
    """A whole run, statistics included, in this process."""
    seeds = itertools.count()
    return lambda: arena.run(["easy", "easy"], games=games, seed=next(seeds)).moves
