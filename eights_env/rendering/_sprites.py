"""Cards and other shapes. Pillow smooths only text, so shapes are drawn large, shrunk and kept."""

import math
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter, ImageFont

from eights_env.rendering._scene import RED_SUITS, SYMBOLS, rank_label

Colour = tuple[int, ...]

WHITE, RED, BLACK = (255, 255, 255), (200, 28, 40), (24, 26, 32)
GOLD, BLUE, EDGE = (255, 205, 72), (38, 68, 132), (120, 128, 136)
CARD_RATIO = 1.4
INDEX_SHARE = 0.4  # of a card's width: its rank and suit show while this much is uncovered
SHADOW = 6  # the margin around a card's sprite
_ZOOM = 4


@lru_cache(maxsize=128)
def font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    """Load DejaVu Sans from Matplotlib's files without its slow import, so that no system font matters."""
    package = find_spec("matplotlib")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("pictures need Matplotlib's fonts", name="matplotlib")
    file = Path(package.origin).parent / "mpl-data/fonts/ttf" / f"DejaVuSans{'-Bold' * bold}.ttf"
    return ImageFont.truetype(str(file), size, layout_engine=ImageFont.Layout.BASIC)


def ink(suit: int) -> Colour:
    return RED if suit in RED_SUITS else BLACK


def card_height(width: int) -> int:
    return round(width * CARD_RATIO)


def _canvas(width: int, height: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGBA", (width * _ZOOM, height * _ZOOM))
    return image, ImageDraw.Draw(image)


@lru_cache(maxsize=128)
def plate(width: int, height: int, radius: int, fill: Colour, outline: Colour | None = None) -> Image.Image:
    """Return a rounded rectangle."""
    image, draw = _canvas(width, height)
    draw.rounded_rectangle(
        (0, 0, image.width - 1, image.height - 1), radius * _ZOOM, fill, outline, 2 * _ZOOM
    )
    return image.reduce(_ZOOM)


@lru_cache(maxsize=2)
def circling_arrows(size: int, direction: int) -> Image.Image:
    """Return two arrows in a circle, which run clockwise for direction 1."""
    image, draw = _canvas(size, size)
    middle, radius, head = image.width / 2, image.width * 0.38, image.width * 0.12
    line = round(image.width * 0.07)
    reach = radius + line / 2
    for start in (200, 20):
        draw.arc(
            (middle - reach, middle - reach, middle + reach, middle + reach), start, start + 122, WHITE, line
        )
        base, tip = math.radians(start + 120), math.radians(start + 152)
        corners = (radius - head, base), (radius + head, base), (radius, tip)
        draw.polygon(
            [(middle + r * math.cos(angle), middle + r * math.sin(angle)) for r, angle in corners], WHITE
        )
    image = image.reduce(_ZOOM)
    return image if direction > 0 else image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)


@lru_cache(maxsize=512)
def card(face: int | None, width: int, marked: bool = False, covered: bool = False) -> Image.Image:
    """Return a card, or a back for None, within a margin of SHADOW. A covered card has only its index."""
    image, draw = _canvas(width, card_height(width))
    box, radius = (0, 0, image.width - 1, image.height - 1), image.width * 0.09
    if marked:
        draw.rounded_rectangle(box, radius, (255, 247, 214), GOLD, max(2, width // 28) * _ZOOM)
    else:
        draw.rounded_rectangle(box, radius, WHITE, EDGE, _ZOOM)
    if face is None:
        _draw_back(image)
    else:
        _draw_face(image, face, covered)
    return _with_shadow(image.reduce(_ZOOM))


def _draw_back(image: Image.Image) -> None:
    width, height = image.size
    pattern, inset = Image.new("RGBA", image.size, BLUE), width * 0.07
    lattice = ImageDraw.Draw(pattern)
    for x in range(-height, width + height, width // 6):
        lattice.line((x, 0, x + height, height), (92, 122, 186), _ZOOM)
        lattice.line((x, 0, x - height, height), (92, 122, 186), _ZOOM)
    window = Image.new("L", image.size)
    ImageDraw.Draw(window).rounded_rectangle((inset, inset, width - inset, height - inset), inset * 0.7, 255)
    image.paste(pattern, mask=window)


def _draw_face(image: Image.Image, face: int, covered: bool) -> None:
    """Draw a card's face with a jumbo index, because most cards in a hand show only their left edge."""
    width, draw = image.width, ImageDraw.Draw(image)
    colour, symbol, middle = ink(face & 3), SYMBOLS[face & 3], width * (INDEX_SHARE / 2 + 0.01)

    letters, rank = font(round(width * 0.33), bold=True), rank_label(face)
    label = Image.new("L", (math.ceil(letters.getlength(rank)) + _ZOOM, round(width * 0.44)))
    ImageDraw.Draw(label).text((label.width / 2, width * 0.34), rank, 255, letters, "ms")
    label = label.resize((min(label.width, round(width * 0.33)), label.height))  # narrows the 10
    image.paste(colour, (round(middle - label.width / 2), round(width * 0.02)), label)

    draw.text((middle, width * 0.7), symbol, colour, font(round(width * 0.37)), "ms")
    if not covered:
        draw.text(
            (width * 0.66, image.height - width * 0.13), symbol, colour, font(round(width * 0.66)), "ms"
        )


def _with_shadow(image: Image.Image) -> Image.Image:
    shade = Image.new("L", (image.width + 2 * SHADOW, image.height + 2 * SHADOW))
    shade.paste(80, (SHADOW - 1, SHADOW + 1), image)
    sprite = Image.new("RGBA", shade.size)
    sprite.putalpha(shade.filter(ImageFilter.GaussianBlur(2)))
    sprite.alpha_composite(image, (SHADOW, SHADOW))
    return sprite
