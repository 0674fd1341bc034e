"""The trained bots that come with the package."""

from functools import cache
from pathlib import Path

from eights_agents._policy import PolicyAgent
from eights_agents._weights import Weights, load_weights

FOLDER = Path(__file__).with_name("weights")


@cache
def _weights(name: str) -> Weights:
    return load_weights(FOLDER / f"{name}.safetensors")


def normal() -> PolicyAgent:
    """Trained; plays like a good person at the table, and draws only when stuck."""
    return PolicyAgent(_weights("normal"))


def hard() -> PolicyAgent:
    """Trained; does whatever wins, drawing on purpose included."""
    return PolicyAgent(_weights("hard"))
