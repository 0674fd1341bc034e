"""The table as a picture."""

from functools import cache

from PIL import Image, ImageDraw, ImageOps

from eights_env._support import counted
from eights_env.cards import SUIT_NAMES
from eights_env.rendering._layout import HEIGHT, MIDDLE, WIDTH, Box, seat_boxes, spread
from eights_env.rendering._sprites import BLACK, GOLD, RED, SHADOW, WHITE, Colour, card, font, ink, plate
from eights_env.rendering._text import SYMBOLS, Scene

_PALE, _SHADE = (206, 230, 216), (0, 24, 12, 70)
_HEADER, _LIFT = 44, 8  # the height of a seat's name line, and how far a playable card stands out
_PILE_WIDTH, _PILE_HEIGHT = 104, 146
_HEADING = 21  # the size of names and of the status, which are bold


@cache
def _felt() -> Image.Image:
    image = Image.new("RGB", (WIDTH, HEIGHT), WHITE)
    rim = plate(WIDTH, HEIGHT, 48, (84, 54, 36), (58, 36, 24))
    window = plate(WIDTH - 32, HEIGHT - 32, 34, WHITE)
    cloth = ImageOps.colorize(Image.radial_gradient("L").resize(window.size), (38, 126, 85), (20, 84, 58))
    image.paste(rim, mask=rim)
    image.paste(cloth, (16, 16), window)
    return image


def hand_area(box: Box) -> Box:
    return Box(box.left + 14, box.top + _HEADER + _LIFT, box.width - 28, box.height - _HEADER - _LIFT - 12)


class Picture:
    """Draws a scene in `image`, with the viewer's seat at the bottom."""

    def __init__(self, scene: Scene) -> None:
        self.image, self._scene, players = _felt().copy(), scene, len(scene.names)
        seats = [((scene.viewer or 0) + place) % players for place in range(players)]
        for seat, box in zip(
            seats, seat_boxes([len(scene.hands.get(seat, ())) for seat in seats]), strict=True
        ):
            self._draw_plate(seat, box)
            is_large = seat == seats[0] or (players == 2 and seat in scene.hands)
            self._draw_hand(seat, hand_area(box), 96 if is_large else 76)
        self._draw_centre()

    def _put(self, sprite: Image.Image, left: int, top: int, margin: int = 0) -> None:
        self.image.paste(sprite, (left - margin, top - margin), sprite)

    def _write(
        self,
        text: str,
        x: float,
        y: float,
        size: int,
        colour: Colour = _PALE,
        anchor: str = "mm",
        room: int = 500,
    ) -> int:
        """Draw text and return its width. Text that is wider than `room` is shrunk a little, then cut short."""
        bold = size == _HEADING
        while size > 15 and font(size, bold).getlength(text) > room:
            size -= 1
        while len(text) > 1 and font(size, bold).getlength(text) > room:
            text = text[:-2] + "…"
        ImageDraw.Draw(self.image).text((x, y), text, colour, font(size, bold), anchor)
        return round(font(size, bold).getlength(text))

    def _draw_plate(self, seat: int, box: Box) -> None:
        scene, left, right, line = self._scene, box.left + 16, box.left + box.width - 16, box.top + 25
        mark = GOLD if seat == scene.mover or seat in scene.winners else None
        self._put(plate(box.width, box.height, 16, _SHADE, mark), box.left, box.top)
        figures = (
            (counted(scene.view.hand_sizes[seat], "card"), -8),
            (f"score {scene.view.scores[seat]:,}", 10),
        )
        right -= max(self._write(text, right, line + drop, 16, anchor="rm") for text, drop in figures)
        name, deals = "★ " * (seat in scene.winners) + scene.names[seat], seat == scene.view.dealer
        left += self._write(name, left, line, _HEADING, mark or WHITE, "lm", right - left - 10 - 32 * deals)
        if deals:
            self._put(plate(24, 24, 12, WHITE), left + 8, line - 12)
            self._write("D", left + 20.5, line, 15, BLACK)

    def _draw_hand(self, seat: int, area: Box, largest: int) -> None:
        faces = self._scene.hands.get(seat) or (None,) * self._scene.view.hand_sizes[seat]
        width, places = spread(len(faces), area, largest, seat in self._scene.hands)
        one_row = len({top for _, top in places}) == 1  # else a lifted card would cover an index above it
        for number, (face, (left, top)) in enumerate(zip(faces, places, strict=True), 1):
            marked = self._scene.is_playable(seat, face)
            self._put(
                card(face, width, marked, number < len(faces)), left, top - _LIFT * marked * one_row, SHADOW
            )

    def _draw_centre(self) -> None:
        scene, view, middle, top = self._scene, self._scene.view, WIDTH // 2, MIDDLE.top + 40
        level, caption, discards = top + _PILE_HEIGHT // 2, top + _PILE_HEIGHT + 19, len(view.discards) + 1
        self._write(scene.title(), middle, MIDDLE.top + 14, 18)
        for name, count, face, side in (
            ("stock", view.stock_size, None, -1),
            ("pile", discards, view.top, 1),
        ):
            left = middle + 66 * side - _PILE_WIDTH // 2
            self._put(plate(_PILE_WIDTH, _PILE_HEIGHT, 10, _SHADE), left, top)
            for depth in reversed(range(min(count, 3))):
                self._put(card(face, _PILE_WIDTH), left + 3 * depth * side, top + 2 * depth, SHADOW)
            self._write(f"{name} {count}", middle + 66 * side, caption, 18)
        if view.penalty:
            self._put(plate(60, 34, 17, RED, WHITE), middle + 78, top - 6)
            self._write(f"+{view.penalty}", middle + 108, top + 11, 19, WHITE)
        symbol, suit = ("?", "suit") if scene.suit is None else (SYMBOLS[scene.suit], SUIT_NAMES[scene.suit])
        self._put(plate(76, 76, 38, WHITE), middle + 196, level, 38)
        self._write(symbol, middle + 196, level - 1, 58, ink(symbol))
        self._write(suit, middle + 196, level + 56, 18)
        if view.rules.players > 2:
            self._write("↻" if view.direction > 0 else "↺", middle - 196, level - 4, 92, WHITE)
            self._write("direction" if view.direction > 0 else "reversed", middle - 196, level + 56, 18)
        self._write(scene.last_move, middle, caption + 30, 19, WHITE)
        self._write(scene.status(), middle, caption + 58, _HEADING, GOLD)
