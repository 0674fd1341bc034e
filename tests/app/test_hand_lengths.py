"""Nobody at the browser table should sit through an endless hand."""

from contextlib import suppress
from itertools import product

import numpy as np
import pytest
from table_helpers import creation

from eights_agents import load
from eights_app._flags import RuleFlags
from eights_app._table.launch import make_catalog, rules_by_size
from eights_app._table.messages import Create
from eights_app._table.refusals import Refusal
from eights_env import Batch
from eights_env._rules import PRESETS

HANDS = 24  # for each setting


@pytest.fixture(scope="module")
def catalog():
    return make_catalog([], *rules_by_size(RuleFlags("classic")), allow_pickle=False)


def offered(catalog, preset):
    """Every rule set that the form can make of this preset."""
    form = catalog.options["presets"][preset]
    settings = product(form["targets"], form["draw_limits"], (False, True), (False, True))
    found = {}
    for players, draw_limit, action_cards, race in settings:
        asked = {"preset": preset, "draw_limit": draw_limit, "action_cards": action_cards, "race": race}
        with suppress(Refusal):
            found[catalog.rules_for(Create(**creation(*["Easy"] * (players - 1)) | asked))] = None
    return list(found)


def first_hands(bot, others, rules):
    """The moves in the first hand of each of some matches."""
    batch, moves = Batch(rules, HANDS, seed=3), np.zeros(HANDS, int)
    playing, seat = np.ones(HANDS, bool), np.arange(HANDS) % rules.players
    while playing.any():
        seen, masks = batch.observe()
        actions = batch.random_actions()
        for agent, rows in (
            (bot, playing & (batch.current == seat)),
            (others, playing & (batch.current != seat)),
        ):
            if rows.any():
                actions[rows] = agent.act_batch(seen[rows], masks[rows])
        batch.step(actions)
        moves += playing
        playing &= batch.endings == 0
    return moves


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("name", ["easy", "normal", "hard"])
def test_hands_end_under_every_setting(catalog, name, preset):
    bot, others = load(name, seed=1), load("normal", seed=2)
    lengths = {rules: first_hands(bot, others, rules) for rules in offered(catalog, preset)}
    assert lengths
    for rules, moves in lengths.items():
        assert moves.mean() < 250, rules
    assert np.mean([moves >= rules.max_moves for rules, moves in lengths.items()]) <= 0.005
