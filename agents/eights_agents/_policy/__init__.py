"""Trained bots: their features, network and weights file."""

from eights_agents._policy.agent import PolicyAgent, one_blas_thread
from eights_agents._policy.features_v1 import describe
from eights_agents._policy.network import (
    POSITION_WIDTH,
    SECRETS_WIDTH,
    Floats,
    Inputs,
    Tensors,
    chances,
    criticise,
    draw_options,
    read_positions,
    score_actions,
    tensor_shapes,
    widths_of,
)
from eights_agents._policy.weights import Network, Weights, checksum, load_weights, save_weights

__all__ = [
    "POSITION_WIDTH",
    "SECRETS_WIDTH",
    "Floats",
    "Inputs",
    "Network",
    "PolicyAgent",
    "Tensors",
    "Weights",
    "chances",
    "checksum",
    "criticise",
    "describe",
    "draw_options",
    "load_weights",
    "one_blas_thread",
    "read_positions",
    "save_weights",
    "score_actions",
    "tensor_shapes",
    "widths_of",
]
