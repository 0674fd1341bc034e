"""Exact answers for two-player hands on short packs: an agent's exploitability, and the game's value."""

from eights_agents._exact.exploiting import Exploitability, exploitability
from eights_agents._exact.solving import Solution, solve
from eights_agents._exact.tree import Tree

__all__ = ["Exploitability", "Solution", "Tree", "exploitability", "solve"]
