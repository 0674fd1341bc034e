"""The rules of a match: `Rules` and its options, packs, presets, and the sentences that explain them."""

# ruff: noqa: F401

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

# Rules that release 1.1 pickled, as in a framework's checkpoint, name the module by this path.
sys.modules["eights_env._options"] = options
