"""A trained bot, played from its weights without PyTorch."""

import os
from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eights_agents._bots.batched import BatchedAgent, Bytes, sensible
from eights_agents._policy.blas import one_blas_thread
from eights_agents._policy.inputs import Floats, Inputs
from eights_agents._policy.weights import Network, Weights, load_weights
from eights_env import observation
from eights_env.cards import NUM_ACTIONS

_CHUNK = 1024  # decisions at a time, to keep the layers in the cache
_RULES = slice(observation.SLICES["players"].start, None)


class PolicyAgent(BatchedAgent):
    """Samples its moves, since always taking the likeliest one can loop for ever."""

    def __init__(self, weights: Weights, seed: int | None = None, *, name: str = "the agent") -> None:
        super().__init__(seed)
        self.weights, self._name = weights, name
        self.observation_version = weights.design.features.OBSERVATION_VERSION
        self._network_by_rules: dict[bytes, Network] = {}

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], /, seed: int | None = None) -> Self:
        return cls(load_weights(path), seed, name=os.fspath(path))

    def probabilities(self, observations: ArrayLike, masks: ArrayLike) -> Floats:
        """(n, 59) the probability of each action; all zero where none is legal."""
        seen, legal = self._checked(observations, masks)
        result = np.zeros((len(legal), NUM_ACTIONS), np.float32)
        for network, rows, allowed in self._by_network(seen, legal):
            result[rows] = allowed
            for decisions, inputs, probs in self._probs(network, seen, rows, allowed):
                result[np.repeat(decisions, inputs.counts), inputs.actions] = probs
        return result

    def _choose(self, observations: Bytes, masks: Bytes) -> NDArray[np.int64]:
        actions = np.empty(len(masks), np.int64)
        for network, rows, allowed in self._by_network(observations, masks):
            actions[rows] = np.where(allowed.any(axis=1), allowed.argmax(axis=1), -1)
            for decisions, inputs, probs in self._probs(network, observations, rows, allowed):
                actions[decisions] = inputs.actions[inputs.sample(probs, self._rng)]
        return actions

    def _by_network(
        self, observations: Bytes, masks: Bytes
    ) -> Iterator[tuple[Network, NDArray[np.int64], Bytes]]:
        """Each network in use, its rows, and the actions that it may take there."""
        rows = np.arange(len(masks))
        while len(rows):
            network, alike = self.weights.networks[0], np.ones(len(rows), bool)
            if len(self.weights.networks) > 1:
                rules = observations[rows, _RULES]
                alike, key = (rules == rules[0]).all(axis=1), rules[0].tobytes()
                if key not in self._network_by_rules:
                    played = observation.read_rules(observations[rows[0]])
                    self._network_by_rules[key] = self.weights.network_for(played)
                network = self._network_by_rules[key]
            own, rows = rows[alike], rows[~alike]
            yield network, own, sensible(masks[own] != 0, network.only_when_stuck).view(np.int8)

    def _probs(
        self, network: Network, observations: Bytes, rows: NDArray[np.int64], allowed: Bytes
    ) -> Iterator[tuple[NDArray[np.int64], Inputs, Floats]]:
        """The rows that have a real choice, in chunks, with the probability of each of their actions."""
        design, tensors = self.weights.design, network.tensors
        (open_choices,) = (np.count_nonzero(allowed, axis=1) > 1).nonzero()
        for start in range(0, len(open_choices), _CHUNK):
            chunk = open_choices[start : start + _CHUNK]
            inputs = design.features.describe(observations[rows[chunk]], allowed[chunk])
            with one_blas_thread():
                logits = design.network.logits(
                    tensors, design.network.encode(tensors, inputs.positions), inputs
                )
            yield rows[chunk], inputs, inputs.softmax(logits, network.temperature)
