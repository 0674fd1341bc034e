"""What is shown, gathered once for the text and the picture. A view's scene is made from the view alone."""

import re
from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass

from eights_env._game import Game
from eights_env._support import InputError, counted, quoted
from eights_env._view import View
from eights_env.cards import NUM_CARDS, RANKS, SUITS

SYMBOLS = "♣♦♥♠"
RED_SUITS = (1, 2)
MAX_NAME = 20

_SUIT_ORDER = (0, 1, 3, 2)  # colours alternate, as players sort a hand
_IRREGULAR = {"has": "have", "passes": "pass"}
_CARD_TEXT = re.compile(rf"\b([{RANKS}])([{SUITS}])\b")


@dataclass(frozen=True)
class Seat:
    name: str
    score: int
    size: int
    cards: tuple[int, ...] | None  # in the order shown; None if hidden
    playable: frozenset[int]
    deals: bool
    moves: bool
    won: bool


@dataclass(frozen=True)
class Scene:
    seats: tuple[Seat, ...]
    viewer: int | None  # None if all cards are shown
    top: int
    suit: int | None  # None while a wild card waits for its suit
    stock: int
    discards: int
    direction: int
    penalty: int
    title: str
    last_move: str
    status: str


def rank_label(card: int) -> str:
    return RANKS[card >> 2].replace("T", "10")


def card_label(card: int) -> str:
    return rank_label(card) + SYMBOLS[card & 3]


def in_hand_order(cards: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted(cards, key=lambda card: (_SUIT_ORDER[card & 3], card)))


def with_symbols(text: str) -> str:
    """Return text with suit symbols in its cards, so that `plays TH` becomes `plays 10♥`."""
    return _CARD_TEXT.sub(lambda found: card_label(RANKS.index(found[1]) * 4 + SUITS.index(found[2])), text)


def plain_name(name: str) -> str:
    """Return a name that is short, and has nothing that a terminal would obey."""
    text = " ".join("".join(char if char.isprintable() else " " for char in name).split()) or "?"
    return text if len(text) <= MAX_NAME else f"{text[:8]}…{text[9 - MAX_NAME :]}"


def sentence(name: str, phrase: str) -> str:
    """Join a name and a phrase so that the verb agrees: `Ann plays 9♥`, but `You play 9♥`."""
    if name.lower() == "you":
        phrase = re.sub(
            r"(?:^|(?<=, )|(?<=and ))\w+s\b", lambda verb: _IRREGULAR.get(verb[0], verb[0][:-1]), phrase
        )
    return f"{name} {with_symbols(phrase)}"


def scene_of(position: Game | View, names: Sequence[str] | None = None) -> Scene:
    if isinstance(position, Game):
        view, viewer, hands = position.view(), None, dict(enumerate(position.hands))
    elif isinstance(position, View):
        view, viewer, hands = position, position.seat, {position.seat: position.hand}
    else:
        raise InputError(f"only a Game or a View can be shown, not {quoted(position)}")

    last = next(reversed(position.history), None)
    labels = _labels(names, view.rules.players)
    playable = frozenset(action for action in view.legal_actions if action < NUM_CARDS)
    seats = tuple(
        Seat(
            name=labels[seat],
            score=score,
            size=size,
            cards=in_hand_order(hands[seat]) if seat in hands else None,
            playable=playable if seat == view.seat else frozenset(),
            deals=seat == view.dealer,
            moves=seat == view.current and not view.done,
            won=bool(view._field("winners") >> seat & 1),
        )
        for seat, (score, size) in enumerate(zip(view.scores, view.hand_sizes, strict=True))
    )
    naming = bool(view._field("naming"))
    return Scene(
        seats=seats,
        viewer=viewer,
        top=view.top,
        suit=None if naming else view.suit,
        stock=view.stock_size,
        discards=len(view.discards),
        direction=view.direction,
        penalty=view.penalty,
        title=_title(view),
        last_move=sentence(labels[last.seat], last.phrase()) if last else "",
        status=_status(view, seats, naming),
    )


def _labels(names: Sequence[str] | None, players: int) -> list[str]:
    if names is None:
        return [f"Seat {seat}" for seat in range(players)]
    if isinstance(names, str) or not isinstance(names, Sized) or len(names) != players:
        raise InputError(f"names must be {players} names, one for each seat, not {quoted(names)}")
    return [plain_name(str(name)) for name in names]


def _title(view: View) -> str:
    target = view.rules.target
    if target is None:
        return "Single hand"
    goal = {
        "collect": f"first to {counted(target, 'point')}",
        "wins": f"first to {counted(target, 'win')}",
        "penalty": f"lowest score wins, ends at {target:,}",
    }
    return f"Hand {view.hand_number + 1:,}, {goal[view.rules.scoring]}"


def _status(view: View, seats: tuple[Seat, ...], naming: bool) -> str:
    if view.done and not any(seat.won for seat in seats):
        return "The hand is over"
    if view.done:
        winners = [seat.name for seat in seats if seat.won]
        return (
            sentence(winners[0], "wins the match")
            if len(winners) == 1
            else f"{len(winners)} players share the win"
        )
    mover = seats[view.current].name
    if view.penalty:
        return f"{mover} to move, facing a draw of {view.penalty}"
    return f"{mover} to name a suit" if naming else f"{mover} to move"
