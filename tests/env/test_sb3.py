from functools import partial

import gymnasium
import numpy as np
import pytest
from one_seat import INT8, SUDDEN, TABLES, OneSeatChecks, seeds_from, table_name
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecMonitor,
    VecNormalize,
    VecVideoRecorder,
)

from eights_env import IllegalAction, Rules
from eights_env.cards import cards_text
from eights_env.observation import read
from eights_env.sb3 import EightsVecEnv

ID = "eights_env:CrazyEights-v1"
# Any unmasked action would raise, and a few dozen steps finish some matches.
STRICT = {"illegal": "raise", "target": None, "hand_size": 2, "max_moves": 20}


class Native:
    def __init__(self, size, **settings):
        self.envs = EightsVecEnv(size, **INT8 | settings)

    def reset(self, seed, options=None):
        if seed is not None:
            self.envs.seed(seeds_from(seed, self.envs.num_envs))
        self.envs.set_options(options)
        return self.envs.reset()

    def set_opponents(self, opponents):
        self.envs.set_opponents(opponents)

    def step(self, actions):
        obs, rewards, done, infos = self.envs.step(actions)
        assert ["terminal_observation" in info for info in infos] == done.tolist()
        if isinstance(obs, dict):
            obs = [{key: part[row] for key, part in obs.items()} for row in range(len(done))]
        last_obs = [info.get("terminal_observation", now) for now, info in zip(obs, infos, strict=True)]
        return rewards, done, last_obs, infos

    def masks(self):
        return get_action_masks(self.envs)

    def seats(self):
        return self.envs.seats

    def pictures(self):
        return self.envs.env_method("render")


class TestOneSeat(OneSeatChecks):
    make = Native


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rules", [*TABLES, SUDDEN], ids=table_name)
def test_sb3s_checker_passes(rules):
    check_env(gymnasium.make(ID, rules=rules))


@pytest.mark.parametrize(
    "make",
    [
        lambda: VecMonitor(EightsVecEnv(4, **STRICT)),
        lambda: gymnasium.make(ID, **STRICT),
        lambda: DummyVecEnv([partial(gymnasium.make, ID, **STRICT)] * 2),
        lambda: SubprocVecEnv([partial(gymnasium.make, ID, **STRICT)], start_method="spawn"),
    ],
    ids=["native", "single", "dummy", "subprocess"],
)
@pytest.mark.filterwarnings("ignore:Evaluation environment is not wrapped")
def test_stock_maskable_ppo_trains_and_evaluates(make):
    model = MaskablePPO("MlpPolicy", make(), n_steps=32, batch_size=32, n_epochs=1, seed=0)
    try:
        before = model.policy.parameters_to_vector()
        model.learn(32 * model.n_envs)
        assert not np.array_equal(model.policy.parameters_to_vector(), before)
        assert set(model.rollout_buffer.rewards.ravel()) >= {-1, 0}
        returns, _ = evaluate_policy(model, model.env, 4, return_episode_rewards=True)
        assert set(returns) <= {-1, 0, 1}
    finally:
        model.env.close()


def test_stored_observations_belong_to_their_masks_and_actions():
    model = MaskablePPO("MlpPolicy", EightsVecEnv(8, **INT8), n_steps=16, batch_size=128, n_epochs=1, seed=0)
    stored = model.learn(128).rollout_buffer
    hands, actions = read(stored.observations, "hand"), stored.actions.astype(int).ravel()
    (plays,) = (actions < 52).nonzero()
    assert len(plays) > 30
    assert hands[plays, actions[plays]].all()


def test_under_vecnormalize_it_learns_from_what_it_acted_on():
    envs, acted_on = VecNormalize(EightsVecEnv(4)), []
    model = MaskablePPO("MlpPolicy", envs, n_steps=4, batch_size=16, n_epochs=1, seed=0)
    model.learn(16, lambda names, _: acted_on.append(names["obs_tensor"].numpy().copy()) or True)
    stored = model.rollout_buffer.observations.reshape(4, 4, -1).swapaxes(0, 1)
    assert np.array_equal(stored, acted_on)
    assert (stored % 1).any()


def test_neighbouring_seeds_share_no_deals():
    starts = {row.tobytes() for seed in range(5) for row in EightsVecEnv(50, seed=seed).reset()}
    assert len(starts) == 5 * 50


def test_fields_apply_to_all_of_a_mix_and_each_env_may_have_a_position():
    envs = EightsVecEnv(4, {"classic": 3, "action": 1}, seed=0, target=None)
    assert envs.rules == {Rules(target=None): 3, Rules.preset("action", target=None): 1}
    envs.set_options([{}, {}, {}, {"position": "hands: 2H 8S / 3; top: 2C; penalty: 2"}])
    envs.reset()
    assert cards_text(envs.action_masks()[3].nonzero()[0]) == "2H draw"


def test_a_finished_match_is_replaced_in_the_same_step():
    envs = EightsVecEnv(2, seed=0, illegal="forfeit")
    envs.reset()
    obs, _, done, infos = envs.step(envs.action_masks().argmin(axis=1))
    assert done.all()
    assert not read(obs, "done").any()
    assert all(read(info["terminal_observation"], "done") for info in infos)


def test_the_constructors_seed_counts_and_illegal_moves_raise_by_default():
    envs = EightsVecEnv(4, None, "random", 7)
    assert np.array_equal(envs.reset(), EightsVecEnv(4, opponents="random", seed=7).reset())
    with pytest.raises(IllegalAction, match="env 0: "):
        envs.step(envs.action_masks().argmin(axis=1))


def test_attributes_and_methods_are_reached_as_sb3_expects():
    envs = EightsVecEnv(3, seed=0)
    envs.reset()
    assert is_masking_supported(envs)
    assert not envs.has_attr("nonsense")
    assert np.array_equal(envs.env_method("action_masks", indices=[2, 0]), envs.action_masks()[[2, 0]])
    envs.set_attr("note", 5, indices=1)
    assert envs.get_attr("note") == [None, 5, None]
    with pytest.raises(AttributeError, match="reward is fixed"):
        envs.set_attr("reward", "points")


def test_the_video_recorder_works(tmp_path):
    envs = EightsVecEnv(1, seed=0, render_mode="rgb_array")
    envs = VecVideoRecorder(envs, str(tmp_path), lambda step: step == 0, video_length=2)
    envs.reset()
    for _ in range(3):
        envs.step(get_action_masks(envs).argmax(axis=1))
    envs.close()
    (video,) = tmp_path.glob("*.mp4")
    assert video.stat().st_size > 5000
