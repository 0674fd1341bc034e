"""Judging positions and decisions."""

from eights_agents._analysis.advice import move_probabilities, tries_needed, winning_chance

__all__ = ["move_probabilities", "tries_needed", "winning_chance"]
