"""Where the seats and their cards go."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from eights_env.rendering._sprites import CARD_RATIO, INDEX_SHARE

WIDTH, HEIGHT = 1280, 800
MARGIN, GAP = 36, 12
_ROW_SHARE = 0.8  # of a card's width: its index shows while this much of its height is uncovered
_SIDE_WIDTH, _LONE_WIDTH = 336, 760


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int


TOP = Box(MARGIN, MARGIN, WIDTH - 2 * MARGIN, 208)
MIDDLE = Box(MARGIN, TOP.top + TOP.height + GAP, TOP.width, 280)
BOTTOM = Box(MARGIN, MIDDLE.top + MIDDLE.height + GAP, TOP.width, 216)


def seat_boxes(shown: Sequence[int]) -> list[Box]:
    """Return a box for each seat, clockwise from the bottom. A seat that shows more cards gets a wider one."""
    if len(shown) < 4:
        return [*_shared(BOTTOM, shown[:1]), *_shared(TOP, shown[1:])]
    left = MIDDLE._replace(width=_SIDE_WIDTH)
    right = left._replace(left=WIDTH - MARGIN - _SIDE_WIDTH)
    if len(shown) < 7:
        return [*_shared(BOTTOM, shown[:1]), left, *_shared(TOP, shown[2:-1]), right]
    # The bottom row takes the neighbours of the seat in its middle.
    second, first, last = _shared(BOTTOM, [shown[1], max(shown[0], 16), shown[-1]])
    return [first, second, left, *_shared(TOP, shown[3:-2]), right, last]


def _shared(row: Box, shown: Sequence[int]) -> list[Box]:
    if len(shown) == 1 and shown[0] <= 16:
        return [row._replace(left=(WIDTH - _LONE_WIDTH) // 2, width=_LONE_WIDTH)]
    weights = [min(max(cards, 12), 30) for cards in shown]
    unit = (row.width + GAP) / sum(weights)
    edges = [row.left + round(unit * sum(weights[:index])) for index in range(len(shown) + 1)]
    return [row._replace(left=start, width=end - start - GAP) for start, end in pairwise(edges)]


def spread(count: int, box: Box, largest: int, face_up: bool) -> tuple[int, list[tuple[int, int]]]:
    """Return the greatest card width at which every index shows in `box`, and each card's top left corner.

    The corners are in drawing order. Backs squeeze into one row.
    """
    for width in range(largest, 15, -4):
        in_row = 1 + (box.width - width) // math.ceil(width * INDEX_SHARE)
        rise = math.ceil(width * _ROW_SHARE)
        rows = max(1, math.ceil(count / in_row) * face_up)
        if (spare := box.height - round(width * CARD_RATIO) - (rows - 1) * rise) >= 0:
            break
    across = math.ceil(count / rows)
    step = min(width * (0.56 if face_up else 0.3), (box.width - width) / max(1, across - 1))
    left, top = box.left + (box.width - width - step * (across - 1)) / 2, box.top + spare // 2
    # The short row goes at the back, where the next row hides all but its indices.
    slots = range(rows * across - count, rows * across)
    return width, [(round(left + slot % across * step), top + slot // across * rise) for slot in slots]
