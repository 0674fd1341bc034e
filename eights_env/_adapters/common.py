"""What all adapters share: spaces, the handling of illegal moves, and rendering."""

import sys
from typing import Any

from gymnasium import spaces
from gymnasium.error import ResetNeeded

from eights_env import rendering
from eights_env._game import Game
from eights_env._illegal import IllegalAction
from eights_env._rules import FIELDS, Rules, as_rules
from eights_env._support import InputError, flag, one_of, quoted, suggestion
from eights_env.cards import NUM_ACTIONS, SUITS, parse_action
from eights_env.rendering._text import SYMBOLS

RENDER_MODES = ("ansi", "human", "rgb_array")
SETTINGS = (
    "rules",
    "reward",
    "illegal",
    "render_mode",
    "reveal",
    "observations",
    "history",
    "observation_version",
    "skip_forced",
)


def checked_rules(rules: Rules | str | None, fields: dict[str, Any], *own_settings: str) -> Rules:
    """A misspelt setting lands among the `fields` of the rules, so its nearest name may be of either kind."""
    settings = (*SETTINGS, *own_settings)
    for name in fields:
        if name == "frameskip":  # TorchRL offers it, and tries again without it after just this error
            raise TypeError("got an unexpected keyword argument 'frameskip'")
        if name not in FIELDS:
            hint = " (give it to reset)" if name == "seed" else suggestion(name, (*settings, *FIELDS))
            raise InputError(
                f"unknown rule or setting {quoted(name)}{hint}; the settings are {', '.join(settings)}, "
                f"and the rules are {', '.join(FIELDS)}"
            )
    return as_rules(rules, **fields)


def metadata(**more: Any) -> dict[str, Any]:
    return {"render_modes": list(RENDER_MODES), "render_fps": 2, **more}


def action_space() -> "spaces.Discrete[Any]":
    return spaces.Discrete(NUM_ACTIONS)


def reset_needed() -> ResetNeeded:
    return ResetNeeded("no match is in progress: call reset() first")


def forfeits(illegal: str) -> bool:
    return one_of("illegal", illegal, ("raise", "forfeit")) == "forfeit"


def step_or_forfeit(game: Game, action: Any, may_forfeit: bool) -> bool:
    """Take the action, and say whether it forfeited. What is no action at all is a bug, and always raises."""
    try:
        game.step(action)
    except IllegalAction:
        if not (may_forfeit and is_action(action)):
            raise
        game.forfeit()
        return True
    return False


def is_action(action: Any) -> bool:
    try:
        parse_action(action)
    except ValueError:
        return False
    return True


def checked_rendering(mode: str | None, reveal: bool) -> tuple[str | None, bool]:
    return None if mode is None else one_of("render_mode", mode, RENDER_MODES), flag("reveal", reveal)


def render(mode: str | None, game: Game, seat: int, reveal: bool) -> Any:
    """Text, a picture, or None after printing. Only the seat's own cards show, unless `reveal`."""
    if mode is None:
        return None
    shown = game if reveal else game.view(seat)
    if mode == "rgb_array":
        return rendering.rgb_array(shown)
    if mode == "ansi":
        return rendering.ansi(shown)
    text = rendering.ansi(shown, color=sys.stdout.isatty()) + "\n"
    try:
        print(text)
    except UnicodeEncodeError:  # as in a pipe on Windows
        print(text.translate(str.maketrans(SYMBOLS, SUITS)))
    return None
