"""The bots that need no training, and what all built-in bots share."""

# ruff: noqa: F401

from eights_agents._bots.batched import BatchedAgent, Bytes, prune_masks
from eights_agents._bots.heuristic import Hoarder
