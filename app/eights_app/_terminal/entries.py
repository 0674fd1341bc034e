"""What a player types, as actions. The view says what is legal, and why the rest is not."""

import re

from eights_app._terminal.narration import action_label
from eights_env import View
from eights_env._engine.api import is_wild
from eights_env._support import InputError, quoted, suggestion
from eights_env.cards import CALL, DRAW, NAME_SUIT, NUM_CARDS, PASS, RANK_NAMES, SUIT_NAMES, parse_action
from eights_env.rendering._text import with_symbols

_WORDS = {
    **{name: rank for rank, name in RANK_NAMES.items()},
    **{word: name[0] for name in SUIT_NAMES for word in (name, name[:-1])},
    **dict.fromkeys(("play", "name", "the", "of", "and"), ""),
}
_SHORT = {"d": DRAW, "p": PASS, "c": CALL, "last card": CALL, "call last card": CALL}
_KNOWN = ("draw", "pass", "call", "hint", "help", "save", "quit", *SUIT_NAMES)
_LONGEST = 60


def actions_typed(entry: str, view: View) -> tuple[int, ...]:
    """One legal action, or an eight and its suit. Anything else raises InputError with the reason."""
    actions = _parsed(entry, view)
    if not actions:
        hint = suggestion(entry, _KNOWN) or "; a card needs a rank and a suit, as in 9H"
        raise InputError(f"{quoted(entry)} is not a card or a command{hint}")
    if reason := view.why_illegal(actions[0]):
        raise InputError(with_symbols(reason))
    return actions


def choices(view: View) -> str:
    return ", ".join(map(action_label, view.legal_actions))


def _parsed(entry: str, view: View) -> tuple[int, ...]:
    words = re.findall(r"[^\s,.;\[\]]+", entry.lower()) if len(entry) <= _LONGEST else []
    if NAME_SUIT not in view.legal_actions and " ".join(words) in _SHORT:
        return (_SHORT[" ".join(words)],)
    words = [short for word in words if (short := _WORDS.get(word, word))]
    if (action := _action("".join(words))) is not None:
        return (action,)
    card, suit = _action("".join(words[:-1])), _action("".join(words[-1:]))
    if card is not None and suit is not None and is_wild(view.rules, card) and NAME_SUIT <= suit < CALL:
        return card, suit
    return ()


def _action(text: str) -> int | None:
    for spelling in (text, text[1:] + text[:1]):  # some write the suit first
        try:
            action = parse_action(spelling)
        except ValueError:
            continue
        if spelling == text or action < NUM_CARDS:
            return action
    return None
