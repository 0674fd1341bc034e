"""Cards and other shapes. Pillow smooths only text, so shapes are drawn large, shrunk and kept."""

import math
from functools import cache, lru_cache
from importlib.metadata import distribution

from PIL import Image, ImageDraw, ImageFilter, ImageFont

from eights_env.rendering._text import RED_SYMBOLS, card_label

Colour = tuple[int, ...]

WHITE, RED, BLACK = (255, 255, 255), (200, 28, 40), (24, 26, 32)
GOLD, BLUE, EDGE = (255, 205, 72), (38, 68, 132), (120, 128, 136)
CARD_RATIO = 1.4  # of its height to its width
INDEX_SHARE = 0.4  # of a card's width: its rank and suit show while this much is uncovered
SHADOW = 6  # the margin around a card's sprite
_ZOOM = 4


@cache
def font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    """Load DejaVu Sans from Matplotlib's files without its slow import, so that no system font matters."""
    file = distribution("matplotlib").locate_file(
        f"matplotlib/mpl-data/fonts/ttf/DejaVuSans{'-Bold' * bold}.ttf"
    )
    return ImageFont.truetype(str(file), size, layout_engine=ImageFont.Layout.BASIC)


def ink(symbol: str) -> Colour:
    return RED if symbol in RED_SYMBOLS else BLACK


@lru_cache(maxsize=128)
def plate(width: int, height: int, radius: int, fill: Colour, outline: Colour | None = None) -> Image.Image:
    """Return a rounded rectangle."""
    image = Image.new("RGBA", (width * _ZOOM, height * _ZOOM))
    box = 0, 0, image.width - 1, image.height - 1
    ImageDraw.Draw(image).rounded_rectangle(box, radius * _ZOOM, fill, outline, 2 * _ZOOM)
    return image.reduce(_ZOOM)


@lru_cache(maxsize=512)
def card(face: int | None, width: int, marked: bool = False, covered: bool = False) -> Image.Image:
    """Return a card, or a back for None, within a margin of SHADOW. A covered card has only its index."""
    image = Image.new("RGBA", (width * _ZOOM, round(width * CARD_RATIO) * _ZOOM))
    draw, (wide, high) = ImageDraw.Draw(image), image.size
    style = ((255, 247, 214), GOLD, max(2, width // 28) * _ZOOM) if marked else (WHITE, EDGE, _ZOOM)
    draw.rounded_rectangle((0, 0, wide - 1, high - 1), wide * 0.09, *style)
    if face is None:
        for inset, line in ((wide * 0.07, None), (wide * 0.15, (112, 140, 198))):
            draw.rounded_rectangle((inset, inset, wide - inset, high - inset), wide * 0.05, BLUE, line, _ZOOM)
    else:  # the index is large, because most cards in a hand show only their left edge
        rank, symbol, middle = card_label(face)[:-1], card_label(face)[-1], wide * (INDEX_SHARE / 2 + 0.01)
        letters = font(round(wide * 0.33), bold=True)
        label = Image.new("L", (math.ceil(letters.getlength(rank)) + _ZOOM, round(wide * 0.44)))
        ImageDraw.Draw(label).text((label.width / 2, wide * 0.34), rank, 255, letters, "ms")
        label = label.resize((min(label.width, round(wide * 0.33)), label.height))  # narrows the 10
        image.paste(ink(symbol), (round(middle - label.width / 2), round(wide * 0.02)), label)
        draw.text((middle, wide * 0.7), symbol, ink(symbol), font(round(wide * 0.37)), "ms")
        if not covered:
            draw.text((wide * 0.66, high - wide * 0.13), symbol, ink(symbol), font(round(wide * 0.66)), "ms")
    image = image.reduce(_ZOOM)
    sprite = Image.new("RGBA", (image.width + 2 * SHADOW, image.height + 2 * SHADOW))
    sprite.paste((0, 0, 0, 80), (SHADOW - 1, SHADOW + 1), image)
    sprite = sprite.filter(ImageFilter.GaussianBlur(2))
    sprite.alpha_composite(image, (SHADOW, SHADOW))
    return sprite
