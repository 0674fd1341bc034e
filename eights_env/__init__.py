"""Crazy Eights for reinforcement learning: the rules, one game, many games, and framework adapters."""

from eights_env._agent import Agent
from eights_env._batch import Batch
from eights_env._events import Event, HandResult
from eights_env._game import Game
from eights_env._illegal import IllegalAction
from eights_env._rules import Rules
from eights_env._view import View
from eights_env.observation import OBSERVATION_VERSION

__version__ = "1.0.0"

__all__ = [
    "OBSERVATION_VERSION",
    "Agent",
    "Batch",
    "Event",
    "Game",
    "HandResult",
    "IllegalAction",
    "Rules",
    "View",
]
