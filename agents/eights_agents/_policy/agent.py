"""A trained bot, played from its weights without PyTorch."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eights_agents._bots.batched import BatchedAgent, Bytes, prune_actions
from eights_agents._policy.action_scorer import Scorer
from eights_agents._policy.inputs import Floats, Inputs
from eights_agents._policy.weights import Weights
from eights_env import View, observation
from eights_env._engine.api import kernel, set_bits, to_masks
from eights_env._engine.api import vectors as v
from eights_env.cards import NUM_ACTIONS

Indices = NDArray[np.int64]

_CHUNK = 384  # decisions at a time, to keep the layers in the cache


class PolicyAgent(BatchedAgent):
    """Plays a weights file. It samples its moves, since always taking the likeliest one can loop for ever."""

    def __init__(self, weights: Weights, seed: int | None = None, *, name: str | None = None) -> None:
        super().__init__(seed)
        self.weights, self._name = weights, name or self._name
        self.name = name  # for an environment's last info, where a pool's files must be told apart
        self.observation_version = weights.config.features.OBSERVATION_VERSION
        self._network_by_rules: dict[bytes, int] = {}
        self._scorers: dict[int, Scorer] = {}  # by the network's index

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> Floats:
        """Return (n, 59) the probability of each action; all zero where none is legal."""
        obs, legal = self._checked(observations, masks)
        result = np.zeros((len(legal), NUM_ACTIONS), np.float32)
        for index, rows, allowed in self._by_network(obs, legal):
            result[rows] = to_masks(allowed)
            for decisions, inputs, probs in self._probs(index, obs, rows, allowed):
                result[np.repeat(decisions, inputs.counts), inputs.actions] = probs
        return result

    def _choose(self, observations: Bytes, masks: Bytes) -> NDArray[np.int64]:
        actions = np.empty(len(masks), np.int64)
        for index, rows, allowed in self._by_network(observations, masks):
            actions[rows] = np.frexp(allowed & -allowed)[1] - 1  # the lowest action, or -1
            for decisions, inputs, probs in self._probs(index, observations, rows, allowed):
                actions[decisions] = inputs.actions[inputs.sample(probs, self._rng)]
        return actions

    def _choose_one(self, obs: Bytes, view: View) -> int:
        """Do what `_choose` does, with fewer calls of NumPy, each of which costs as much as a layer."""
        index = self._index_for(obs[0])
        network = self.weights.networks[index]
        choices, masks = _pruned(view.legal_actions, network.only_when_stuck)
        if len(choices) == 1:
            return choices[0]
        inputs = self.weights.config.features.featurize(obs, masks)
        probs = inputs.softmax(self._scorer(index)(inputs), network.temperature)
        return choices[inputs.sample(probs, self._rng).item()]

    def _index_for(self, obs: Bytes) -> int:
        """Return the index of the network that plays the rules of one observation."""
        if len(self.weights.networks) == 1:
            return 0
        if (key := obs[observation.RULES_PART].tobytes()) not in self._network_by_rules:
            self._network_by_rules[key] = self.weights.index_for(observation.read_rules(obs))
        return self._network_by_rules[key]

    def _scorer(self, index: int) -> Scorer:
        if index not in self._scorers:
            self._scorers[index] = self.weights.config.network.scorer(self.weights.networks[index].tensors)
        return self._scorers[index]

    def _by_network(self, observations: Bytes, masks: Bytes) -> Iterator[tuple[int, Indices, Indices]]:
        """Yield the index of each network in use, its rows, and a bit mask of the actions that it may take in each."""
        networks, rows = self.weights.networks, np.arange(len(masks))
        rules, masks = observations[:, observation.RULES_PART], np.ascontiguousarray(masks, np.int8)
        while len(rows):
            index, own, rows = self._index_for(observations[rows[0]]), rows, rows[:0]
            if len(networks) > 1 and rules.tobytes() != rules[0].tobytes() * len(rules):
                alike = (rules == rules[0]).all(axis=1)
                own, rows, rules = own[alike], own[~alike], rules[~alike]
            allowed = np.empty(len(own), np.int64)
            _fill_allowed(masks, own, bool(networks[index].only_when_stuck), allowed)
            yield index, own, allowed

    def _probs(
        self, index: int, observations: Bytes, rows: Indices, allowed: Indices
    ) -> Iterator[tuple[Indices, Inputs, Floats]]:
        """Yield the rows that have a real choice, in chunks, with their inputs and each action's probability."""
        features, temperature = self.weights.config.features, self.weights.networks[index].temperature
        (choices,) = (allowed & allowed - 1).nonzero()
        for chunk in np.array_split(choices, -(-len(choices) // _CHUNK)) if len(choices) else ():
            decisions = rows[chunk]
            inputs = features.featurize(observations.take(decisions, 0), to_masks(allowed[chunk]))
            yield decisions, inputs, self._softmax(inputs, self._scorer(index)(inputs), temperature)

    def _softmax(self, inputs: Inputs, logits: Floats, temperature: float) -> Floats:
        return inputs.softmax(logits, temperature)


@lru_cache(maxsize=8192)
def _pruned(legal: tuple[int, ...], only_when_stuck: bool) -> tuple[tuple[int, ...], Bytes]:
    """Return the actions that a network may take, and their (1, 59) mask. It is shared: never write it."""
    allowed = prune_actions(sum(1 << action for action in legal), only_when_stuck)
    return set_bits(allowed), to_masks(np.array([allowed]))


@kernel
def _fill_allowed(masks: Bytes, rows: Indices, only_when_stuck: bool, allowed: Indices) -> None:
    for index in range(len(rows)):
        allowed[index] = prune_actions(v.nonzero(v.load(masks[rows[index]], 0, NUM_ACTIONS)), only_when_stuck)
