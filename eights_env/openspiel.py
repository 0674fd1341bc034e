"""The game for OpenSpiel. Importing this registers it as `eights_env`; docs/frameworks.md describes it."""

from typing import Any

import pyspiel

from eights_env._adapters.spiel.agents import BotAgent, PolicyAgent
from eights_env._adapters.spiel.game import NAME, EightsGame, game_type
from eights_env._adapters.spiel.parameters import HISTORY, parameters_for
from eights_env._rules import Rules, as_rules
from eights_env.history import checked_length

__all__ = ["BotAgent", "PolicyAgent", "load_game"]

pyspiel.register_game(game_type(), EightsGame)
for _preset in ("tiny", "small"):  # OpenSpiel's solver examples take only a bare name
    pyspiel.register_game(game_type(f"{NAME}_{_preset}", _preset), EightsGame)


def load_game(rules: Rules | str | None = None, *, history: int = HISTORY, **fields: Any) -> Any:
    """Return the OpenSpiel game for a `Rules` or a preset's name, with `fields` changed."""
    parameters = parameters_for(as_rules(rules, **fields)) | {"history": checked_length(history)}
    return pyspiel.load_game(NAME, parameters)
