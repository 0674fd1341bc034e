"""A position as text or as a picture. A Game shows every card; a View only what its seat may know."""

import io
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from eights_env._game import Game
from eights_env._view import View
from eights_env.rendering._scene import scene_of
from eights_env.rendering._text import table_text

__all__ = ["ansi", "png", "rgb_array"]


def ansi(position: Game | View, color: bool = False, *, names: Sequence[str] | None = None) -> str:
    """Return the table as lines of at most 80 columns. `color` adds terminal escape codes; `names` label the seats."""
    return table_text(position, names, color)


def rgb_array(position: Game | View, *, names: Sequence[str] | None = None) -> NDArray[np.uint8]:
    """Return the table as an (800, 1280, 3) uint8 picture, whatever the rules."""
    from eights_env.rendering._picture import picture

    return np.array(picture(scene_of(position, names)))


def png(position: Game | View, *, names: Sequence[str] | None = None) -> bytes:
    """Return the picture of `rgb_array`, as the contents of a PNG file."""
    from eights_env.rendering._picture import picture

    file = io.BytesIO()
    picture(scene_of(position, names)).save(file, "PNG")
    return file.getvalue()
