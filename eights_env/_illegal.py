"""The error for a move that the rules do not allow."""

from eights_env._engine.cardsets import set_bits
from eights_env._support import InputError, quoted
from eights_env.cards import action_text, cards_text, parse_action


class IllegalAction(InputError):
    """An action was not legal. The game is as it was."""


def refusal(action: int | str, seat: int, legal: int, where: str = "") -> IllegalAction:
    """Say what was tried and what was legal, given the mask of legal actions."""
    try:
        tried = f"{action_text(parse_action(action))} is not legal"
    except ValueError:
        tried = f"{quoted(action)} is not an action"
    if not legal:
        return IllegalAction(f"{where}{tried}: the match is over")
    return IllegalAction(f"{where}{tried}; seat {seat} may choose from: {cards_text(set_bits(legal))}")
