"""Hints and reviews: judges positions and moves by playing them out."""

# ruff: noqa: F401

from eights_agents._analysis.advice import move_probabilities, tries_needed, winning_chance
from eights_agents._analysis.mistakes import Decision, review_hand
from eights_agents._analysis.reasons import LONG_HAND, advise, has_run_long
