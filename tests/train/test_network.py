import subprocess
import sys

import numpy as np
import pytest
import torch

from eights_agents import load
from eights_agents._policy import ModelConfig
from eights_agents._policy.shipped import FOLDER
from eights_env import Batch, InputError, Rules
from eights_train import PolicyNetwork


@pytest.fixture(scope="module")
def positions():
    batch, bot = Batch(Rules(), 64, seed=1), load("easy")
    bot.reset(1)
    for _ in range(9):
        batch.step(bot.act_batch(*batch.observe()))
    return batch.observe()


@pytest.fixture
def network():
    return PolicyNetwork.load(FOLDER / "normal-1.safetensors")


def test_a_saved_network_plays_the_same_without_pytorch(network, positions, tmp_path):
    network.save(tmp_path / "mine.safetensors")
    logits, _ = network(ModelConfig().features.featurize(*positions))
    expected = logits.softmax(dim=1).detach().numpy()
    assert expected.max(axis=1).min() < 0.9
    for bot in load(tmp_path / "mine.safetensors"), network.agent():
        assert bot.probabilities(*positions) == pytest.approx(expected, abs=1e-4)
    with pytest.raises(InputError, match="already exists"):
        network.save(tmp_path / "mine.safetensors")


def test_evaluate_agrees_with_the_logits(network, positions):
    inputs, actions = ModelConfig().features.featurize(*positions), positions[1].argmax(axis=1)
    logits, values = network(inputs)
    policy = torch.distributions.Categorical(logits=logits)
    expected = policy.log_prob(torch.tensor(actions)), policy.entropy(), values
    torch.testing.assert_close(network.evaluate(inputs, actions), expected, atol=1e-4, rtol=0)
    with pytest.raises(InputError, match="mask"):
        network.evaluate(inputs, positions[1].argmin(axis=1))


def test_critic_features_reach_the_value_alone(network, positions):
    inputs = ModelConfig().features.featurize(*positions)
    blind, told = network(inputs), network(inputs, np.ones((64, 16), np.float32))
    assert torch.equal(blind[0], told[0])
    assert not torch.allclose(blind[1], told[1])


def test_a_diverged_network_is_not_saved(network, tmp_path):
    network.layers["first"].bias.data[0] = torch.nan
    with pytest.raises(InputError, match="diverged"):
        network.save(tmp_path / "mine.safetensors")
    assert not list(tmp_path.iterdir())


def test_without_pytorch_the_package_imports_and_names_the_extra():
    code = """
import sys
sys.modules["torch"] = None
from eights_train import seat_advantages
from eights_train import PolicyNetwork
"""
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "PolicyNetwork needs the train extra" in error.splitlines()[-1]
