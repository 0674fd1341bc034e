"""A trained bot, played from its weights without PyTorch."""

import math
import os
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eights_agents._bots.batched import BatchedAgent, Bytes, prune_actions, prune_masks
from eights_agents._policy.blas import one_blas_thread
from eights_agents._policy.inputs import Floats, Inputs
from eights_agents._policy.model_config import Scorer
from eights_agents._policy.weights import Weights, load_weights
from eights_env import View, observation
from eights_env.cards import DRAW, NUM_ACTIONS, PASS

_CHUNK = 512  # decisions at a time, to keep the layers in the cache


class PolicyAgent(BatchedAgent):
    """Samples its moves, since always taking the likeliest one can loop for ever."""

    def __init__(self, weights: Weights, seed: int | None = None, *, name: str | None = None) -> None:
        super().__init__(seed)
        self.weights, self._name = weights, name or self._name
        self.name = name  # for an environment's last info, where a pool's files must be told apart
        self.observation_version = weights.config.features.OBSERVATION_VERSION
        self._network_by_rules: dict[bytes, int] = {}
        self._scorers: dict[int, Scorer] = {}  # by the network's index

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], seed: int | None = None) -> Self:
        return cls(load_weights(path), seed, name=os.fspath(path))

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> Floats:
        """(n, 59) the probability of each action; all zero where none is legal."""
        seen, legal = self._checked(observations, masks)
        result = np.zeros((len(legal), NUM_ACTIONS), np.float32)
        for index, rows, allowed in self._by_network(seen, legal):
            result[rows] = allowed
            for decisions, inputs, probs in self._probs(index, seen, rows, allowed):
                result[np.repeat(decisions, inputs.counts), inputs.actions] = probs
        return result

    def _choose(self, observations: Bytes, masks: Bytes) -> NDArray[np.int64]:
        actions = np.empty(len(masks), np.int64)
        for index, rows, allowed in self._by_network(observations, masks):
            first = allowed.view(np.bool_).argmax(axis=1)
            actions[rows] = np.where(allowed[:, 0] | first, first, -1)
            for decisions, inputs, probs in self._probs(index, observations, rows, allowed):
                actions[decisions] = inputs.actions[inputs.sample(probs, self._rng)]
        return actions

    def _choose_one(self, seen: Bytes, view: View) -> int:
        """What `_choose` would, with few calls of NumPy: each costs as much as a layer."""
        index = self._index_for(seen[0])
        network, legal, mask = self.weights.networks[index], view.legal_actions, view.action_mask
        actions = prune_actions(legal, network.only_when_stuck)
        if len(actions) == 1:
            return actions[0]
        if len(actions) < len(legal):
            mask = mask.copy()
            mask[DRAW] = mask[PASS] = 0
        inputs = self.weights.config.features.featurize(seen, mask[None])
        logits = self._scorer(index).logits_of_one(inputs).tolist()
        peak, temperature = max(logits), network.temperature
        *running, total = accumulate([math.exp((logit - peak) / temperature) for logit in logits])
        return actions[bisect_right(running, self._rng.random() * total)]

    def _index_for(self, seen: Bytes) -> int:
        """Of the network that plays the rules of one observation."""
        if len(self.weights.networks) == 1:
            return 0
        if (key := seen[observation.RULES_PART].tobytes()) not in self._network_by_rules:
            self._network_by_rules[key] = self.weights.index_for(observation.read_rules(seen))
        return self._network_by_rules[key]

    def _scorer(self, index: int) -> Scorer:
        if index not in self._scorers:
            self._scorers[index] = self.weights.config.network.scorer(self.weights.networks[index].tensors)
        return self._scorers[index]

    def _by_network(
        self, observations: Bytes, masks: Bytes
    ) -> Iterator[tuple[int, NDArray[np.int64], Bytes]]:
        """The index of each network in use, its rows, and the actions that it may take there."""
        networks, rows = self.weights.networks, np.arange(len(masks))
        rules = observations[:, observation.RULES_PART]
        while len(rows):
            index, own, legal = self._index_for(observations[rows[0]]), rows, masks
            if len(networks) > 1 and rules.tobytes() != rules[0].tobytes() * len(rules):
                alike = (rules == rules[0]).all(axis=1)
                own, legal = rows[alike], masks[alike]
                rows, rules, masks = rows[~alike], rules[~alike], masks[~alike]
            else:
                rows = rows[:0]
            yield index, own, prune_masks(legal != 0, networks[index].only_when_stuck).view(np.int8)

    def _probs(
        self, index: int, observations: Bytes, rows: NDArray[np.int64], allowed: Bytes
    ) -> Iterator[tuple[NDArray[np.int64], Inputs, Floats]]:
        """The rows that have a real choice, in chunks, with the probability of each of their actions."""
        featurize, temperature = (
            self.weights.config.features.featurize,
            self.weights.networks[index].temperature,
        )
        (open_choices,) = (np.einsum("ij->i", allowed) > 1).nonzero()  # quicker than `sum`
        for start in range(0, len(open_choices), _CHUNK):
            chunk = open_choices[start : start + _CHUNK]
            decisions = rows[chunk]
            inputs = featurize(observations.take(decisions, 0), allowed.take(chunk, 0))
            with one_blas_thread():
                logits = self._scorer(index).logits(inputs)
            yield decisions, inputs, self._softmax(inputs, logits, temperature)

    def _softmax(self, inputs: Inputs, logits: Floats, temperature: float) -> Floats:
        return inputs.softmax(logits, temperature)
