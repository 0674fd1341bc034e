"""The bots under other packs, wild ranks and penalty cards, and which observation each is given."""

import random

import numpy as np
import pytest
from engine_helpers import random_rules

from eights_agents import Search, arena, load
from eights_agents.policy import feature_names, features
from eights_env import Batch, Game, InputError, Rules, View
from eights_env._agent import Player
from eights_env.cards import action_text, parse_action

BOT = """
class Old:
    def act(self, view):
        return view.legal_actions[0]

    def act_batch(self, observations, masks):
        assert observations.shape[1] == 563
        return masks.argmax(1)

class New(Old):
    observation_version = 2

class OneByOne:
    observation_version = 2

    def act(self, view):
        assert len(view.observation) == 563
        return view.legal_actions[0]
"""


def decisions(rules, **settings):
    batch = Batch(rules, 32, seed=1, **settings)
    for _ in range(25):
        batch.step(batch.random_actions())
    return batch.observe()


def features_of(text, rules):
    view = View.from_text(text, rules)
    return features([view.observation], [view.action_mask], version=2)


@pytest.mark.parametrize("seed", range(20))
def test_the_untrained_bots_and_the_features_take_any_rules(seed):
    rules = random_rules(random.Random(seed), version=2)
    seen, masks = decisions(rules, observation_version=2)
    for bot in (*map(load, ("uniform", "random", "easy", "watcher")), Search(4)):
        assert masks[np.arange(len(masks)), bot.act_batch(seen, masks)].all()
    inputs = features(seen, masks, version=2)
    assert max(np.abs(inputs.positions).max(), np.abs(inputs.action_features).max()) < 200


def test_the_heuristic_keeps_the_wild_rank_and_attacks_with_a_penalty_card():
    for text, rules, move in (
        ("hand: JS 8S JH; others: 5; top: 9S", "mau-mau", "8S"),
        ("hand: QS KS 4S; others: 1; top: 9S", "queen-of-spades", "QS"),
    ):
        assert {action_text(load("easy", seed).act(View.from_text(text, rules))) for seed in range(8)} == {
            move
        }


def test_version_2s_features_start_with_version_1s():
    (old, masks), (new, _) = decisions("action"), decisions("action", observation_version=2)
    first, second = features(old, masks), features(new, masks, version=2)
    assert np.array_equal(first.positions, second.positions[:, : first.positions.shape[1]])
    assert np.array_equal(first.action_features, second.action_features[:, : first.action_features.shape[1]])


def test_the_features_describe_cards_by_what_they_do():
    """Jacks and queens count alike, so swapping them in the rules and on the table changes nothing."""
    first, second = (
        features_of(
            f"hand: 9S {other}S {wild}D; others: 4; top: 7S",
            Rules(wild_rank=wild, penalty_cards=f"{other}S:5"),
        )
        for wild, other in ("JQ", "QJ")
    )
    assert first.positions == pytest.approx(second.positions, abs=1e-5)
    assert first.action_features[[0, 2, 1, 3]] == pytest.approx(second.action_features, abs=1e-5)
    penalties = first.action_features[:, feature_names(2).action.index("card_penalty")]
    assert first.actions[penalties > 0].tolist() == [parse_action("QS")]


def test_old_weights_are_refused_by_name_however_they_are_asked():
    bot, view, batch = load("normal-1"), Game("mau-mau", 1).view(), Batch("mau-mau", 2, 1)
    player = Player(bot, "normal-1")
    for ask in (
        lambda: bot.act(view),
        lambda: bot.act_batch(*batch.observe()),
        lambda: bot.probabilities(*batch.observe()),
        lambda: player.move(view),
        lambda: player.moves(batch, np.arange(2)),
        lambda: player.act_batch(*batch.observe()),
    ):
        with pytest.raises(InputError, match=r"normal-1 knows only observation version 1.* wild_rank=J"):
            ask()


def test_old_weights_read_old_rules_in_either_version():
    bot = load("hard-1")
    old, new = (bot.probabilities(*decisions("action", observation_version=version)) for version in (1, 2))
    assert np.array_equal(old, new)


def test_a_hosted_bot_gets_its_own_version_or_is_refused(tmp_path):
    (tmp_path / "bot.py").write_text(BOT)
    for name, rules in (("New", "tiny"), ("New", "must-play"), ("OneByOne", "must-play")):
        single = Rules.preset(rules, target=None)
        assert arena.run([f"{tmp_path}/bot.py:{name}", "easy"], single, games=4, seed=1).forfeits == 0
    with pytest.raises(InputError, match="Old knows only observation version 1"):
        arena.run([f"{tmp_path}/bot.py:Old", "easy"], "tiny", games=4, seed=1)
