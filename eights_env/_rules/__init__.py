"""The rules of a match: `Rules` and its options, packs, presets, and the sentences that explain them."""

import sys

from eights_env._rules import options
from eights_env._rules.packs import ACTION_RANKS, cards_of, penalties_of
from eights_env._rules.presets import PRESETS
from eights_env._rules.rules import (
    FIELDS,
    MAX_PLAYERS,
    OPTIONS,
    Rules,
    as_rules,
    differences,
    oldest_spelling,
    presets_for,
    stored_fields,
)
from eights_env._rules.sentences import a_wild_card, action_cards_in_words, goal_in_words, rules_in_words

__all__ = [
    "ACTION_RANKS",
    "FIELDS",
    "MAX_PLAYERS",
    "OPTIONS",
    "PRESETS",
    "Rules",
    "a_wild_card",
    "action_cards_in_words",
    "as_rules",
    "cards_of",
    "differences",
    "goal_in_words",
    "oldest_spelling",
    "penalties_of",
    "presets_for",
    "rules_in_words",
    "stored_fields",
]

# Rules that release 1.1 pickled, as in a framework's checkpoint, name the module by this path.
sys.modules["eights_env._options"] = options
