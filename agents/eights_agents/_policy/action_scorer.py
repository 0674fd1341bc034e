"""The architecture `action-scorer`, defined in NumPy. `eights_train` has the same one in PyTorch.

Two layers encode the position. From that encoding come a bias and a set of output weights for one small layer,
which scores each legal action in turn.
"""

from collections.abc import Sequence

import numpy as np

from eights_agents._policy.inputs import Floats, Inputs, Tensors
from eights_agents._policy.sparse_scorer import SparseScorer

scorer = SparseScorer  # the same network, compiled for play


def tensor_shapes(feature_widths: Sequence[int], widths: Sequence[int]) -> dict[str, tuple[int, ...]]:
    """Return the shape of every tensor, from the widths of the three kinds of features and of the four layers."""
    position, action, critic_features = feature_widths
    first, second, scorer, critic = widths
    layers = {
        "first": (first, position),
        "second": (second, first),
        "gate": (scorer, second),
        "readout": (scorer, second),
        "scorer": (scorer, action),
        "critic": (critic, second + critic_features),
        "value": (1, critic),
    }
    weights = {f"{name}.weight": shape for name, shape in layers.items()}
    return weights | {f"{name}.bias": shape[:1] for name, shape in layers.items()}


def widths_of(tensors: Tensors) -> tuple[int, ...]:
    return tuple(len(tensors[f"{name}.bias"]) for name in ("first", "second", "scorer", "critic"))


def _linear(tensors: Tensors, layer: str, values: Floats) -> Floats:
    result: Floats = values @ tensors[f"{layer}.weight"].T
    result += tensors[f"{layer}.bias"]
    return result


def _relu(values: Floats) -> Floats:
    return np.maximum(values, 0, out=values)


def encode(tensors: Tensors, positions: Floats) -> Floats:
    """Return (n, second width) the encoding of positions (n, POSITION_WIDTH)."""
    return _relu(_linear(tensors, "second", _relu(_linear(tensors, "first", positions))))


def logits(tensors: Tensors, encoded: Floats, inputs: Inputs) -> Floats:
    """Return (m,) a logit for each legal action."""
    hidden = inputs.action_features @ tensors["scorer.weight"].T
    hidden += np.repeat(_linear(tensors, "gate", encoded) + tensors["scorer.bias"], inputs.counts, axis=0)
    readout = np.repeat(_linear(tensors, "readout", encoded), inputs.counts, axis=0)
    scores: Floats = np.einsum("ij,ij->i", _relu(hidden), readout)
    return scores


def value(tensors: Tensors, encoded: Floats, critic_features: Floats) -> Floats:
    """Return (n,) the critic's value of each position."""
    hidden = _relu(_linear(tensors, "critic", np.hstack([encoded, critic_features])))
    return _linear(tensors, "value", hidden)[:, 0]
