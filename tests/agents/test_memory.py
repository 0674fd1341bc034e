"""Agents that remember, or observe more than int8, wherever they play in batches."""

import pickle

import pytest

from eights_agents import arena
from eights_env import Game, Rules
from eights_env._agent import BotFault, Player
from eights_env.sb3 import EightsVecEnv

HAND = Rules.preset("must-play", target=None)

# It checks its memory against the history, which tells how often its seat has moved in a single hand.
COUNTER = """
import numpy as np

class Counter:
    history, observations = 1024, "float32"

    def __init__(self):
        self.moves, self.widest = np.full(4096, -99), 0

    def reset(self, seed):
        pass

    def act_batch(self, observations, masks, slots, starts, history):
        assert observations.dtype == np.float32 and observations.max() <= 1
        assert len(set(slots.tolist())) == len(slots)
        self.moves[slots[starts]] = 0
        own = (history[:, :, 0] > 1) & (history[:, :, 1] == 0)
        assert self.moves[slots].tolist() == own.sum(axis=1).tolist()
        self.moves[slots] += 1
        self.widest = max(self.widest, len(slots))
        return masks.argmax(axis=1)
"""
exec(COUNTER, scope := {"__name__": __name__})
Counter = scope["Counter"]


class Diary:
    remembers = True

    def __init__(self):
        self.made = []

    def act(self, view):
        own = [event.action for event in view.history if event.seat == view.seat and event.kind != "deal"]
        assert self.made == own
        self.made.append(view.legal_actions[0])
        return self.made[-1]


def play(envs, steps):
    """The number of matches that ended."""
    return sum(envs.step(envs.action_masks().argmax(axis=1))[2].sum() for _ in range(steps))


def started(opponents, size=6, seed=0):
    envs = EightsVecEnv(size, "must-play", opponents, range(seed, seed + size), target=None, players=3)
    envs.reset()
    return envs


@pytest.mark.parametrize("make", [Counter, Diary])
def test_an_opponent_has_one_memory_for_each_seat_of_each_match(make):
    assert play(started(make()), 60) > 12


def test_slots_stay_below_matches_times_seats():
    play(started(bot := Counter()), 60)
    assert (bot.moves != -99).nonzero()[0].tolist() == list(range(6 * 3))


def test_one_instance_can_sit_in_two_environments():
    bot = Counter()
    both = started(bot), started(bot, 4, seed=9)
    assert sum(play(envs, 1) for _ in range(40) for envs in both) > 10
    assert (bot.moves != -99).nonzero()[0].max() < (6 + 4) * 3


@pytest.mark.parametrize("make", [Counter, Diary])
def test_one_instance_holds_both_seats_of_a_single_match(make):
    player = Player(make(), trusted=True)
    for seed in range(2):
        game = Game(HAND, seed)
        player.reset(seed)
        while not game.done:
            game.step(player.move(game.view()))
        assert game.winners


def test_the_arena_batches_an_object_through_reused_rows(monkeypatch):
    monkeypatch.setattr("eights_agents.arena._play.matches._ROWS_FOR_AN_AGENT", 8)
    result = arena.run([bot := Counter(), "easy"], HAND, games=64, seed=0)
    assert (result.forfeits, result.games) == (0, 64)
    assert 1 < bot.widest <= 16


def test_a_file_plays_alike_here_and_on_workers(tmp_path):
    (path := tmp_path / "counter.py").write_text(COUNTER)
    here = arena.run([f"{path}:Counter", "easy"], HAND, games=128, seed=0)
    there = arena.run([f"{path}:Counter", "easy"], HAND, games=128, seed=0, workers=2)
    assert (there.forfeits, there.moves) == (0, here.moves)


def test_both_kinds_meet_in_the_arena():
    assert arena.run([Counter(), Diary()], HAND, games=4, seed=0).forfeits == 0


def test_a_fault_is_rebuilt_and_pickled_whole():
    fault = BotFault("exited with status 3", "exit")
    fault.name = "the opponent Ann"
    for again in BotFault(fault), pickle.loads(pickle.dumps(fault)):
        assert (str(again), again.cause) == ("the opponent Ann exited with status 3", "exit")
    assert str(BotFault(str(fault))) == str(fault)
