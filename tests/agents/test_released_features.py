"""Released weights depend on every feature's value, and on the compiled network equalling the plain one."""

from pathlib import Path

import numpy as np
import pytest

from eights_agents import load
from eights_agents._policy import ModelConfig, Network, Weights, save_weights
from eights_agents.policy import NumpyNetwork, features
from eights_env import Batch, InputError, Rules

# `column_sums` of each table, as release 1.1 computed them. Never rewrite it.
SUMS = Path(__file__).parents[1] / "fixtures" / "feature-sums-1.1.npy"
TABLES = [
    Rules(),
    Rules(max_moves=80, voluntary_draw="free", decks=2),
    Rules.preset("action", players=3, scoring="penalty", empty_stock="pass", finish_on_eight=False),
    Rules.preset("action", players=8, decks=2, scoring="wins", target=3),
    Rules(players=4, target=None, voluntary_draw="never", empty_stock="end", draw_limit=2),
    Rules(ranks="5678", suits=3, hand_size=3, decks=2),
    Rules(wild_rank="J", penalty_cards={"QS": 5, "2": 2}, stacking=False, players=3),
    Rules(penalty_cards={"QS": 5, "2": 2, "KH": 1}),
]


def played(rules, moves):
    batch, observed = Batch(rules, 16, seed=3), []
    for _ in range(moves):
        observed.append(batch.observe())
        batch.step(batch.random_actions())
    return [np.concatenate(part) for part in zip(*observed, strict=True)]


def column_sums(rules):
    """Weighted by row, so that errors are unlikely to cancel."""
    inputs = features(*played(rules, 250), version=2)
    return np.concatenate([np.linspace(1, 2, len(part)) @ part for part in inputs[:2]])


@pytest.mark.parametrize("index", range(len(TABLES)))
def test_the_features_are_those_of_release_1_1(index):
    np.testing.assert_allclose(column_sums(TABLES[index]), np.load(SUMS)[index], rtol=0, atol=0.005)


def plain_network(tensors, inputs, critic_features):
    """Return logits (n, 59) and values (n,) by dense products in float64."""

    def linear(layer, values):
        return values @ np.float64(tensors[f"{layer}.weight"]).T + tensors[f"{layer}.bias"]

    encoded = linear("second", linear("first", inputs.positions).clip(0)).clip(0)
    gate, readout = (linear(layer, encoded)[inputs.owners] for layer in ("gate", "readout"))
    scores = ((linear("scorer", inputs.action_features) + gate).clip(0) * readout).sum(axis=1)
    logits = np.full((len(encoded), 59), -np.inf)
    logits[inputs.owners, inputs.actions] = scores
    return logits, linear("value", linear("critic", np.hstack([encoded, critic_features])).clip(0))[:, 0]


@pytest.mark.parametrize(
    ("version", "widths"), [(1, (3, 5, 2, 4)), (2, (65, 200, 130, 4)), (2, (64, 64, 64, 4))]
)
def test_a_bot_plays_the_plain_network_whatever_its_widths(tmp_path, version, widths):
    config, rng = ModelConfig(version), np.random.default_rng(0)
    tensors = {
        name: np.float32(rng.normal(0, 0.15, shape)) for name, shape in config.tensor_shapes(widths).items()
    }
    save_weights(tmp_path / "bot.safetensors", Weights((Network(tensors),), {}, config))
    bot, (observations, masks) = load(tmp_path / "bot.safetensors"), played(Rules(), 60)
    no_critic = np.zeros((len(masks), config.features.CRITIC_WIDTH))
    odds = np.exp(plain_network(tensors, features(observations, masks, version), no_critic)[0])
    probs = bot.probabilities(observations, masks)
    np.testing.assert_allclose(probs, odds / odds.sum(axis=1, keepdims=True), atol=1e-5)
    alone = [bot.probabilities(observations[[row]], masks[[row]])[0] for row in range(40)]
    assert np.array_equal(alone, probs[:40])


@pytest.mark.parametrize("rows", [0, 1, 2, 3, 500])
@pytest.mark.parametrize(("version", "widths"), [(1, (3, 5, 2, 4)), (2, (65, 200, 130, 96))])
def test_the_compiled_values_are_the_plain_ones_for_any_number_of_decisions(version, widths, rows):
    config, rng = ModelConfig(version), np.random.default_rng(rows)
    tensors = {
        name: np.float32(rng.normal(0, 0.15, shape)) for name, shape in config.tensor_shapes(widths).items()
    }
    observations, masks = played(Rules(), 40)
    masks[::2] = np.eye(59)[masks[::2].argmax(axis=1)]  # a single action
    inputs = features(observations, masks, version).take(np.arange(rows))
    critic_features = rng.random((rows, config.features.CRITIC_WIDTH), np.float32)
    logits, values = NumpyNetwork(tensors, version)(inputs, critic_features)
    expected_logits, expected_values = plain_network(tensors, inputs, critic_features)
    np.testing.assert_allclose(logits, expected_logits, atol=1e-4)
    np.testing.assert_allclose(values, expected_values, atol=1e-4)


def test_a_network_follows_changes_to_its_tensors_and_refuses_miscounted_inputs():
    network, inputs = NumpyNetwork.load("normal-1"), features(*played(Rules(), 2))
    _, before = network(inputs)
    network.tensors["value.bias"][:] += 1
    np.testing.assert_allclose(network(inputs)[1], before + 1, atol=1e-5)
    with pytest.raises(InputError, match="do not add up"):
        network(inputs._replace(counts=inputs.counts + 1))


@pytest.mark.parametrize("extra", [-1, 1])
def test_scores_that_do_not_fit_the_inputs_are_refused(extra):
    inputs = features(*played(Rules(), 2))
    scores = np.ones(len(inputs.actions) + extra, np.float32)
    with pytest.raises(InputError, match="one number for each action"):
        inputs.softmax(scores)
    with pytest.raises(InputError, match="one number for each action"):
        inputs.sample(scores, np.random.default_rng(0))
