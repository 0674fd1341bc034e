"""Parsing what a player types into actions. The view says what is legal, and why the rest is not."""

import re
from contextlib import suppress

from eights_env import View
from eights_env._engine.api import is_wild
from eights_env._support import InputError, quoted, suggestion
from eights_env.cards import CALL, DRAW, NAME_SUIT, PASS, SUIT_NAMES, parse_action, parse_card, parse_suit
from eights_env.rendering._text import with_symbols

_FILLERS = ("play", "name", "and")
_SHORT = {"d": DRAW, "p": PASS, "c": CALL, "last card": CALL, "call last card": CALL}
_KNOWN = ("draw", "pass", "call", "hint", "help", "save", "quit", *SUIT_NAMES)
_LONGEST = 60


def actions_typed(entry: str, view: View) -> tuple[int, ...]:
    """Return one legal action, or a wild card and its suit. Anything else raises InputError with the reason."""
    actions = _parsed(entry, view)
    if not actions:
        hint = suggestion(entry, _KNOWN) or "; a card needs a rank and a suit, as in 9H"
        raise InputError(f"{quoted(entry)} is not a card or a command{hint}")
    lacks_suit = actions[-1] >= NAME_SUIT + view.rules.suits
    if reason := view.why_illegal(actions[-1] if lacks_suit else actions[0]):
        raise InputError(with_symbols(reason))
    return actions


def _parsed(entry: str, view: View) -> tuple[int, ...]:
    words = re.findall(r"[^\s,.;\[\]]+", entry.lower()) if len(entry) <= _LONGEST else []
    if NAME_SUIT not in view.legal_actions and " ".join(words) in _SHORT:
        return (_SHORT[" ".join(words)],)
    words = [word for word in words if word not in _FILLERS]
    with suppress(InputError):
        return (parse_action(" ".join(words)),)
    with suppress(InputError):
        card, suit = parse_card(" ".join(words[:-1])), parse_suit("".join(words[-1:]))
        if is_wild(view.rules, card):
            return card, NAME_SUIT + suit
    return ()
