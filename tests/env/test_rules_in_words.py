"""What players are told: the rules at hand, and why an action is refused."""

import pytest
from engine_helpers import SEEDS, any_rules, playing
from hypothesis import given, settings

from eights_env import Rules
from eights_env._rules import action_cards_in_words, goal_in_words, rules_in_words
from eights_env.cards import NUM_ACTIONS, NUM_CARDS


@settings(max_examples=60)
@given(any_rules(), SEEDS)
def test_every_illegal_action_has_a_reason_and_no_legal_one(rules, seed):
    for game in playing(rules, seed, every=8):
        for view in (game.view(), game.view((game.current + 1) % rules.players)):
            reasons = [view.why_illegal(action) for action in range(NUM_ACTIONS)]
            assert tuple(action for action, reason in enumerate(reasons) if not reason) == view.legal_actions
            for card, reason in enumerate(reasons[:NUM_CARDS]):
                assert "do not hold" not in (reason or "") or card not in view.hand
                if "does not fit" in (reason or ""):
                    assert card in view.hand
                    assert card % 4 != view.suit
                    assert card // 4 != view.top // 4


@pytest.mark.parametrize(
    ("fields", "phrase"),
    [
        ({"decks": 2}, "two of each"),
        ({"players": 3}, "dealt 5 cards"),
        ({"target": None}, "single hand"),
        ({"scoring": "penalty"}, "lowest score wins"),
        ({"eight_points": 20}, "counts 20"),
        ({"draw_limit": 3}, "3 a turn"),
        ({"voluntary_draw": "never"}, "you must"),
        ({"empty_stock": "end"}, "runs out, the hand is blocked"),
        ({"draw_two_rank": "7"}, "another seven"),
        ({"skip_rank": "Q"}, "queen skips"),
        ({"reverse_rank": "A"}, "ace turns"),
        ({"skip_rank": "Q"}, "at the deal does nothing"),
        ({"starter": "acts", "skip_rank": "Q"}, "dealer's play"),
        ({"finish_on_eight": False}, "eight as your last"),
        ({"last_card_penalty": 4}, "or draw 4"),
        ({"max_moves": 60}, "60 moves"),
        ({"max_hands": 3}, "3 hands"),
    ],
)
def test_a_rule_is_told_only_when_it_holds(fields, phrase):
    assert phrase in " ".join(rules_in_words(Rules(**fields)))
    assert phrase not in " ".join(rules_in_words(Rules()))


def test_every_option_shows_in_the_words():
    base = Rules(draw_two_rank="2")
    other_values = {
        **{"players": 3, "decks": 2, "hand_size": 3, "target": 7, "scoring": "wins", "eight_points": 9},
        **{"draw_limit": 2, "voluntary_draw": "free", "empty_stock": "pass", "draw_two_rank": "3"},
        **{"skip_rank": "4", "reverse_rank": "5", "starter": "bury", "finish_on_eight": False},
        **{"last_card_penalty": 1, "max_moves": 9, "max_hands": 9, "ranks": "23456789T", "suits": 3},
        **{"wild_rank": "9", "penalty_cards": {"QS": 5}, "stacking": False},
    }
    for name in base.to_dict():
        assert rules_in_words(base.replace(**{name: other_values[name]})) != rules_in_words(base), name


def test_the_short_forms():
    goals = [goal_in_words(Rules(**fields)) for fields in ({}, {"target": None}, {"scoring": "penalty"})]
    assert goals == ["Race to 100", "One hand", "Lowest score at 100"]
    assert action_cards_in_words(Rules(draw_two_rank="2", reverse_rank="A")) == "Two: draw two · Ace: reverse"
