"""Cards and actions: their ids and their text.

A card's id is `rank * 4 + suit`. Playing a card is the action with that id.
"""

import re
from collections.abc import Iterable

import numpy as np

from eights_env._support import InputError, quoted, suggestion

__all__ = [
    "CALL",
    "DRAW",
    "NAME_SUIT",
    "NUM_ACTIONS",
    "NUM_CARDS",
    "PASS",
    "RANKS",
    "SUITS",
    "SUIT_NAMES",
    "action_text",
    "cards_text",
    "parse_action",
    "parse_card",
    "parse_cards",
    "parse_suit",
]

RANKS = "23456789TJQKA"
_RANK_WORDS = "two three four five six seven eight nine ten jack queen king ace"
RANK_NAMES = dict(zip(RANKS, _RANK_WORDS.split(), strict=True))
SUITS = "CDHS"
SUIT_NAMES = ("clubs", "diamonds", "hearts", "spades")

NUM_CARDS = 52
DRAW = 52
PASS = 53
NAME_SUIT = 54  # plus the suit
CALL = 58
NUM_ACTIONS = 59

_TEXTS = (*(rank + suit for rank in RANKS for suit in SUITS), "draw", "pass", *SUIT_NAMES, "call")
_SUIT_SYMBOLS = "♣♦♥♠♧♢♡♤"
_RANK_SPELLINGS = {"10": RANKS.index("T")} | {
    spelt: rank for rank, letter in enumerate(RANKS) for spelt in (letter, RANK_NAMES[letter].upper())
}
_SUIT_SPELLINGS = {
    spelt.upper(): suit
    for suit, name in enumerate(SUIT_NAMES)
    for spelt in (name, name[:-1], name[0], *_SUIT_SYMBOLS[suit::4])
}
# In capitals, without spaces.
_IDS = {text.upper(): action for action, text in enumerate(_TEXTS)}
_IDS |= {spelt: NAME_SUIT + suit for spelt, suit in _SUIT_SPELLINGS.items()}
_IDS |= {
    spelt: rank * 4 + suit
    for r, rank in _RANK_SPELLINGS.items()
    for s, suit in _SUIT_SPELLINGS.items()
    for spelt in (r + s, s + r, f"{r}OF{s}", f"THE{r}OF{s}")
}
# Phones add a variation selector to a suit symbol, and pasted text brings zero-width spaces.
_INVISIBLE = str.maketrans("", "", "\ufe0e\ufe0f\ufeff\u200b\u2060")
_QUOTES = "'\"\u2018\u2019\u201c\u201d"

_RANK, _SUIT = (
    f"(?:{'|'.join(sorted(names, key=len, reverse=True))})" for names in (_RANK_SPELLINGS, _SUIT_SPELLINGS)
)
_RANK_FIRST, _SUIT_FIRST = rf"(?:the\s+)?{_RANK}\s*+(?:of\s+)?{_SUIT}", rf"{_SUIT}\s*+{_RANK}"
# Cards that are run together must be written the same way round.
_CARD_OR_WORD = re.compile(
    rf"({_RANK_FIRST})(?={_RANK_FIRST}|[\s,;]|$)|({_SUIT_FIRST})(?={_SUIT_FIRST}|[\s,;]|$)|([^\s,;]+)",
    re.IGNORECASE,
)
_LABEL = re.compile(r"\A\s*+hand\b:?", re.IGNORECASE)
_WHOLE_LIST = re.compile(r"\s*+[\[({]([^][(){}]*+)[])}]\s*+")
_MARKED_CARD = re.compile(rf"\[({_RANK_FIRST})\](?!\s*+,\s*+\[)", re.IGNORECASE)  # as the terminal shows one


def action_text(action: int) -> str:
    """Return an action as text: `9H`, `draw`, `hearts` and so on."""
    return _TEXTS[parse_action(action)]


def cards_text(cards: Iterable[int]) -> str:
    """Return cards or actions as text, separated by spaces."""
    return " ".join(map(action_text, cards))


def _look_up(text: str) -> int | None:
    return _IDS.get("".join(text.translate(_INVISIBLE).upper().split()).strip(f"[](){_QUOTES}"))


def _unwrapped(text: str) -> str:
    """Return a list of cards without its label, brackets and quotes."""
    bare = _LABEL.sub("", text.translate(_INVISIBLE))
    bare = whole[1] if (whole := _WHOLE_LIST.fullmatch(bare)) else _MARKED_CARD.sub(r" \1 ", bare)
    if re.search(r"[][(){}]", bare):
        raise InputError(f"{quoted(text)} is not one list of cards: write them as in 9H 8S or ['9H', '8S']")
    return re.sub(f"[{_QUOTES}]", ",", bare)


def _is_integer(value: object) -> bool:
    if isinstance(value, list | tuple):  # NumPy has its own complaint about a ragged one
        return False
    array = np.asarray(value)
    return array.ndim == 0 and array.dtype.kind in "iu"


def parse_action(action: int | str) -> int:
    """Return the id of an action given as an id or as text (`9H`, `10h`, `9♥`, `H9`, `nine of hearts`, `Draw`)."""
    if isinstance(action, str):
        found = _look_up(action)
        if found is not None:
            return found
    elif _is_integer(action) and 0 <= action < NUM_ACTIONS:
        return int(action)
    raise InputError(
        f"{quoted(action)} is not an action{suggestion(action, _TEXTS[NUM_CARDS:])}: give a card such as 9H, "
        f"draw, pass, a suit, call, or an id from 0 to {NUM_ACTIONS - 1}"
    )


def parse_card(text: str) -> int:
    """Return the id of one card in any ordinary spelling."""
    card = _look_up(text) if isinstance(text, str) else None
    if card is None or card >= NUM_CARDS:
        raise InputError(
            f"{quoted(text)} is not a card: write a rank (2-10, T, J, Q, K, A) and a suit (C, D, H, S), as in 9H"
        )
    return card


def parse_cards(text: str) -> tuple[int, ...]:
    """Return the ids of cards in the order written: `9H 8S`, `9♥8♠`, `H9 S8`, `9 of hearts, 8 s` or `['9H', '8S']`."""
    if not isinstance(text, str):
        raise InputError(f"cards must be text, as in '9H 8S', not {quoted(text)}")
    found = _CARD_OR_WORD.findall(_unwrapped(text))
    written = [card for parts in found if (card := "".join(parts)).lower() != "and"]
    cards = tuple(map(parse_card, written))
    both_ways = any(parts[0] for parts in found) and any(parts[1] for parts in found)
    # As in "♠A K ♥", where the king may be a spade.
    if both_ways and any(len(card.split()) == 2 for card in written):
        raise InputError(f"{quoted(text)} is ambiguous: write each card as one word, as in 9H 8S")
    return cards


def parse_suit(text: str) -> int:
    """Return a suit, 0-3, from its name, letter or symbol."""
    action = _look_up(text) if isinstance(text, str) else None
    if action is None or not NAME_SUIT <= action < CALL:
        raise InputError(
            f"{quoted(text)} is not a suit{suggestion(text, SUIT_NAMES)}: give {', '.join(SUIT_NAMES)}"
        )
    return action - NAME_SUIT
