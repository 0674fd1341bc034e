"""The trained bots' features and network, in NumPy. See docs/features.md."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eights_agents._bots.batched import Bytes, checked_batch
from eights_agents._loading import load
from eights_agents._policy import Design, Floats, Inputs, PolicyAgent
from eights_agents._policy.names import NAMES, FeatureNames
from eights_env import Rules, observation
from eights_env._support import InputError, quoted
from eights_env.cards import NUM_ACTIONS

__all__ = ["Inputs", "NumpyNetwork", "feature_names", "features"]

_ALTERED = (
    "these observations have been altered, as by VecNormalize: the features need them as the environment "
    "gives them, in int8 or float32 (to scale only rewards, use VecNormalize(norm_obs=False))"
)


def features(observations: ArrayLike, masks: ArrayLike, version: int = 1) -> Inputs:
    """A vector for each of n positions, and one for each action that `masks` (n, 59) allow.

    `observations` (n, size) are as an environment gives them, in int8 or scaled to float32.
    """
    own = Design.of_features(version).features
    seen = np.asarray(observations)
    if seen.ndim == 2 and seen.shape[1] in observation.SIZES:
        seen = _unaltered(seen, observation.NEWEST.high[: seen.shape[1]])
    seen, legal = checked_batch(seen, masks)
    layout = observation.layout(own.OBSERVATION_VERSION)
    return own.describe(layout.converted(seen, f"version {version} of the features"), legal)


def _unaltered(seen: NDArray[Any], high: Bytes) -> Bytes:
    """As int8. Features of anything but a real observation would be nonsense, and nothing would show it."""
    if seen.dtype != np.int8:
        # Unscaled, the number of players is above 1.
        exact = seen * high.astype(np.float32) if seen.max(initial=0) <= 1 else seen.astype(np.float32)
        whole = np.rint(exact).clip(-1, 127)
        if not np.abs(exact - whole).max(initial=0) < 1e-3:  # NaN fails too
            raise InputError(_ALTERED)
        seen = whole.astype(np.int8)
    parts = observation.SLICES
    cards_agree = seen[:, parts["hand"]].sum(axis=1) == seen[:, parts["hand_sizes"].start]
    in_range = seen.view(np.uint8).max(axis=0, initial=0) <= high
    if not (in_range.all() and cards_agree.all() and (seen[:, parts["players"]] >= 2).all()):
        raise InputError(_ALTERED)
    return seen


def feature_names(version: int = 1) -> FeatureNames:
    """`(position, action)`: the names of the columns of `Inputs.positions` and `Inputs.action_features`."""
    return NAMES[Design.of_features(version).features_version]


@dataclass(frozen=True, eq=False)
class NumpyNetwork:
    """The twin of `eights_train.PolicyNetwork`, whose `tensors()` it takes."""

    tensors: Mapping[str, Floats] = field(repr=False)
    features_version: int = 1

    @classmethod
    def load(cls, source: str | os.PathLike[str], rules: Rules | None = None) -> Self:
        """From a weights file or a trained bot's name. Of several networks, the one that plays `rules`."""
        agent = load(source)
        if not isinstance(agent, PolicyAgent):
            raise InputError(f"{quoted(os.fspath(source))} has no network: it is not a trained bot")
        tensors = agent.weights.network_for(rules or Rules()).tensors
        # Copies, since the shipped bots share theirs.
        return cls(
            {name: each.copy() for name, each in tensors.items()}, agent.weights.design.features_version
        )

    def __call__(self, inputs: Inputs, critic_features: Floats | None = None) -> tuple[Floats, Floats]:
        """Logits (n, 59), which are -inf where an action is not legal, and values (n,)."""
        design, size = Design.of_features(self.features_version), len(inputs.counts)
        if critic_features is None:
            critic_features = np.zeros((size, design.features.CRITIC_WIDTH), np.float32)
        encoded = design.network.encode(self.tensors, inputs.positions)
        logits = np.full((size, NUM_ACTIONS), -np.inf, np.float32)
        logits[inputs.owners, inputs.actions] = design.network.logits(self.tensors, encoded, inputs)
        return logits, design.network.value(self.tensors, encoded, critic_features)
