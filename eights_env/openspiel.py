"""The game for OpenSpiel. Importing this registers it as `eights_env`; docs/frameworks.md describes it."""

from typing import Any

import pyspiel

from eights_env._adapters.spiel.agents import BotAgent, PolicyAgent
from eights_env._adapters.spiel.game import GAME_TYPE, NAME, EightsGame
from eights_env._adapters.spiel.parameters import HISTORY, parameters_for
from eights_env._rules import Rules, as_rules
from eights_env.history import checked_length

__all__ = ["BotAgent", "PolicyAgent", "load_game"]

pyspiel.register_game(GAME_TYPE, EightsGame)


def load_game(rules: Rules | str | None = None, *, history: int = HISTORY, **fields: Any) -> Any:
    """`pyspiel.load_game`, with the rules given as they are everywhere else."""
    parameters = parameters_for(as_rules(rules, **fields)) | {"history": checked_length(history)}
    return pyspiel.load_game(NAME, parameters)
