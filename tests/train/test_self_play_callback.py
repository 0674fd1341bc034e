from collections import Counter
from contextlib import closing
from functools import partial

import gymnasium
import numpy as np
import psutil
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor, VecNormalize

from eights_env import Batch, InputError, Rules
from eights_env.observation import scaled
from eights_env.sb3 import EightsVecEnv
from eights_train import EightsPolicy, SelfPlayCallback

RULES = Rules(target=None, max_moves=20)
single = partial(gymnasium.make, "eights_env:CrazyEights-v1", rules=RULES)


class Met(BaseCallback):
    """Who each finished match was against, in order."""

    def __init__(self):
        super().__init__()
        self.names = []

    def _on_step(self):
        self.names += [name for info in self.locals["infos"] for name in info.get("opponents", ())]
        return True


def model_for(env, policy=EightsPolicy):
    """A rollout is 96 steps."""
    steps = 96 // getattr(env, "num_envs", 1)
    return MaskablePPO(policy, env, n_steps=steps, batch_size=96, n_epochs=1, learning_rate=1e-2, seed=1)


@pytest.mark.parametrize(
    "make", [lambda: VecMonitor(EightsVecEnv(4, RULES)), single, lambda: DummyVecEnv([single] * 2)]
)
def test_the_newest_copies_are_kept_and_played(make):
    model, callback, met = model_for(make()), SelfPlayCallback(every=150, pool_size=2), Met()
    model.learn(8 * 96, [callback, met])
    assert [copy.name for copy in callback.pool] == ["self@384", "self@576"]
    assert set(met.names) == {"easy", "self@0", "self@192", "self@384", "self@576"}
    assert met.names.count("easy") == model.n_envs  # the matches that had begun
    assert set(met.names[-8:]) <= {"self@384", "self@576"}


def test_a_copy_is_the_learner_as_it_was():
    model, callback = model_for(EightsVecEnv(4, RULES)), SelfPlayCallback(every=96)
    positions = Batch(RULES, 50, seed=1).observe()
    untrained = model.policy.network.agent().probabilities(*positions)
    model.learn(3 * 96, callback)
    first, *_, last = (copy.probabilities(*positions) for copy in callback.pool)
    assert np.array_equal(first, untrained)
    assert not np.allclose(last, untrained, atol=1e-3)


def test_others_keep_their_share_however_large_the_pool():
    env, met = EightsVecEnv(48, Rules(players=3, target=None, max_moves=6)), Met()
    model_for(env).learn(10 * 96, [SelfPlayCallback(every=1, others={"random": 1}), met])
    counts = Counter(met.names)
    assert counts["random"] / (counts.total() - counts["easy"]) == pytest.approx(0.5, abs=0.07)


def test_a_seed_repeats():
    runs = [model_for(EightsVecEnv(4, RULES)).learn(3 * 96, SelfPlayCallback(every=96)) for _ in range(2)]
    first, second = (run.policy.network.tensors() for run in runs)
    assert all(np.array_equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize(("from_zero", "later"), [(False, [192, 288]), (True, [96])])
def test_a_later_learn_keeps_the_pool(from_zero, later):
    model, callback = model_for(EightsVecEnv(4, RULES)), SelfPlayCallback(every=96)
    model.learn(2 * 96, callback).set_env(env := EightsVecEnv(4, RULES))
    model.learn(2 * 96, callback, reset_num_timesteps=from_zero)
    assert [copy.name for copy in env.opponents] == [f"self@{steps}" for steps in (0, 96, *later)]


@pytest.mark.parametrize("bad", [{"every": 0}, {"pool_size": 0}, {"pool_size": 1.5}, {"others": "easy"}])
def test_bad_settings_are_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        SelfPlayCallback(**bad)


def test_it_never_silently_does_nothing():
    with pytest.raises(InputError, match="set_opponents"):
        MaskablePPO("MlpPolicy", "CartPole-v1").learn(1, SelfPlayCallback())
    with pytest.raises(InputError, match="nobody"):
        model_for(EightsVecEnv(4, RULES)).learn(1, SelfPlayCallback(others={"nobody": 1}))


def test_another_policy_is_frozen_too():
    env, callback, met = EightsVecEnv(4, RULES, observations="float32"), SelfPlayCallback(every=96), Met()
    model = model_for(env, "MlpPolicy")
    observations, masks = Batch(RULES, 200, seed=1).observe()
    untrained, _ = model.predict(scaled(observations), action_masks=masks, deterministic=True)
    model.learn(3 * 96, [callback, met])
    first, second, _ = (copy.act_batch(observations, masks) for copy in callback.pool)
    assert np.array_equal(first, untrained)
    assert not np.array_equal(second, untrained)
    assert {"self@0", "self@96"} <= set(met.names)
    with pytest.raises(InputError, match="norm_obs"):
        model_for(VecNormalize(env), "MlpPolicy").learn(1, SelfPlayCallback())


def test_the_pool_reaches_other_processes():
    with closing(SubprocVecEnv([single], "fork")) as env:
        model_for(env).learn(2 * 96, [SelfPlayCallback(every=96), met := Met()])
    assert {"self@0", "self@96"} <= set(met.names)


def test_a_pool_in_another_process_holds_no_open_files():
    with closing(SubprocVecEnv([single], "fork")) as env:
        model = MaskablePPO("MlpPolicy", env, n_steps=2, batch_size=2, n_epochs=1)
        processes = psutil.Process(), psutil.Process(env.processes[0].pid)
        callback = SelfPlayCallback(every=1, pool_size=10)
        model.learn(2, callback)
        before = sum(process.num_fds() for process in processes)
        model.learn(20, callback, reset_num_timesteps=False)
        assert len(env.get_attr("opponents")[0]) == 10
        assert sum(process.num_fds() for process in processes) < before + 10


@pytest.mark.parametrize("policy", [EightsPolicy, "MlpPolicy"])
def test_a_compiled_policy_is_frozen_too(policy):
    model, callback = model_for(EightsVecEnv(4, RULES), policy), SelfPlayCallback()
    model.policy = torch.compile(model.policy, backend="eager")
    model.learn(0, callback)
    observations, masks = Batch(RULES, 20, seed=1).observe()
    assert masks[range(20), callback.pool[0].act_batch(observations, masks)].all()
