"""The trained bots that come with the package, and those in files."""

from functools import cache
from pathlib import Path

from eights_agents._policy.agent import PolicyAgent
from eights_agents._policy.skill import with_skill
from eights_agents._policy.weights import Weights, load_weights

FOLDER = Path(__file__).parents[1] / "weights"


@cache
def _weights(name: str) -> Weights:
    return load_weights(FOLDER / f"{name}.safetensors")


def from_file(path: str, /, seed: int | None = None, *, skill: float = 1) -> PolicyAgent:
    return with_skill(load_weights(path), skill, path, seed)


def normal_1(skill: float = 1) -> PolicyAgent:
    """The Normal of release 1.0, frozen."""
    return with_skill(_weights("normal-1"), skill, "normal-1")


def hard_1(skill: float = 1) -> PolicyAgent:
    """The Hard of release 1.0, frozen."""
    return with_skill(_weights("hard-1"), skill, "hard-1")


def normal(skill: float = 1) -> PolicyAgent:
    """Trained; plays like a good person at the table, and draws only when stuck."""
    return with_skill(_weights("normal"), skill, "normal")


def hard(skill: float = 1) -> PolicyAgent:
    """Trained; does whatever wins, drawing on purpose included."""
    return with_skill(_weights("hard"), skill, "hard")
