"""The table as lines for a terminal. `__all__` is what the terminal commands may use."""

import re
import textwrap
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from eights_env._game import Game
from eights_env._support import counted
from eights_env._view import View
from eights_env.cards import SUIT_NAMES
from eights_env.rendering._scene import (
    RED_SUITS,
    SYMBOLS,
    Scene,
    Seat,
    card_label,
    in_hand_order,
    plain_name,
    scene_of,
    sentence,
    with_symbols,
)

__all__ = [
    "SYMBOLS",
    "card_label",
    "in_hand_order",
    "painted",
    "plain_name",
    "sentence",
    "table_text",
    "with_symbols",
]

WIDTH = 80
_CARD = re.compile(rf"(?:10|[2-9JQKA])?[{SYMBOLS}]")


def painted(text: str) -> str:
    """Return text with its cards in red or black on white, which reads on dark and light terminals alike."""

    def paint(card: re.Match[str]) -> str:
        ink = 160 if SYMBOLS.index(card[0][-1]) in RED_SUITS else 16
        return f"\x1b[38;5;{ink};48;5;231m{card[0]}\x1b[0m"

    return _CARD.sub(paint, text)


def table_text(
    position: Game | View, names: Sequence[str] | None, color: bool, closing: bool = True, width: int = WIDTH
) -> str:
    """Return the table as text. `closing` adds the last move and whose turn it is."""
    scene = scene_of(position, names)
    name_width = max(cell_len(seat.name) for seat in scene.seats)
    lines = [scene.title]
    for seat in scene.seats:
        marks = "  dealer" * seat.deals + "  winner" * seat.won
        held = f"{seat.size:>3} card{'s' if seat.size != 1 else ' '}"
        name = set_cell_size(seat.name, name_width)
        lines.append(f"{'>' if seat.moves else ' '} {name} {held}  score {seat.score}{marks}")
        if scene.viewer is None:
            lines += _hand_lines(seat, width)
    lines.append(_pile_line(scene))
    if scene.viewer is not None:
        lines += _hand_lines(scene.seats[scene.viewer], width, "Hand")
    if closing:
        lines += [*textwrap.wrap(scene.last_move, width), scene.status]
    text = "\n".join(lines)
    return painted(text) if color else text


def _pile_line(scene: Scene) -> str:
    suit = "not yet named" if scene.suit is None else f"{SYMBOLS[scene.suit]} {SUIT_NAMES[scene.suit]}"
    parts = [f"Top {card_label(scene.top)}", f"suit {suit}", f"stock {counted(scene.stock, 'card')}"]
    if scene.penalty:
        parts.append(f"penalty {scene.penalty}")
    if scene.direction < 0 and len(scene.seats) > 2:
        parts.append("play reversed")
    return "   ".join(parts)


def _hand_lines(seat: Seat, width: int, label: str = "") -> list[str]:
    """Return a hand's lines, with playable cards in brackets so that the mark needs no colour."""
    cells = [
        ("[{}]" if card in seat.playable else " {} ").format(card_label(card)) for card in seat.cards or ()
    ]
    lines = [f"{label:4}"]
    for cell in cells:
        if len(lines[-1]) + 1 + len(cell) > width:
            lines.append(" " * 4)
        lines[-1] += " " + cell
    return [line.rstrip() for line in lines] if cells else []
