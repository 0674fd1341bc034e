"""Judging positions and decisions."""

# ruff: noqa: F401

from eights_agents._analysis.advice import move_probabilities, tries_needed, winning_chance
from eights_agents._analysis.coaching import advise
from eights_agents._analysis.mistakes import Decision, review_hand
