"""Stable-Baselines3 models as agents, live or saved."""

import gymnasium
import numpy as np
import pytest

from eights_agents import arena, load
from eights_env import Batch, Game, Rules, observation
from eights_env._agent import Player
from eights_env._support import InputError

MaskablePPO = pytest.importorskip("sb3_contrib").MaskablePPO
from stable_baselines3 import DQN, PPO  # noqa: E402
from stable_baselines3.common.vec_env import VecNormalize  # noqa: E402

from eights_env.sb3 import EightsVecEnv  # noqa: E402

HAND = Rules.preset("must-play", target=None)


def trained(env):
    policy = "MultiInputPolicy" if isinstance(env.observation_space, gymnasium.spaces.Dict) else "MlpPolicy"
    return MaskablePPO(policy, env, n_steps=8, batch_size=8, n_epochs=1, seed=0, device="cpu").learn(8)


def midgame():
    batch = Batch(HAND, 64, seed=1, history=8)
    for _ in range(6):
        batch.step(batch.random_actions())
    return batch


def moves(agent, batch):
    return Player(agent).moves(batch, np.arange(batch.size), {"history": batch.history()[:, -4:]}).tolist()


@pytest.mark.parametrize(
    "settings",
    [{"observations": "int8"}, {}, {"history": 4, "observation_version": 2}],
)
def test_a_model_gets_the_observations_that_it_learned_from(settings, tmp_path):
    model = trained(EightsVecEnv(2, HAND, seed=0, **settings))
    model.save(tmp_path / "model.zip")
    saved, batch = load(tmp_path / "model.zip", allow_pickle=True), midgame()
    seen, masks = batch.observe()
    seen = observation.layout(settings.get("observation_version", 1)).converted(seen, "")
    seen = observation.scaled(seen) if "observations" not in settings else seen
    given = {"observation": seen, "history": batch.history()[:, -4:]} if "history" in settings else seen
    expected = model.predict(given, action_masks=masks, deterministic=True)[0].tolist()
    assert moves(model, batch) == moves(model.policy, batch) == moves(saved, batch) == expected
    view = Game(HAND, seed=0).view()
    assert saved.act(view) == Player(model).move(view)
    live, stored = (arena.run([each, each, "easy"], HAND, games=6, seed=1) for each in (model, saved))
    assert (live.forfeits, live.moves, live.agents[0].name) == (0, stored.moves, "MaskablePPO")


def test_a_model_can_learn_against_itself():
    envs = EightsVecEnv(2, HAND, seed=0, observations="float32", history=4)
    model = trained(envs)
    envs.set_opponents(model)
    envs.reset()
    infos = [envs.step(envs.action_masks().argmax(axis=1))[3] for _ in range(40)]
    assert "MaskablePPO" in str(infos)
    model.learn(16)


def test_normalisation_is_applied_when_live_and_refused_when_lost(tmp_path):
    envs = VecNormalize(EightsVecEnv(2, HAND, seed=0, observations="float32"))
    model, batch, path = trained(envs), midgame(), tmp_path / "model.zip"
    seen, masks = batch.observe()
    given = envs.normalize_obs(observation.scaled(seen))
    expected = model.predict(given, action_masks=masks, deterministic=True)[0].tolist()
    model.save(path)
    assert moves(model, batch) == moves(MaskablePPO.load(path, env=envs), batch) == expected
    with pytest.raises(InputError, match="rescaled"):
        load(path, allow_pickle=True)
    trained(VecNormalize(EightsVecEnv(2, HAND, seed=0), norm_obs=False)).save(path)
    assert len(moves(load(path, allow_pickle=True), batch)) == batch.size


@pytest.mark.parametrize(("factor", "high"), [(1 / 104, 1), (2 / observation.HIGH, 2)])
def test_a_scaling_of_the_users_own_is_refused(factor, high):
    space = gymnasium.spaces.Box(0, high, (observation.SIZE,), np.float32)
    env = gymnasium.make("eights_env:CrazyEights-v0", rules=HAND)
    env = gymnasium.wrappers.TransformObservation(env, lambda seen: np.float32(seen * factor), space)
    with pytest.raises(InputError, match="rescaled"):
        arena.run([trained(env), "easy"], HAND)


def test_a_model_without_masks_takes_its_best_legal_action():
    env = EightsVecEnv(2, HAND, seed=0)
    models = [
        PPO("MlpPolicy", env, n_steps=32, device="cpu"),
        DQN("MlpPolicy", env, buffer_size=2, device="cpu"),
    ]
    result = arena.run(models, HAND, games=4, seed=1)
    assert (result.games, result.forfeits) == (4, 0)
    with pytest.raises(InputError, match="not trained on this game"):
        arena.run([PPO("MlpPolicy", "CartPole-v1", device="cpu"), "easy"])
