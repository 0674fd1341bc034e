"""The game as text for language models: a prompt for a view, and the move in a reply."""

from eights_env.text._parsing import parse
from eights_env.text._prompt import WORDING_VERSION, correction, prompt

__all__ = ["WORDING_VERSION", "correction", "parse", "prompt"]
