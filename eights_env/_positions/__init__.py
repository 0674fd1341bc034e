"""The engine's states as text, for tests, bug reports and hints. docs/records.md gives the form."""

from eights_env._positions.building import seat_from_text, state_from_text, viewed_state_from_text
from eights_env._positions.writing import state_to_text

__all__ = ["seat_from_text", "state_from_text", "state_to_text", "viewed_state_from_text"]
