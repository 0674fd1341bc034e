"""Training on an NVIDIA GPU. Without one, all of these are skipped."""

from pathlib import Path

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from training_helpers import first_layer, interrupt_after, tiny, trained

from eights_agents import arena, load
from eights_agents.policy import features
from eights_env import Batch, Rules
from eights_env.sb3 import EightsVecEnv
from eights_train import PPO_SETTINGS, EightsPolicy, PolicyNetwork, SelfPlayCallback, export, ppo_loss, train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")

SINGLE = Rules(target=None)
CARDS = f"{Path(__file__).parents[2] / 'examples/card_network.py'}:CardNetwork"
BRIEF = {"steps": 60_000, "games": 512, "rollout": 4096, "learn_from": 0.5, "opponents": {"random": 1}}


@pytest.mark.parametrize(
    ("loss", "network", "cores"), [("ppo", None, 2), ("mmd", CARDS, 2), ("dmc", None, 1), ("ppo", CARDS, 1)]
)
def test_a_bot_learns_on_the_gpu_and_plays_on_the_cpu(tmp_path, loss, network, cores):
    stage = tiny(loss=loss, magnet_every=20_000, keep_every=10**9, **BRIEF)
    run = trained(tmp_path / "run", stage, network=network, cores=cores, device="cuda")
    bots = (load(network, weights=each) if network else each for each in (run.history()[0], run))
    before, after = (arena.run([bot, "random"], SINGLE, 1000, seed=1).agents[0] for bot in bots)
    assert after.interval[0] > before.interval[1]


def test_a_run_goes_on_from_either_device_on_the_other(tmp_path):
    out, devices, updates = tmp_path / "run", [], []

    def loss(batch):
        devices.append(batch.logits.device.type)
        return ppo_loss(batch)

    with pytest.raises(KeyboardInterrupt):
        trained(out, tiny(steps=12_000), loss=loss, device="auto", progress=interrupt_after(2000))
    assert devices[-1] == "cuda"
    with pytest.raises(KeyboardInterrupt):
        train(out=out, resume=True, loss=loss, cores=1, progress=interrupt_after(6000))
    assert devices[-1] == "cpu"
    train(out=out, resume=True, loss=loss, cores=1, device="cuda", progress=updates.append)
    assert devices[-1] == "cuda"
    assert updates[0].steps > 6000


def test_the_callers_default_device_does_not_matter(tmp_path):
    with torch.device("cuda"):
        within = trained(tmp_path / "within", tiny(steps=2000))
    assert (first_layer(within) == first_layer(trained(tmp_path / "plain", tiny(steps=2000)))).all()


@pytest.mark.parametrize(("bf16", "error"), [(False, 1e-4), (True, 0.05)])
def test_the_network_gives_the_logits_that_it_does_on_the_cpu(bf16, error):
    network = PolicyNetwork.load("normal")
    inputs = features(*Batch(SINGLE, 256, seed=1).observe(), network.features_version)
    expected = network(inputs)[0].softmax(dim=1).numpy(force=True)
    with torch.autocast("cuda", torch.bfloat16, enabled=bf16):
        logits, values = network.cuda()(inputs)
    assert logits.dtype == values.dtype == torch.float32
    assert logits.softmax(dim=1).numpy(force=True) == pytest.approx(expected, abs=error)


@pytest.mark.parametrize("policy", [EightsPolicy, "MlpPolicy"])
def test_a_live_model_plays_itself_and_enters_the_arena(policy):
    model = MaskablePPO(policy, EightsVecEnv(128, target=None), **PPO_SETTINGS, seed=1, device="cuda")
    model.learn(10_000, self_play := SelfPlayCallback(every=3000))
    assert len(self_play.pool) > 1
    assert arena.run([model, self_play.pool[-1]], SINGLE, 20, seed=1).forfeits == 0


def test_an_exported_model_plays_in_numpy_as_it_does_on_the_gpu(tmp_path):
    model = MaskablePPO(EightsPolicy, EightsVecEnv(128, target=None), **PPO_SETTINGS, seed=1, device="cuda")
    export(model.learn(30_000), path := tmp_path / "mine.safetensors")
    seen, masks = Batch(SINGLE, 256, seed=1).observe()
    on_gpu = model.policy.network(features(seen, masks))[0].softmax(dim=1)
    assert on_gpu.is_cuda
    assert np.allclose(load(path).probabilities(seen, masks), on_gpu.numpy(force=True), atol=1e-4)
