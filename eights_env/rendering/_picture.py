"""The table as a picture."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from eights_env._support import counted
from eights_env.cards import SUIT_NAMES
from eights_env.rendering import _layout as layout
from eights_env.rendering import _sprites as sprites
from eights_env.rendering._layout import HEIGHT, MIDDLE, WIDTH, Box
from eights_env.rendering._scene import SYMBOLS, Scene, Seat
from eights_env.rendering._sprites import BLACK, GOLD, RED, SHADOW, WHITE, Colour, font

_PALE = (206, 230, 216)
_SHADE = (0, 24, 12, 70)
_HEADER = 44  # the height of a seat's name line
_LIFT = 8  # how far a playable card stands out
_PILE_WIDTH = 104
_CENTRE_WIDTH = 500


def picture(scene: Scene) -> Image.Image:
    image = _felt().copy()
    first = scene.viewer or 0
    seats = scene.seats[first:] + scene.seats[:first]
    for seat, box in zip(seats, layout.seat_boxes([len(seat.cards or ()) for seat in seats]), strict=True):
        _put(
            image,
            sprites.plate(box.width, box.height, 16, _SHADE, GOLD if seat.moves or seat.won else None),
            box.left,
            box.top,
        )
        _draw_header(image, seat, box)
        _draw_hand(image, seat, box, 96 if seat is seats[0] or (len(seats) == 2 and seat.cards) else 76)
    _draw_centre(image, scene)
    return image


@cache
def _felt() -> Image.Image:
    y, x = np.ogrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
    dark = ((x**2 + y**2) / 2)[..., None]
    cloth = Image.fromarray(((1 - dark) * (36, 122, 82) + dark * (20, 84, 58)).astype(np.uint8))
    image = Image.new("RGB", (WIDTH, HEIGHT), WHITE)
    _put(image, sprites.plate(WIDTH, HEIGHT, 48, (84, 54, 36), (58, 36, 24)), 0, 0)
    window = sprites.plate(WIDTH - 32, HEIGHT - 32, 34, WHITE)
    image.paste(cloth.crop((16, 16, WIDTH - 16, HEIGHT - 16)), (16, 16), window)
    return image


def _put(image: Image.Image, sprite: Image.Image, left: int, top: int) -> None:
    image.paste(sprite, (left, top), sprite)


def _put_card(image: Image.Image, sprite: Image.Image, left: int, top: int) -> None:
    _put(image, sprite, left - SHADOW, top - SHADOW)


def _write(
    image: Image.Image,
    text: str,
    at: tuple[float, float],
    size: int,
    colour: Colour = WHITE,
    *,
    bold: bool = False,
    anchor: str = "mm",
    max_width: float = _CENTRE_WIDTH,
) -> float:
    """Draw text and return its width. Text that is too wide is shrunk a little, then cut short."""
    while size > 15 and font(size, bold).getlength(text) > max_width:
        size -= 1
    letters = font(size, bold)
    while len(text) > 1 and letters.getlength(text) > max_width:
        text = text[:-2] + "…"
    ImageDraw.Draw(image).text(at, text, colour, letters, anchor)
    return letters.getlength(text)


def _draw_header(image: Image.Image, seat: Seat, box: Box) -> None:
    left, right, line = box.left + 16, box.left + box.width - 16, box.top + 25
    held, score = counted(seat.size, "card"), f"score {seat.score:,}"
    if box.width < 440:
        upper = _write(image, held, (right, line - 8), 16, _PALE, anchor="rm")
        right -= round(max(upper, _write(image, score, (right, line + 10), 16, _PALE, anchor="rm")))
    else:
        right -= round(_write(image, f"{held} · {score}", (right, line), 18, _PALE, anchor="rm"))
    colour, max_width = GOLD if seat.moves or seat.won else WHITE, right - left - 10 - 32 * seat.deals
    name = "★ " * seat.won + seat.name
    left += round(_write(image, name, (left, line), 21, colour, bold=True, anchor="lm", max_width=max_width))
    if seat.deals:
        _put(image, sprites.plate(24, 24, 12, WHITE), left + 8, line - 12)
        _write(image, "D", (left + 20.5, line), 15, BLACK, bold=True)


def hand_area(box: Box) -> Box:
    return Box(box.left + 14, box.top + _HEADER + _LIFT, box.width - 28, box.height - _HEADER - _LIFT - 12)


def _draw_hand(image: Image.Image, seat: Seat, box: Box, largest: int) -> None:
    area = hand_area(box)
    width = largest if seat.cards is None else layout.card_width(seat.size, area, largest)
    places = layout.spread(seat.size, area, width, seat.cards is not None)
    one_row = len({top for _, top in places}) == 1  # else a lifted card would cover an index above it
    for index, (left, top) in enumerate(places):
        card = None if seat.cards is None else seat.cards[index]
        marked = card in seat.playable
        sprite = sprites.card(card, width, marked, covered=index < seat.size - 1)
        _put_card(image, sprite, left, top - _LIFT * (marked and one_row))


def _draw_centre(image: Image.Image, scene: Scene) -> None:
    middle, top, height = WIDTH // 2, MIDDLE.top + 40, sprites.card_height(_PILE_WIDTH)
    level, caption = top + height // 2, top + height + 19
    _write(image, scene.title, (middle, MIDDLE.top + 14), 18, _PALE)

    left = middle - _PILE_WIDTH - 14
    _put(image, sprites.plate(_PILE_WIDTH, height, 10, _SHADE), left, top)
    for depth in reversed(range(min(scene.stock, 3))):
        _put_card(image, sprites.card(None, _PILE_WIDTH), left - 3 * depth, top + 2 * depth)
    _write(image, f"stock {scene.stock}", (left + _PILE_WIDTH / 2, caption), 18, _PALE)

    left = middle + 14
    for depth in reversed(range(min(scene.discards, 2))):
        _put(
            image,
            sprites.plate(_PILE_WIDTH, height, 10, WHITE, (176, 184, 188)),
            left + 3 * depth + 3,
            top + 2 * depth + 2,
        )
    _put_card(image, sprites.card(scene.top, _PILE_WIDTH), left, top)
    _write(image, f"pile {scene.discards + 1}", (left + _PILE_WIDTH / 2, caption), 18, _PALE)
    if scene.penalty:
        _put(image, sprites.plate(60, 34, 17, RED, WHITE), left + _PILE_WIDTH - 40, top - 6)
        _write(image, f"+{scene.penalty}", (left + _PILE_WIDTH - 10, top + 11), 19, bold=True)

    spot = middle + 196
    _put(image, sprites.plate(76, 76, 38, WHITE), spot - 38, level - 38)
    if scene.suit is None:
        _write(image, "?", (spot, level), 46, BLACK, bold=True)
    else:
        _write(image, SYMBOLS[scene.suit], (spot, level - 1), 58, sprites.ink(scene.suit))
    _write(image, "suit" if scene.suit is None else SUIT_NAMES[scene.suit], (spot, level + 56), 18, _PALE)
    if len(scene.seats) > 2:
        _put(image, sprites.circling_arrows(76, scene.direction), middle - 196 - 38, level - 38)
        _write(
            image, "reversed" if scene.direction < 0 else "direction", (middle - 196, level + 56), 18, _PALE
        )

    _write(image, scene.last_move, (middle, caption + 30), 19)
    _write(image, scene.status, (middle, caption + 58), 21, GOLD, bold=True)
