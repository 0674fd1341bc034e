"""Who plays when nobody was named, and the usual trained bot cannot observe the rules."""

from eights_env import Rules, observation
from eights_env._agent import Player, named_agent

_STAND_INS = {"hard": "normal"}


def usual_bot(name: str, rules: Rules) -> str:
    """The built-in bot of this name if it can play these rules, or else the strongest that can."""
    if name not in _STAND_INS or observation.layout_for(rules).version == 1:  # without loading any weights
        return name
    return name if Player(named_agent(name)).can_play(rules) else _STAND_INS[name]


def stand_in_note(names: list[str], rules: Rules) -> str:
    """What to tell the user of these usual bots; nothing if all can play."""
    swaps = [f"{bot} stands in for {name}" for name in names if (bot := usual_bot(name, rules)) != name]
    return f"Under these rules, {' and '.join(swaps)}." if swaps else ""
