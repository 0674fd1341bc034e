"""Every way that a hand can go. The rulebook makes each move; all that is added here is the odds of the cards."""

from eights_env._tree.decisions import Decisions, Replay
from eights_env._tree.walking import Walked, walk

__all__ = ["Decisions", "Replay", "Walked", "walk"]
