"""The trained bots that come with the package."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from eights_agents._policy.agent import PolicyAgent
from eights_agents._policy.weights import Weights, load_weights

FOLDER = Path(__file__).parents[1] / "weights"


@cache
def _weights(name: str) -> Weights:
    return load_weights(FOLDER / f"{name}.safetensors")


def normal_1() -> PolicyAgent:
    """The Normal of release 1.0, frozen."""
    return PolicyAgent(_weights("normal-1"), name="normal-1")


def hard_1() -> PolicyAgent:
    """The Hard of release 1.0, frozen."""
    return PolicyAgent(_weights("hard-1"), name="hard-1")


def normal() -> PolicyAgent:
    """Trained; plays like a good person at the table, and draws only when stuck."""
    return PolicyAgent(_weights("normal-1"), name="normal")


def hard() -> PolicyAgent:
    """Trained; does whatever wins, drawing on purpose included."""
    weights = _weights("hard-1")
    duel, general = weights.networks
    # In a match the two-player specialist hoards until the move limit, and wins no more for it.
    single_hands = replace(duel, when=duel.when | {"target": None})
    return PolicyAgent(replace(weights, networks=(single_hands, general)), name="hard")
