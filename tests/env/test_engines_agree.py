"""NumPy, Numba and `Game` give the same bits for the same seed."""

import pickle
import random

import numpy as np
import pytest
from engine_helpers import random_rules

from eights_env import Batch, Game, Rules, observation


def assert_same(first, second):
    for one, other in zip(first, second, strict=True):
        assert (one.dtype, one.tobytes()) == (other.dtype, other.tobytes())


@pytest.mark.parametrize("seed", range(32))
def test_numpy_and_numba_agree(seed):
    rules, chance = random_rules(random.Random(seed), 1 + seed // 16), np.random.default_rng(seed)
    settings = {"reward": ("win", "points")[seed % 2], "autoreset": seed % 3 > 0}
    slow, fast = (Batch(rules, 48, seed, engine, **settings) for engine in ("numpy", "numba"))
    for move in range(130):
        if move % 5 == 0:
            seats = chance.integers(rules.players, size=48) if move % 2 else None
            seen = fast.observe(seats=seats)
            assert_same(slow.observe(seats=seats), seen)
            assert ((seen[0] >= 0) & (seen[0] <= observation.layout_for(rules).high)).all()
        actions = fast.random_actions()
        assert_same([slow.random_actions()], [actions])
        actions[chance.random(48) < 0.05] = -1
        assert_same(slow.step(actions), fast.step(actions))
        if move % 50 == 49:
            rows = ~fast.done & (chance.random(48) < 0.1)
            assert_same(slow.forfeit(rows), fast.forfeit(rows))
        assert_same([slow._states, slow.endings], [fast._states, fast.endings])


@pytest.mark.parametrize("decks", [1, 2])
def test_numpy_answers_from_its_working_copy_and_hands_it_on(decks):
    rules = Rules(players=3, decks=decks, max_moves=7, max_hands=2)
    slow, fast = (Batch(rules, 20, 0, engine, autoreset=False) for engine in ("numpy", "numba"))
    copiers = [lambda batch: pickle.loads(pickle.dumps(batch)), lambda batch: batch.take(np.arange(20)[::-1])]
    for copier in copiers * 2:
        for move in range(15):  # nothing here asks for the records
            actions = fast.random_actions()
            assert_same(slow.advance(actions), fast.advance(actions))
            for batch in (slow, fast):
                batch.reset([move, 19], seeds=[move, 9])
            for name in ("current", "dealer", "scores", "done", "winners", "hand_winners"):
                assert_same([getattr(slow, name)], [getattr(fast, name)])
            assert_same(slow.observe([5, 2, 5], 1), fast.observe([5, 2, 5], 1))
        slow, fast = copier(slow), copier(fast)
    assert_same([slow._states], [fast._states])


def test_they_agree_on_more_rows_than_numpy_takes_at_once():
    slow, fast = (Batch("action", 9000, 1, engine) for engine in ("numpy", "numba"))
    for _ in range(3):
        actions = fast.random_actions()
        assert_same(slow.step(actions), fast.step(actions))
    assert_same([slow._states, *slow.observe()], [fast._states, *fast.observe()])


@pytest.mark.parametrize("engine", ["numpy", "numba"])
@pytest.mark.parametrize("reward", ["win", "points"])
def test_a_row_plays_as_the_game_with_its_seed(engine, reward):
    rules, seeds = Rules.preset("action", players=3, max_moves=40, max_hands=3), [0, 7, 2**63, 2**64 - 1]
    batch = Batch(rules, 4, 0, engine, reward, autoreset=False)
    batch.reset(seeds=seeds)
    games = [Game(rules, seed) for seed in seeds]
    while not batch.done.all():
        actions = batch.random_actions()
        rewards, done = batch.step(actions)
        observations, masks = batch.observe()
        for row in (actions >= 0).nonzero()[0]:
            game = games[row]
            game.step(actions[row])
            assert (tuple(rewards[row]), done[row]) == (game.rewards(reward), game.done)
            assert_same([observations[row], masks[row]], [game.view().observation, game.view().action_mask])
    assert [tuple(won.nonzero()[0]) for won in batch.winners] == [game.winners for game in games]
    assert [tuple(scores) for scores in batch.scores] == [game.scores for game in games]
