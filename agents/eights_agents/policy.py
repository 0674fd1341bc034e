"""The trained bots' features and network, without PyTorch. See docs/observation.md."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from eights_agents._bots.batched import Bytes
from eights_agents._loading import load
from eights_agents._policy import Floats, Inputs, ModelConfig, PolicyAgent
from eights_agents._policy.names import NAMES, FeatureNames
from eights_env import Rules, observation
from eights_env._support import InputError, quoted
from eights_env.cards import NUM_ACTIONS

__all__ = ["Inputs", "NumpyNetwork", "feature_names", "features"]


def features(observations: ArrayLike, masks: ArrayLike, version: int = 1) -> Inputs:
    """Return a vector for each of n positions, and one for each action that `masks` (n, 59) allow.

    `observations` (n, size) are as an environment gives them, in int8 or scaled to float32.
    """
    own = ModelConfig.of_features(version).features
    obs, legal = observation.checked_batch(observations, masks)
    _refuse_altered(obs)
    layout = observation.layout(own.OBSERVATION_VERSION)
    return own.featurize(layout.converted(obs, f"version {version} of the features"), legal)


def _refuse_altered(obs: Bytes) -> None:
    """Raise InputError unless these are real observations, since features of any others would be silent nonsense."""
    parts = observation.SLICES
    cards_agree = obs[:, parts["hand"]].sum(axis=1) == obs[:, parts["hand_sizes"].start]
    if not (cards_agree.all() and (obs[:, parts["players"]] >= 2).all()):
        raise InputError(observation.ALTERED)


def feature_names(version: int = 1) -> FeatureNames:
    """Return `(position, action)`: the names of the columns of `Inputs.positions` and `Inputs.action_features`."""
    return NAMES[ModelConfig.of_features(version).features_version]


@dataclass(frozen=True, eq=False)
class NumpyNetwork:
    """The same network as `eights_train.PolicyNetwork`, in NumPy. It takes that one's `tensors()`."""

    tensors: Mapping[str, Floats] = field(repr=False)
    features_version: int = 1
    _compiled: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def load(cls, source: str | os.PathLike[str], rules: Rules | None = None) -> Self:
        """Load a weights file or a trained bot's name. Of several networks, take the one that plays `rules`."""
        agent = load(source)
        if not isinstance(agent, PolicyAgent):
            raise InputError(f"{quoted(os.fspath(source))} has no network: it is not a trained bot")
        shared, config = agent.weights.network_for(rules or Rules()).tensors, agent.weights.config
        return cls({name: each.copy() for name, each in shared.items()}, config.features_version)

    def __call__(self, inputs: Inputs, critic_features: Floats | None = None) -> tuple[Floats, Floats]:
        """Return logits (n, 59), which are -inf where an action is not legal, and values (n,)."""
        config, size = ModelConfig.of_features(self.features_version), len(inputs.counts)
        config.check(inputs)
        if critic_features is None:
            critic_features = np.zeros((size, config.features.CRITIC_WIDTH), np.float32)
        logits, owners = np.full((size, NUM_ACTIONS), -np.inf, np.float32), inputs.owners
        if len(owners) != len(inputs.actions):
            raise InputError("the counts of these inputs do not add up to their number of actions")
        content = [each.tobytes() for each in self.tensors.values()]  # callers may change them in place
        if self._compiled.get("content") != content:
            self._compiled.update(scorer=config.network.scorer(self.tensors), content=content)
        logits[owners, inputs.actions], values = self._compiled["scorer"].with_values(inputs, critic_features)
        return logits, values
