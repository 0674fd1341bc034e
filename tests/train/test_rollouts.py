import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium import spaces
from training_helpers import state_of, tiny

from eights_agents._policy import ModelConfig
from eights_env import Batch, Rules
from eights_env.cards import DRAW
from eights_train import PolicyNetwork, _league_policy
from eights_train._buffer import SeatRolloutBuffer
from eights_train._critic_features import POINTS_LEAD
from eights_train._league import Results
from eights_train._league_env import LeagueEnv, Turns
from eights_train._loop import LeaguePPO, rounds
from eights_train._openings import UNSCRIPTED, follow_scripts
from eights_train._workers import Team


def played(stage, **options):
    state = state_of(stage, **options)
    env = LeagueEnv(stage, ModelConfig(), state.league, state.rng)
    model = LeaguePPO(state, env)
    model.collect_rollouts(env, None, model.rollout_buffer, stage.rollout)
    return model


@pytest.mark.parametrize(("name", "players"), [("normal-1", 6), ("hard-1", 2)])
def test_games_are_played_with_the_plain_networks_probabilities_and_values(name, players, monkeypatch):
    monkeypatch.setattr(_league_policy, "fast_products", nullcontext)  # bfloat16 would hide small errors
    model = played(tiny(start=name, tables=[{"players": players}]))
    buffer = model.rollout_buffer
    with torch.no_grad():
        log_probs, _, values = PolicyNetwork.evaluate(
            model.policy.network, buffer.inputs, buffer.actions, buffer.critic_features
        )
    np.testing.assert_allclose((buffer.log_probs, buffer.values), (log_probs, values), atol=1e-3)


@pytest.mark.parametrize("opponent", ["self", "easy"])
def test_each_learning_seat_is_paid_its_own_result(opponent):
    tables = [{"players": [2, 3], "single_hand": True}]
    stage = tiny(opponents={opponent: 1}, tables=tables, only_when_stuck=True, discount=1, gae_lambda=1)
    state = state_of(stage)
    env = LeagueEnv(stage, ModelConfig(), state.league, state.rng)
    turns, seats, paid = env.reset(), set(), []
    for _ in range(100):
        seats |= set(turns.seats[turns.games == 0].tolist())
        own = np.concatenate([table.seats for table in env._playing])
        if opponent == "easy":
            assert (turns.seats == own[turns.games]).all()
        turns, rewards, done, _ = env.step(turns.inputs.actions[turns.inputs.starts])
        assert rewards.sum(axis=1) == pytest.approx(0, abs=1e-6)
        assert not rewards[~done].any()
        paid += rewards[done, own[done]].tolist()
    results = env.take_results()
    assert len(seats) > 1
    assert results.rewards.tolist() == paid
    assert results.hands == len(paid) > 50
    assert {-1, -0.5, 1} <= set(paid)


def test_an_opponent_with_few_games_still_gets_its_matches_played():
    model = played(tiny(opponents={"self": 7, "easy": 1}, tables=[{"single_hand": True}], rollout=8192))
    assert np.count_nonzero(model.env.take_results().opponents == 1) > 5


def returns_of(steps, **rates):
    """In one game. A step is a seat, its value, its lead on points, and the rewards if the match then ends."""
    box, features = spaces.Box(0, 1, (1,)), ModelConfig().features
    buffer = SeatRolloutBuffer(9, box, spaces.Discrete(59), gae_lambda=1, rng=None, team=Team(), **rates)
    inputs, zero = features.featurize(*Batch(size=1, seed=0).observe()), np.zeros(1, int)
    for seat, value, lead, rewards in steps:
        critic_features = np.zeros((1, features.CRITIC_WIDTH), np.float32)
        critic_features[:, POINTS_LEAD] = lead
        outcome = np.float32([rewards or (0, 0)]), np.array([bool(rewards)])
        buffer.add(
            Turns(zero, zero + seat, inputs, critic_features), zero, zero, np.float32([value]), *outcome
        )
    buffer.compute_returns_and_advantage()
    return buffer.returns[buffer.usable].tolist()


def test_advantages_follow_each_seat_to_its_own_reward():
    steps = [(0, 0.5, 0, None), (1, 0.25, 0, None), (0, 0.75, 0, (1, -1)), (0, 0.1, 0, None)]
    assert returns_of(steps, gamma=0.5, impatience=0) == [0.5, -1, 1]


@pytest.mark.parametrize(("lead", "first_return"), [(-0.2, 0.5), (0, 0.75), (0.2, 1)])
def test_impatience_pays_a_share_of_what_a_stall_would(lead, first_return):
    steps = [(0, 0.1, 1, None), (0, 0.3, lead, (1, -1)), (0, 0.2, -1, None)]
    assert returns_of(steps, gamma=1, impatience=0.25) == pytest.approx([first_return, 1])


def test_a_scripted_opening_draws_to_its_depth_and_then_only_when_stuck():
    batch, depths = Batch(Rules(target=None), 300, seed=0), np.resize([UNSCRIPTED, 0, 20], 300)
    seen, legal = batch.observe()
    masks = legal.copy()
    follow_scripts(seen, masks, depths)
    assert (masks[0::3] == legal[0::3]).all()
    assert (masks[1::3, DRAW] == ~legal[1::3, :52].any(axis=1)).all()
    assert (masks[1::3, :52] == legal[1::3, :52]).all()
    assert (masks[2::3] == (np.arange(59) == DRAW)).all()


def test_the_league_favours_those_the_learner_loses_to():
    league = state_of(tiny(opponents={"easy": 1, "random": 1})).league
    league.note([Results(np.array([0, 1]), np.float32([-1, 1]), 2, 0)] * 2)
    assert league.win_rates() == {"easy": 0, "random": 1}
    assert np.bincount(league.pick(6000, np.empty(0, np.int64))) == pytest.approx([5000, 1000], abs=120)


def test_an_opponent_needs_only_act_and_is_asked_even_for_forced_moves():
    choices = []
    first = SimpleNamespace(act=lambda view: choices.append(len(view.legal_actions)) or view.legal_actions[0])
    model = played(tiny(games=8, rollout=256, opponents={"first": 1}), find=lambda _: first)
    assert choices.count(1) > 0.25 * len(choices) > 12
    assert (model.rollout_buffer.inputs.counts > 1).all()


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"act": lambda view: {}["oops"]}, r"raised KeyError: 'oops' \(test_rollouts.py, line"),
        ({"act": lambda view: sys.exit(0)}, "raised SystemExit"),
        ({"act": lambda view: None}, "chose None"),
        ({"act": lambda view: "call"}, "chose call"),
        ({"act_batch": lambda seen, masks: np.full(len(masks), -1)}, "chose -1 when"),
        ({"act_batch": lambda seen, masks: masks}, "returned int8"),
        ({"reset": lambda seed: 1 / 0}, "raised ZeroDivisionError"),
    ],
)
def test_an_opponent_that_fails_is_named(methods, message):
    stage = tiny(opponents={"mine.py": 1})
    with pytest.raises(ValueError, match=f"^the opponent mine.py {message}"):
        next(rounds(state_of(stage, lambda _: SimpleNamespace(**methods))))


def test_an_opponent_may_need_a_seed_of_32_bits():
    generators = []
    bot = SimpleNamespace(reset=lambda seed: generators.append(np.random.RandomState(seed)))
    state_of(tiny(opponents={"mine": 1}), lambda _: bot)
    assert len(generators) == 1
