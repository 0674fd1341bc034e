"""Trained bots: their features, networks and weights file."""

# ruff: noqa: F401

from eights_agents._policy.agent import PolicyAgent
from eights_agents._policy.container import Container
from eights_agents._policy.inputs import Floats, Inputs, Tensors
from eights_agents._policy.model_config import ARCHITECTURES, FEATURES, ModelConfig
from eights_agents._policy.shipped import FOLDER as SHIPPED_FOLDER
from eights_agents._policy.weights import Network, Weights, load_weights, save_weights
