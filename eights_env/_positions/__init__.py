"""Positions as text, for tests, bug reports and hints. docs/positions.md gives the form."""

from eights_env._positions.building import game_from_text, view_from_text
from eights_env._positions.writing import game_to_text, view_to_text

__all__ = ["game_from_text", "game_to_text", "view_from_text", "view_to_text"]
