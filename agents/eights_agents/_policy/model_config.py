"""The code behind each name in a weights file. Files depend on every entry: add new ones, and change none."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from eights_agents._bots.batched import Bytes
from eights_agents._policy import action_scorer, features_v1, features_v2
from eights_agents._policy.inputs import Inputs, Tensors
from eights_env import observation
from eights_env._support import InputError, whole_number

Widths = Sequence[int]


class Features(Protocol):
    OBSERVATION_VERSION: int
    POSITION_WIDTH: int
    ACTION_WIDTH: int
    CRITIC_WIDTH: int

    def featurize(self, observations: Bytes, masks: Bytes) -> Inputs: ...


class Architecture(Protocol):
    def tensor_shapes(self, feature_widths: Widths, widths: Widths) -> dict[str, tuple[int, ...]]: ...
    def widths_of(self, tensors: Tensors) -> tuple[int, ...]: ...  # of its layers
    def scorer(self, tensors: Tensors) -> action_scorer.Scorer: ...


FEATURES: dict[int, Features] = {1: features_v1, 2: features_v2}
ARCHITECTURES: dict[str, Architecture] = {"action-scorer": action_scorer}


class ModelConfig(NamedTuple):
    """The features and the architecture of a network. The defaults are those of weights format 1."""

    features_version: int = 1
    architecture: str = "action-scorer"

    @classmethod
    def of_features(cls, version: int) -> "ModelConfig":
        return cls(whole_number("the features' version", version, 1, max(FEATURES)))

    @classmethod
    def reading(cls, shape: tuple[int, ...] | None) -> "ModelConfig":
        """Return the earliest config whose features read observations of this shape. That never changes."""
        shapes = {key: (observation.layout(own.OBSERVATION_VERSION).size,) for key, own in FEATURES.items()}
        if versions := [version for version, own in shapes.items() if own == shape]:
            return cls(min(versions))
        raise InputError(
            f"the features read observations of shape {' or '.join(map(str, sorted(set(shapes.values()))))}, "
            f"not {shape}: remove any wrapper that alters them, such as VecFrameStack"
        )

    @property
    def features(self) -> Features:
        return FEATURES[self.features_version]

    @property
    def network(self) -> Architecture:
        return ARCHITECTURES[self.architecture]

    def check(self, inputs: Inputs) -> None:
        if inputs.positions.shape[1] != self.features.POSITION_WIDTH:
            version = self.features_version
            raise InputError(
                f"this network reads version {version} of the features: call features(..., version={version})"
            )

    def tensor_shapes(self, widths: Widths) -> dict[str, tuple[int, ...]]:
        """Return the shape of every tensor of a network whose layers have these widths."""
        own = self.features
        return self.network.tensor_shapes((own.POSITION_WIDTH, own.ACTION_WIDTH, own.CRITIC_WIDTH), widths)
