"""Version 2's columns on control, in a position small enough to work out by hand."""

import pytest

from eights_agents.policy import feature_names, features
from eights_env import Game, Rules
from eights_env.cards import cards_text

# Twelve cards and no stock, so each seat knows the other's hand. The discards are 7C 5H 6H 8D 8H.
RULES = Rules(ranks="5678", suits=3, hand_size=3, target=None)
POSITION = "hands: 5C 6C 7D / 6D 7H 8C; top: 5D; stock: none"


def described():
    view = Game.from_text(POSITION, RULES, seed=0).view()
    inputs, names = features(view.observation[None], view.action_mask[None], 2), feature_names(2)
    actions = {
        cards_text([action]): dict(zip(names.action, row, strict=True))
        for action, row in zip(inputs.actions, inputs.action_features, strict=True)
    }
    return {"position": dict(zip(names.position, inputs.positions[0], strict=True))} | actions


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("position", {"known": 1, "my_blocks": 1 / 3, "their_blocks": 0, "my_own_suits": 2**0.5 / 3}),
        ("position", {"my_draw_fits": 3 / 5, "my_draw_is_wild": 2 / 3, "my_draw_fails": 0, "more_cards": 0}),
        # They must draw, from the five discards and the covered 5D. Of 7C, 5H and 5D, only 5H blocks me.
        ("5C", {"replies": 0, "draw_fits": 5 / 6, "draw_is_wild": 2 / 5, "drawn_blocks_me": 1 / 3}),
        # 7H blocks me. I answer 6D with 6C, which blocks them.
        (
            "7D",
            {"replies": 2**0.5 / 3, "reply_blocks_me": 0.5, "i_block_reply": 0.5, "i_block_every_reply": 0},
        ),
        ("draw", {"replies": 0, "draw_fits": 0}),
    ],
)
def test_the_columns_count_blocks_replies_and_draws(part, expected):
    found = described()[part]
    assert {name: found[name] for name in expected} == pytest.approx(expected)
