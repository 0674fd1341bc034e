"""A weights file as one graph: the features, the networks, the choice among them by the rules, and the softmax."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from eights_agents._export.features import ACTIONS, LEGAL, Features, read
from eights_agents._export.graph import ACTION, Tensor, constant, where
from eights_agents._policy import Network, Weights
from eights_env._rules import OPTIONS
from eights_env.cards import CALL, DRAW, NUM_CARDS, PASS


def code_of(name: str, value: Any) -> Any:
    """Return a rule's value as the observation holds it: a number, or a list of them."""
    return OPTIONS[name].values.encode(OPTIONS[name].values.parse(name, value))


def unreadable_rules(weights: Weights) -> dict[str, Any]:
    """Return the options that came after the weights' features, each with the only value that they can play."""
    version = weights.config.features.OBSERVATION_VERSION
    return {name: option.default for name, option in OPTIONS.items() if option.since > version}


def policy_graph(weights: Weights, kept: Collection[int]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Return the features and the policy, by name. Probabilities are all 0 under rules that no kept network plays."""
    position, actions = Features().columns(weights.config.features_version)
    logits = allowed = constant(0)
    waiting = _rules_are(unreadable_rules(weights))
    for index, network in enumerate(weights.networks):
        plays = waiting * _rules_are(network.when)
        waiting = waiting - plays
        if index in kept:
            choices = _pruned(network.only_when_stuck)
            # The module computes nothing for a factor of 0, which spares it other networks and forced moves.
            logits = logits + plays * (choices.sum(ACTION) > 1) * _logits(network, position, actions)
            allowed = allowed + plays * choices
    logits = where(allowed, logits, -1e9)
    odds = (logits - logits.max(ACTION)).exp() * allowed
    policy = {"probabilities": odds / odds.sum(ACTION).at_least(1), "logits": logits}
    return {"position_features": position, "action_features": actions}, policy


def _rules_are(fields: Mapping[str, Any]) -> Tensor:
    same = constant(1)
    for name, value in fields.items():
        code = constant(np.reshape(code_of(name, value), read(name).shape))
        same = same * read(name).equals(code).prod()
    return same


def _logits(network: Network, position: Tensor, actions: Tensor) -> Tensor:
    def layer(name: str, values: Tensor) -> Tensor:
        return values.linear(network.tensors[f"{name}.weight"], network.tensors[f"{name}.bias"])

    encoded = layer("second", layer("first", position).at_least(0)).at_least(0)
    hidden = (layer("scorer", actions) + layer("gate", encoded)).at_least(0)
    return (hidden * layer("readout", encoded)).sum() / network.temperature


def _pruned(only_when_stuck: bool) -> Tensor:
    """Do what `prune_masks` does."""
    calls, can_play = LEGAL * ACTIONS.equals(CALL), (LEGAL * (ACTIONS < NUM_CARDS)).max(ACTION)
    needless = can_play * (ACTIONS.equals(DRAW) | ACTIONS.equals(PASS))
    return where(calls.max(ACTION), calls, LEGAL * ~needless if only_when_stuck else LEGAL)
