"""A position as text or as a picture. A Game shows every card; a View only what its seat may know."""

import io
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from eights_env._game import Game
from eights_env._view import View
from eights_env.rendering._text import Scene, table_text

__all__ = ["ansi", "png", "rgb_array"]


def ansi(position: Game | View, color: bool = False, *, names: Sequence[str] | None = None) -> str:
    """Return the table as lines of at most 80 columns. `color` adds terminal escape codes; `names` label the seats."""
    return table_text(position, names, color)


def rgb_array(position: Game | View, *, names: Sequence[str] | None = None) -> NDArray[np.uint8]:
    """Return the table as an (800, 1280, 3) uint8 picture, whatever the rules."""
    from eights_env.rendering._picture import Picture  # Pillow is slow to import

    return np.array(Picture(Scene(position, names)).image)


def png(position: Game | View, *, names: Sequence[str] | None = None) -> bytes:
    """Return the picture of `rgb_array`, as the contents of a PNG file."""
    from eights_env.rendering._picture import Picture

    Picture(Scene(position, names)).image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
