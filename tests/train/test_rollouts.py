"""What the trainer plays, and what it learns from."""

import sys
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from training_helpers import minibatches, tiny, trained

from eights_agents._policy import ModelConfig
from eights_env import Batch, InputError, Rules
from eights_env.cards import DRAW
from eights_train import _models
from eights_train._agents import Agents
from eights_train._buffer import RolloutBuffer
from eights_train._critic_features import HIDDEN_WIDTH, POINTS_LEAD
from eights_train._games import Decisions, Games
from eights_train._openings import UNSCRIPTED, follow_scripts
from eights_train._pool import OpponentPool


def games_and_pool(stage, features=1):
    config, rng = ModelConfig(features), np.random.default_rng(0)
    pool = OpponentPool(stage, config, Agents(), {}, rng)
    return Games(stage, config, pool, rng), pool


@pytest.fixture
def bot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return lambda source: (tmp_path / "mine.py").write_text(source) and "mine.py"


@pytest.mark.parametrize(("name", "players"), [("normal-1", 6), ("hard-1", 2)])
def test_the_network_that_plays_is_the_one_that_learns(name, players, monkeypatch, tmp_path):
    monkeypatch.setattr(_models, "bf16_autocast", lambda _: nullcontext())  # it would hide small errors
    batch = minibatches(tmp_path / "run", tiny(steps=1, start=name, tables=[{"players": players}]))[0]
    assert batch.old_log_probs.min() < -1
    torch.testing.assert_close(batch.policy, batch.old_log_policy.exp(), atol=1e-3, rtol=0)
    torch.testing.assert_close(batch.values, batch.old_values, atol=1e-3, rtol=0)


def test_only_real_choices_with_the_largest_advantages_are_learned_from(tmp_path):
    every, some = (
        minibatches(tmp_path / str(share), tiny(steps=1, learn_from=share, opponents={"self": 1}))
        for share in (1, 0.25)
    )
    assert (len(every), len(some)) == (4, 1)
    assert all((batch.masks.sum(dim=1) > 1).all() for batch in every)
    assert some[0].advantages.abs().min() > torch.cat([batch.advantages for batch in every]).abs().median()


@pytest.mark.parametrize("opponent", ["self", "easy"])
def test_each_learning_seat_is_paid_its_own_result(opponent):
    tables = [{"players": [2, 3], "single_hand": True}]
    games, _ = games_and_pool(tiny(opponents={opponent: 1}, tables=tables, only_when_stuck=True))
    decisions, seats, paid = games.reset(), set(), []
    for _ in range(100):
        seats |= set(decisions.seats[decisions.games == 0].tolist())
        own = np.concatenate([table.seats for table in games._playing])
        assert opponent == "self" or (decisions.seats == own[decisions.games]).all()
        decisions, rewards, done = games.step(decisions.masks.argmax(axis=1))
        assert rewards.sum(axis=1) == pytest.approx(0, abs=1e-6)
        assert not rewards[~done].any()
        paid += rewards[done, own[done]].tolist()
    results = games.take_results()
    assert len(seats) > 1
    assert results.by_opponent[0, :2] == pytest.approx([len(paid), sum(paid)])
    assert results.hands == len(paid) > 50
    assert {-1, -0.5, 1} <= set(paid)


def test_a_decision_costs_only_against_the_opponents_named_and_the_critic_is_told():
    costly = {"decision_costs": {"easy": 0.01}, "long_hand": 20, "long_hand_factor": 3}
    games, _ = games_and_pool(tiny(opponents={"easy": 1, "random": 1}, only_when_stuck=True, **costly), 2)
    decisions, (table,), wins = games.reset(), games._playing, np.zeros(3)
    for _ in range(60):
        rows, seats, against_easy = decisions.games, decisions.seats, table.opponents[decisions.games] == 0
        assert ((decisions.critic_features[:, HIDDEN_WIDTH + 1] > 0) == against_easy).all()
        costs = np.where(table.rollout.batch._states["moves"][rows] >= 20, 0.03, 0.01) * against_easy
        decisions, rewards, done = games.step(decisions.masks.argmax(axis=1))
        going = ~done[rows]
        np.testing.assert_allclose(rewards[rows, seats][going], -costs[going], rtol=1e-6)
        assert np.count_nonzero(rewards[~done]) == np.count_nonzero(against_easy[going])
        wins += games.take_results().by_opponent[0]
    assert wins[1] == 2 * wins[2] - wins[0] != -wins[0]  # the pool judges by wins alone


def test_an_opponent_with_few_games_still_gets_its_matches_played(tmp_path):
    run = trained(tmp_path / "run", tiny(steps=1, opponents={"self": 7, "easy": 1}, rollout=8192))
    assert "league/easy" in run.log()["main"]


def samples_of(steps, **settings):
    """In one game. A step is a seat, its value, its lead on points, and the rewards if the match then ends."""
    buffer, zero, observed = RolloutBuffer(), np.zeros(1, int), Batch(size=1, seed=0).observe()
    for seat, value, lead, rewards in steps:
        critic_features = np.zeros((1, HIDDEN_WIDTH), np.float32)
        critic_features[:, POINTS_LEAD] = lead
        decisions = Decisions(zero, zero + seat, *observed, np.ones(1, bool), critic_features)
        outcome = np.float32([rewards or (0, 0)]), np.array([bool(rewards)])
        buffer.add(decisions, zero, np.zeros((1, 59), np.float32), np.float32([value]), *outcome)
    samples, usable = buffer.samples(tiny(**settings))
    return samples.take(usable)


def test_each_seat_is_followed_to_its_own_reward_with_each_lambda():
    steps = [(0, 0.5, 0, None), (1, 0.25, 0, None), (0, 0.75, 0, (1, -1)), (0, 0.1, 0, None)]
    samples = samples_of(steps, discount=0.5, gae_lambda=0, value_lambda=0.5)
    assert samples.outcomes.tolist() == [0.5, -1, 1]
    assert samples.returns.tolist() == [0.4375, -1, 1]
    assert samples.advantages.tolist() == [-0.125, -1.25, 0.25]


@pytest.mark.parametrize(("lead", "first_return"), [(-0.2, 0.5), (0, 0.75), (0.2, 1)])
def test_impatience_pays_a_share_of_what_a_stall_would(lead, first_return):
    steps = [(0, 0.1, 1, None), (0, 0.3, lead, (1, -1)), (0, 0.2, -1, None)]
    assert samples_of(steps, discount=1, impatience=0.25).outcomes == pytest.approx([first_return, 1])


def test_a_scripted_opening_draws_to_its_depth_and_then_only_when_stuck():
    batch, depths = Batch(Rules(target=None), 300, seed=0), np.resize([UNSCRIPTED, 0, 20], 300)
    seen, legal = batch.observe()
    masks = legal.copy()
    follow_scripts(seen, masks, depths)
    assert (masks[0::3] == legal[0::3]).all()
    assert (masks[1::3, DRAW] == ~legal[1::3, :52].any(axis=1)).all()
    assert (masks[1::3, :52] == legal[1::3, :52]).all()
    assert (masks[2::3] == (np.arange(59) == DRAW)).all()


def test_the_pool_favours_those_the_learner_loses_to():
    _, pool = games_and_pool(tiny(opponents={"easy": 1, "random": 1}))
    pool.record(np.array([[2, -2, 0], [2, 2, 2]], float))
    assert pool.win_rates() == {"easy": 0, "random": 1}
    assert np.bincount(pool.pick(6000, np.empty(0, np.int64))) == pytest.approx([5000, 1000], abs=120)


# It fails unless it remembers exactly the moves that the hand's history gives its seat.
REMEMBERING = """
import numpy as np
shared = []
class Bot:
    def reset(self, seed):
        np.random.RandomState(seed)  # which takes 32 bits
        self.own = []
        shared.clear()
    def act(self, view):
        played = [e.action for e in view.history if e.seat == view.seat and e.kind == "play"]
        assert view.history and {memory} == played
        action = view.legal_actions[0]
        if action < 52:
            {memory}.append(action)
        return action
"""


@pytest.mark.parametrize("memory", ["self.own", "shared"])
def test_an_undeclared_opponent_has_its_history_and_a_memory_for_each_seat(bot, tmp_path, memory):
    against = {"opponents": {bot(REMEMBERING.format(memory=memory)): 1}, "only_when_stuck": True}
    stage = tiny(steps=300, games=8, rollout=256, tables=[{"players": 3, "single_hand": True}], **against)
    assert 0 < trained(tmp_path / "run", stage).log()["main"]["league/mine.py"][-1][1] < 1


@pytest.mark.parametrize(
    ("only_rules", "limits"), [("None", {"200", "1000"}), ("Rules(target=None)", {"1000"})]
)
def test_short_hands_are_played_unless_an_opponent_cannot(bot, tmp_path, only_rules, limits):
    name = bot(f"""
from eights_env import Rules
class Bot:
    remembers, only_rules = False, {only_rules}
    def act(self, view):
        open(f"{{view.rules.max_moves}}.limit", "w").close()
        return view.legal_actions[0]
""")
    trained(tmp_path / "run", tiny(steps=1, games=8, rollout=256, short_hands=0.5, opponents={name: 1}))
    assert {file.stem for file in tmp_path.glob("*.limit")} == limits


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("act(self, view): {}['oops']", r"raised KeyError: 'oops' \(mine.py, line"),
        ("act(self, view): raise SystemExit(0)", "raised SystemExit"),
        ("act(self, view): return None", "chose None"),
        ("act(self, view): return 'call'", "chose call"),
        ("act_batch(self, seen, masks): return masks.argmax(1) * 0 - 1", "chose -1 when"),
        ("act_batch(self, seen, masks): return masks", "returned int8"),
        ("reset(self, seed): 1 / 0", "raised ZeroDivisionError"),
    ],
)
def test_an_opponent_that_fails_is_named(bot, tmp_path, method, message):
    name = bot(f"class Bot:\n    def act(self, view): return view.legal_actions[0]\n    def {method}\n")
    with pytest.raises(InputError, match=f"^the opponent mine.py {message}"):
        trained(tmp_path / "run", tiny(opponents={name: 1}))
