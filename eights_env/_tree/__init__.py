"""Every way that a hand can go. The rulebook makes each move; all that is added here is the odds of the cards."""

# ruff: noqa: F401

from eights_env._tree.decisions import Decisions, Replay
from eights_env._tree.walking import Walked, walk
