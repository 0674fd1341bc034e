"""Stock MaskablePPO with our policy, as its users run it."""

import subprocess
import sys
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.callbacks import CheckpointCallback, EvalCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecMonitor, VecNormalize

from eights_agents import arena, load
from eights_env import Batch, InputError, Rules
from eights_env.cards import CALL, DRAW
from eights_env.sb3 import EightsVecEnv
from eights_train import PPO_SETTINGS, EightsPolicy, PolicyNetwork, export

RULES = Rules.preset("action", target=None, max_moves=60)
batched = partial(EightsVecEnv, 8, RULES)
single = partial(gymnasium.make, "eights_env:CrazyEights-v1", rules=RULES)
EVERY_OPTION = {"observations": "int8", "history": 4, "skip_forced": True, "observation_version": 2}
FORMS = {
    "batched": batched,
    **{name: partial(batched, **{name: value}) for name, value in EVERY_OPTION.items()},
    "single": single,
    "dummy": lambda: DummyVecEnv([single] * 2),
    "single with every option": partial(single, **EVERY_OPTION),
    "scaled rewards": lambda: VecNormalize(batched(), norm_obs=False),
}


def small_model(env, **changes):
    return MaskablePPO(EightsPolicy, env, **PPO_SETTINGS | {"batch_size": 24, "seed": 1} | changes)


def probabilities(model, obs, masks):
    with torch.no_grad():
        distribution = model.policy.get_distribution(model.policy.obs_to_tensor(obs)[0], masks)
    return distribution.distribution.probs.numpy()


@pytest.fixture(scope="module")
def trained():
    return small_model(batched(), learning_rate=3e-3).learn(600)


@pytest.fixture(scope="module")
def positions():
    batch, bot = Batch(RULES, 200, seed=1), load("random", seed=1)
    for _ in range(15):
        batch.step(bot.act_batch(*batch.observe()))
    return batch.observe()


@pytest.mark.parametrize("form", FORMS)
def test_it_learns_saves_and_exports_in_every_form(form, tmp_path):
    model = small_model(FORMS[form]())
    before = model.policy.network.tensors()
    model.learn(400 if model.n_envs > 2 else 100).save(tmp_path / "model.zip")
    after = model.policy.network.tensors()
    assert not any(np.array_equal(before[name], after[name]) for name in before)

    export(MaskablePPO.load(tmp_path / "model.zip"), tmp_path / "bot.safetensors")
    bot = load(tmp_path / "bot.safetensors")
    assert all(np.array_equal(bot.weights.networks[0].tensors[name], after[name]) for name in after)
    assert bot.observation_version == (2 if "version" in form or "every" in form else 1)
    assert arena.run([bot, "easy"], RULES, games=4, seed=1).forfeits == 0


@pytest.mark.parametrize("form", ["observations", "history"])
def test_int8_and_history_change_nothing_that_it_learns(form, trained):
    model = small_model(FORMS[form](), learning_rate=3e-3).learn(600)
    torch.testing.assert_close(model.policy.state_dict(), trained.policy.state_dict(), atol=0, rtol=0)


def test_the_settings_teach_it_to_beat_easy():
    rules = Rules.preset("must-play", target=None, voluntary_draw="free", max_moves=100)
    model = MaskablePPO(EightsPolicy, EightsVecEnv(128, rules), **PPO_SETTINGS, seed=1)

    def win_rate():
        return arena.run([model.policy.network.agent(), "easy"], rules, games=400, seed=2).agents[0].win_rate

    before = win_rate()
    model.learn(50_000)
    assert before < 0.3 < 0.45 < win_rate()


def test_the_export_plays_the_same_without_pytorch(trained, positions, tmp_path):
    export(trained, tmp_path / "bot.safetensors")
    np.savez(tmp_path / "positions.npz", *positions)
    code = """
import sys, numpy
sys.modules["torch"] = None
from eights_agents import load
numpy.save("found.npy", load("bot.safetensors").probabilities(*numpy.load("positions.npz").values()))
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    expected, masks = probabilities(trained, *positions), positions[1]
    assert np.abs(expected - masks / masks.sum(axis=1, keepdims=True)).max() > 0.1
    assert np.load(tmp_path / "found.npy") == pytest.approx(expected, abs=1e-5)

    with pytest.raises(InputError, match="already exists"):
        export(trained, tmp_path / "bot.safetensors")
    export(trained.policy, tmp_path / "bot.safetensors", overwrite=True)


def test_predict_takes_a_batch_or_one_observation(trained, positions):
    obs, masks = positions
    likeliest = probabilities(trained, obs, masks).argmax(axis=1)
    assert np.array_equal(trained.predict(obs, action_masks=masks, deterministic=True)[0], likeliest)
    assert trained.predict(obs[3], action_masks=masks[3], deterministic=True)[0] == likeliest[3]
    assert masks[np.arange(len(masks)), trained.predict(obs, action_masks=masks)[0]].all()


def test_the_policy_alone_saves_and_loads_with_its_widths(positions, tmp_path):
    model = small_model(batched(), policy_kwargs={"widths": (16, 8, 8, 4), "only_when_stuck": True})
    model.policy.save(tmp_path / "policy.pt")
    again = EightsPolicy.load(tmp_path / "policy.pt")
    assert (again.network.widths, again.only_when_stuck) == ((16, 8, 8, 4), True)
    torch.testing.assert_close(again.state_dict(), model.policy.state_dict())


def test_evaluation_and_checkpoints_work_and_a_checkpoint_learns_on(tmp_path):
    evaluation = MaskableEvalCallback(
        VecMonitor(batched()), n_eval_episodes=8, eval_freq=30, best_model_save_path=tmp_path, verbose=0
    )
    small_model(VecMonitor(batched())).learn(300, callback=[evaluation, CheckpointCallback(30, tmp_path)])
    assert -1 <= evaluation.best_mean_reward <= 1
    assert (tmp_path / "best_model.zip").exists()
    resumed = MaskablePPO.load(tmp_path / "rl_model_240_steps.zip", batched())
    assert resumed.learn(100, reset_num_timesteps=False).num_timesteps == 240 + 192


@pytest.mark.parametrize(
    ("misuse", "advice"),
    [
        (lambda: small_model(VecNormalize(batched())).learn(1), "VecNormalize"),
        (lambda: small_model(VecNormalize(batched(observations="int8"))).learn(1), "VecNormalize"),
        (lambda: small_model(VecFrameStack(batched(), 2)), "VecFrameStack"),
        (lambda: small_model("CartPole-v1"), "59 actions"),
        (
            lambda: small_model(VecMonitor(batched())).learn(
                1, EvalCallback(VecMonitor(batched()), eval_freq=1)
            ),
            "Maskable",
        ),
        (lambda: export(PolicyNetwork(), "unused.safetensors", temperature=0), "temperature"),
        (lambda: export(MaskablePPO("MlpPolicy", batched()), "unused.safetensors"), "EightsPolicy"),
    ],
)
def test_what_would_learn_nonsense_is_refused(misuse, advice):
    with pytest.raises(InputError, match=advice):
        misuse()


def test_a_warm_start_that_does_not_fit_is_refused_and_changes_nothing():
    start = PolicyNetwork(features_version=2)
    network = small_model(batched()).policy.network
    before = network.tensors()
    with pytest.raises(InputError, match="observation_version"):
        network.load_tensors(start.tensors())
    np.testing.assert_equal(network.tensors(), before)

    network = small_model(batched(observation_version=2)).policy.network
    network.load_tensors(start.tensors())
    np.testing.assert_equal(network.tensors(), start.tensors())


def test_the_last_info_tells_loaded_bots_apart(trained, tmp_path):
    paths = [str(tmp_path / f"{name}.safetensors") for name in "ab"]
    for path in paths:
        export(trained, path)
    envs = batched(opponents={load(name): 1 for name in (*paths, "normal")}, seed=1)
    envs.reset()
    played = set()
    for _ in range(100):
        infos = envs.step(envs.action_masks().argmax(axis=1))[3]
        played.update(*(info.get("opponents", ()) for info in infos))
    assert played == {*paths, "normal"}


def test_short_calls_of_learn_train_as_one_long_call_does():
    whole = small_model(batched()).learn(3 * 192)
    pieces = small_model(batched())
    for _ in range(3):
        pieces.learn(100, reset_num_timesteps=False)
    torch.testing.assert_close(pieces.policy.state_dict(), whole.policy.state_dict(), atol=0, rtol=0)


def test_a_compiled_policy_acts_and_exports(positions, tmp_path):
    model, (observations, masks) = small_model(batched()), positions
    expected = probabilities(model, observations, masks)
    model.policy = torch.compile(model.policy, backend="eager")
    with torch.no_grad():
        actions = model.policy(torch.tensor(observations), action_masks=masks)[0]
    assert masks[range(len(masks)), actions].all()
    for source in (model, model.policy):
        export(source, tmp_path / "bot.safetensors", overwrite=True)
        assert load(tmp_path / "bot.safetensors").probabilities(*positions) == pytest.approx(
            expected, abs=1e-5
        )


@pytest.mark.filterwarnings("ignore")
def test_tracing_is_refused_since_it_would_give_a_constant(trained, positions):
    with pytest.raises(InputError, match="cannot be traced"):
        torch.jit.trace(lambda obs: trained.policy.predict_values(obs), torch.tensor(positions[0]))


def test_every_legal_move_of_a_teacher_is_scored():
    rules = Rules.preset("must-play", last_card_penalty=2, hand_size=2, target=None)
    policy, batch, missed = small_model(EightsVecEnv(8, rules)).policy, Batch(rules, 64, seed=0), 0
    for _ in range(5):
        (observations, masks), moves = batch.observe(), batch.random_actions()
        log_probs = policy.evaluate_actions(torch.tensor(observations), torch.tensor(moves), masks)[1]
        assert log_probs.isfinite().all()
        missed += np.count_nonzero(masks[:, CALL] & (moves != CALL))
        batch.step(moves)
    assert missed
    with pytest.raises(InputError, match="mask"):
        policy.evaluate_actions(torch.tensor(observations), torch.tensor(masks.argmin(axis=1)), masks)


def test_a_policy_that_draws_only_when_stuck_does_so_in_every_form(positions, tmp_path):
    model = small_model(batched(), policy_kwargs={"only_when_stuck": True}).learn(1)
    model.save(tmp_path / "model.zip")
    export(MaskablePPO.load(tmp_path / "model.zip"), tmp_path / "bot.safetensors", temperature=0.5)
    masks, own = positions[1], probabilities(model, *positions)
    needless = masks[:, :DRAW].any(axis=1) & (masks[:, DRAW] == 1)
    assert needless.any()
    assert not own[needless, DRAW].any()
    assert model.policy.agent().probabilities(*positions) == pytest.approx(own, abs=1e-5)
    sharper = own**2 / (own**2).sum(axis=1, keepdims=True)
    assert load(tmp_path / "bot.safetensors").probabilities(*positions) == pytest.approx(sharper, abs=1e-5)
