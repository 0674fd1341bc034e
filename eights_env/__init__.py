"""Crazy Eights for reinforcement learning: the rules, one game, many games, and framework adapters."""

import gymnasium as _gymnasium
import pettingzoo as _pettingzoo

from eights_env import cards, history, observation, records, rendering, text
from eights_env._adapters.aec import CrazyEightsAEC as env
from eights_env._adapters.aec import CrazyEightsParallel as parallel_env
from eights_env._agent import Agent
from eights_env._batch import Batch
from eights_env._events import Event, HandResult
from eights_env._game import Game
from eights_env._illegal import IllegalAction
from eights_env._rules import Rules
from eights_env._support import InputError
from eights_env._view import View
from eights_env.observation import OBSERVATION_VERSION

__version__ = "2.0.0"

__all__ = [
    "OBSERVATION_VERSION",
    "Agent",
    "Batch",
    "Event",
    "Game",
    "HandResult",
    "IllegalAction",
    "InputError",
    "Rules",
    "View",
    "cards",
    "env",
    "history",
    "observation",
    "parallel_env",
    "records",
    "rendering",
    "text",
]

# The version in these ids rises with any change to the rules, rewards or spaces.
_pettingzoo.register("aec", "eights_env/crazy_eights-v0", "eights_env:env")
_pettingzoo.register("parallel", "eights_env/crazy_eights-v0", "eights_env:parallel_env")
for _id, _settings in {"CrazyEights-v0": {"observations": "int8"}, "CrazyEights-v1": {}}.items():
    _gymnasium.register(
        _id,
        entry_point="eights_env._adapters.single:CrazyEightsEnv",
        vector_entry_point="eights_env._adapters.vector:CrazyEightsVectorEnv",
        kwargs=_settings,
        # The environment makes these checks itself, and a wrapper would hide `action_masks`.
        order_enforce=False,
        disable_env_checker=True,
    )
