"""What a player types, as actions. The view says what is legal; this only puts a refusal into words."""

import re

from eights_app._terminal.narration import action_label
from eights_env import View
from eights_env._support import InputError, quoted, suggestion
from eights_env.cards import CALL, DRAW, NAME_SUIT, NUM_CARDS, PASS, RANKS, SUIT_NAMES, parse_action
from eights_env.rendering._text import card_label

_RANK_NAMES = (
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "jack",
    "queen",
    "king",
    "ace",
)
_WORDS = {
    **dict(zip(_RANK_NAMES, RANKS, strict=True)),
    **{word: name[0] for name in SUIT_NAMES for word in (name, name[:-1])},
    **dict.fromkeys(("play", "name", "the", "of", "and"), ""),
}
_SHORT = {"d": DRAW, "p": PASS, "c": CALL, "last card": CALL, "call last card": CALL}
_KNOWN = ("draw", "pass", "call", "hint", "help", "save", "quit", *SUIT_NAMES)
_LONGEST = 60


def actions_typed(entry: str, view: View) -> tuple[int, ...]:
    """One legal action, or an eight and its suit. Anything else raises InputError with the reason."""
    actions = _parsed(entry, naming=NAME_SUIT in view.legal_actions)
    if not actions:
        hint = suggestion(entry, _KNOWN) or "; a card needs a rank and a suit, as in 9H"
        raise InputError(f"{quoted(entry)} is not a card or a command{hint}")
    if actions[0] not in view.legal_actions:
        raise InputError(_why_not(actions[0], view))
    return actions


def choices(view: View) -> str:
    return ", ".join(map(action_label, view.legal_actions))


def _parsed(entry: str, naming: bool) -> tuple[int, ...]:
    words = re.findall(r"[^\s,.;\[\]]+", entry.lower()) if len(entry) <= _LONGEST else []
    if not naming and " ".join(words) in _SHORT:
        return (_SHORT[" ".join(words)],)
    words = [short for word in words if (short := _WORDS.get(word, word))]
    if (action := _action("".join(words))) is not None:
        return (action,)
    card, suit = _action("".join(words[:-1])), _action("".join(words[-1:]))
    if card is not None and suit is not None and _is_eight(card) and NAME_SUIT <= suit < CALL:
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


def _is_eight(action: int) -> bool:
    return action // 4 == RANKS.index("8")


def _why_not(action: int, view: View) -> str:
    legal = view.legal_actions
    if NAME_SUIT in legal:
        return "Your eight needs a suit first"
    if NAME_SUIT <= action < CALL:
        return "A suit is named only after an eight"
    if action == CALL:
        if not view.rules.last_card_penalty:
            return "These rules have no last-card call"
        return "You call once, when you hold two cards and can play one"
    if action < NUM_CARDS and action not in view.hand:
        return f"You do not hold {card_label(action)}"
    if view.penalty and action != DRAW:
        return f"You face a draw of {view.penalty}, which only another draw-two card passes on"
    if action == DRAW and PASS in legal:
        return "No more cards can be drawn this turn"
    if action == PASS and DRAW in legal:
        return "You cannot pass while you can still draw"
    if action in (DRAW, PASS):
        return "You have a card that fits, and now have to play"
    if _is_eight(action):
        return "These rules do not let you finish on an eight"
    top, suit = card_label(view.top), SUIT_NAMES[view.suit]
    return f"{card_label(action)} does not fit: the top card is {top} and the suit is {suit}"
