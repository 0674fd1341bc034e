"""This project's paths, under the default rules unless others are given."""

import itertools
import random
from functools import cache

import numpy as np

from benchmarks.measuring import Workload
from eights_agents import arena, load
from eights_env import Batch, Game, Rules
from eights_env._engine import dealing
from eights_env._engine.api import act, kernel, random_word
from eights_env._engine.chance import random_bit

TWO = Rules()
EIGHT = Rules.preset("action", players=8, decks=2)


@cache
def _under_way(rules: Rules) -> list[Game]:
    """Return games at all stages. New ones would not need a deal for a while, which would flatter the rate."""
    games = Batch(rules, 4096, seed=0)
    for _ in range(1000):
        games.step(games.random_actions())
    return [games.game(row) for row in range(games.size)]


def _batch_under_way(size: int = 4096, rules: Rules = TWO, engine: str = "numba", threads: int = 1) -> Batch:
    games = Batch.from_games(_under_way(rules), seed=0, engine=engine, threads=threads)
    return games.take(np.arange(size) % games.size)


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


@kernel
def _play_out(states: np.ndarray, packed: np.ndarray, key: int) -> int:
    """Finish every match with uniformly random actions, and return how many were taken."""
    rules, moves = packed[0], 0
    for row in range(len(states)):
        g = states[row]
        while g.legal:
            act(g, rules, random_bit(random_word(key, moves), g.legal))
            moves += 1
            if g.ending:
                dealing.deal_on(g, rules, False)
    return moves


def playouts() -> Workload:
    games, keys = Batch(TWO, 256, seed=0), itertools.count()

    def play() -> int:
        games.reset()
        return int(_play_out(games._states, games._packed, next(keys)))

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

    envs, learner = EightsVecEnv(1024, opponents="easy", seed=0, observations="int8"), load("uniform", seed=0)
    obs = envs.reset()

    def play() -> int:
        nonlocal obs
        obs, *_ = envs.step(learner.act_batch(obs, envs.action_masks()))
        return envs.num_envs

    for _ in range(200):
        play()
    return play


def arena_run(games: int) -> Workload:
    """A whole run, statistics included, in this process."""
    seeds = itertools.count()
    return lambda: arena.run(["easy", "easy"], games=games, seed=next(seeds)).moves
