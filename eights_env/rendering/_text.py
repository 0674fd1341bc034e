"""Cards, names and the table in words. The picture and the terminal commands use the same words."""

import re
import textwrap
from collections.abc import Iterable, Sequence, Sized

from rich.cells import cell_len, set_cell_size

from eights_env._events import Event
from eights_env._game import Game
from eights_env._support import InputError, counted, quoted
from eights_env._view import View
from eights_env.cards import RANKS, SUIT_NAMES, SUITS, parse_card

SYMBOLS, RED_SYMBOLS = "♣♦♥♠", "♦♥"
_MAX_NAME = 20
_SUIT_ORDER = (0, 1, 3, 2)  # colours alternate, as players sort a hand
_IRREGULAR = {"has": "have", "passes": "pass"}


def card_label(card: int) -> str:
    return RANKS[card >> 2].replace("T", "10") + SYMBOLS[card & 3]


def in_hand_order(cards: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted(cards, key=lambda card: (_SUIT_ORDER[card & 3], card)))


def with_symbols(text: str) -> str:
    """Return text with suit symbols in its cards, so that `plays TH` becomes `plays 10♥`."""
    return re.sub(rf"\b[{RANKS}][{SUITS}]\b", lambda card: card_label(parse_card(card[0])), text)


def painted(text: str) -> str:
    """Return text with its cards in red or black on white, which reads on dark and light terminals alike."""
    return re.sub(
        rf"(?:10|[2-9JQKA])?([{SYMBOLS}])",
        lambda card: f"\x1b[38;5;{160 if card[1] in RED_SYMBOLS else 16};48;5;231m{card[0]}\x1b[0m",
        text,
    )


def plain_name(name: str) -> str:
    """Return a name that is short, and has nothing that a terminal would obey."""
    text = " ".join("".join(char if char.isprintable() else " " for char in name).split()) or "?"
    return text if len(text) <= _MAX_NAME else f"{text[:8]}…{text[9 - _MAX_NAME :]}"


def turn_phrase(events: Iterable[Event]) -> str:
    """Return one seat's run of moves, with each run of draws as one: `draws 2 cards, plays 9H`."""
    merged: list[Event] = []
    for event in events:
        if merged and merged[-1].kind == event.kind == "draw" and not event.reshuffled:
            last = merged.pop()
            event = last._replace(drew=last.drew + event.drew, cards=last.cards + event.cards)
        merged.append(event)
    return ", ".join(event.phrase() for event in merged)


def sentence(name: str, phrase: str) -> str:
    """Join a name and a phrase so that the verb agrees: `Ann plays 9♥`, but `You play 9♥`."""
    if name.lower() == "you":
        verbs = r"(?:^|(?<=, )|(?<=and ))\w+s\b"
        phrase = re.sub(verbs, lambda verb: _IRREGULAR.get(verb[0], verb[0][:-1]), phrase)
    return f"{name} {with_symbols(phrase)}"


class Scene:
    """What the text and the picture show, beside the public parts of `view`. A view's scene needs the view alone."""

    def __init__(self, position: Game | View, names: Sequence[str] | None) -> None:
        if not isinstance(position, Game | View):
            raise InputError(f"only a Game or a View can be shown, not {quoted(position)}")
        self.view = view = position.view() if isinstance(position, Game) else position
        seats, self.viewer = range(view.rules.players), view.seat if view is position else None
        names = [f"Seat {seat}" for seat in seats] if names is None else names
        if isinstance(names, str) or not isinstance(names, Sized) or len(names) != len(seats):
            raise InputError(f"names must be {len(seats)} names, one for each seat, not {quoted(names)}")
        self.names = [plain_name(str(name)) for name in names]
        hands = dict(enumerate(position.hands)) if isinstance(position, Game) else {view.seat: view.hand}
        self.hands = {seat: in_hand_order(cards) for seat, cards in hands.items()}  # those that show
        self.mover = None if view.done else view.current
        self.winners = [seat for seat in seats if view._field("winners") >> seat & 1]
        self.suit = None if view._field("naming") else view.suit  # None while a wild card waits for its suit
        last = next(reversed(position.history), None)
        self.last_move = sentence(self.names[last.seat], last.phrase()) if last else ""

    def is_playable(self, seat: int, card: int | None) -> bool:
        return seat == self.mover and card in self.view.legal_actions

    def title(self) -> str:
        if (target := self.view.rules.target) is None:
            return "Single hand"
        goal = {
            "collect": f"first to {counted(target, 'point')}",
            "wins": f"first to {counted(target, 'win')}",
            "penalty": f"lowest score wins, ends at {target:,}",
        }
        return f"Hand {self.view.hand_number + 1:,}, {goal[self.view.rules.scoring]}"

    def status(self) -> str:
        if len(self.winners) == 1:
            return sentence(self.names[self.winners[0]], "wins the match")
        if self.mover is None:
            return f"{len(self.winners)} players share the win" if self.winners else "The hand is over"
        if self.view.penalty:
            return f"{self.names[self.mover]} to move, facing a draw of {self.view.penalty}"
        return f"{self.names[self.mover]} to {'name a suit' if self.suit is None else 'move'}"


def table_text(
    position: Game | View, names: Sequence[str] | None, color: bool, closing: bool = True, width: int = 80
) -> str:
    """Return the table as text. `closing` adds the last move and whose turn it is."""
    scene = Scene(position, names)
    view, name_width, lines = scene.view, max(map(cell_len, scene.names)), [scene.title()]
    for seat, (name, size, score) in enumerate(zip(scene.names, view.hand_sizes, view.scores, strict=True)):
        start = f"{'>' if seat == scene.mover else ' '} {set_cell_size(name, name_width)}"
        marks = "  dealer" * (seat == view.dealer) + "  winner" * (seat in scene.winners)
        lines.append(f"{start} {size:>3} card{'s' if size != 1 else ' '}  score {score}{marks}")
        if scene.viewer is None:
            lines += _hand_lines(scene, seat, width)
    suit = "not yet named" if scene.suit is None else f"{SYMBOLS[scene.suit]} {SUIT_NAMES[scene.suit]}"
    lines.append(
        f"Top {card_label(view.top)}   suit {suit}   stock {counted(view.stock_size, 'card')}"
        + f"   penalty {view.penalty}" * bool(view.penalty)
        + "   play reversed" * (view.direction < 0 and view.rules.players > 2)
    )
    if scene.viewer is not None:
        lines += _hand_lines(scene, scene.viewer, width, "Hand")
    if closing:
        lines += [*textwrap.wrap(scene.last_move, width), scene.status()]
    return painted("\n".join(lines)) if color else "\n".join(lines)


def _hand_lines(scene: Scene, seat: int, width: int, label: str = "") -> list[str]:
    """Return a hand's lines, with playable cards in brackets so that the mark needs no colour."""
    lines = [f"{label:4}"]
    for card in scene.hands[seat]:
        cell = (" [{}]" if scene.is_playable(seat, card) else "  {} ").format(card_label(card))
        if len(lines[-1]) + len(cell) > width:
            lines.append(" " * 4)
        lines[-1] += cell
    return [line.rstrip() for line in lines] if scene.hands[seat] else []
