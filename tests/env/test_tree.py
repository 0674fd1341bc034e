"""The odds of the cards and the walk, against the engine's own dealing and a plain recursion over `Game`."""

from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from eights_env import Batch, Game, InputError, Rules, View
from eights_env._tree import Replay, size, walk, walking
from eights_env._tree.odds import Deal, every_deal

MICRO = Rules.preset("tiny", ranks="678", hand_size=1)
WILD = MICRO.replace(
    empty_stock="reshuffle", draw_two_rank="7", starter="acts", voluntary_draw="limited", max_moves=4
)


@pytest.mark.parametrize(
    "rules",
    [
        Rules.preset(
            "tiny", skip_rank="5", reverse_rank="6", starter="bury"
        ),  # a fifth of deals are made again
        MICRO.replace(decks=2, players=3),
    ],
)
def test_deals_have_the_engines_odds(rules):
    expected = Counter()
    for deal, probability in every_deal(Deal.begin(rules)):
        masks = (sum(1 << card for card in set(hand)) for hand in deal.hands)
        expected[deal.starter, *masks] += probability
    states = Batch(rules, 60_000, seed=1)._states
    seen = Counter(zip(states["top"].tolist(), *states["hand"][:, : rules.players].T.tolist(), strict=True))
    assert seen.keys() == expected.keys()
    test = stats.chisquare([seen[key] for key in expected], np.array([*expected.values()]) * len(states))
    assert test.pvalue > 0.001


def children(game, action):
    """Every game that an action can lead to, found by offering it each set of cards."""
    probe, found = game.copy(), {}
    drew = probe._stack_step(action, ()).drew
    for cards in combinations(range(16, 28), drew):
        child = game.copy()
        if all(card % 4 < 2 for card in cards) and child._stack_step(action, cards).cards == cards:
            found[cards] = child
    return list(found.values())


def test_the_walk_is_a_plain_recursion_over_games_and_their_keys():
    keys, histories = defaultdict(set), 0

    def uniform_value(game):
        nonlocal histories
        histories += 1
        if game.done:
            return game.rewards()[0]
        if len(game.legal_actions) > 1:
            keys[game.current].add(game.view().information_state)
        return np.mean([np.mean([*map(uniform_value, children(game, each))]) for each in game.legal_actions])

    value = 0.0
    for deal, probability in every_deal(Deal.begin(WILD)):
        game = Game(WILD, seed=0)
        game._stack_deal(1, deal.hands, deal.starter)
        value += probability * uniform_value(game)

    walked, replayed = walk(WILD), defaultdict(list)
    plans = [np.ones(1 + sum(each.counts.sum() for each in walked.decisions)) for _ in range(2)]
    for layer in walked.decisions:
        plans[layer.seat][layer.sequences] = (plans[layer.seat][layer.parents] / layer.counts).repeat(
            layer.counts
        )
        replay = Replay(WILD, walked.deals, layer, np.arange(len(layer.counts)), 0).finished()
        replayed[layer.seat] += [view.information_state for view in replay.views(replay.rows)]
    assert walked.histories == histories
    for seat in range(2):
        assert sorted(replayed[seat]) == sorted(keys[seat])
    reach = plans[0][walked.final_sequences[0]] * plans[1][walked.final_sequences[1]]
    assert reach @ walked.payoffs == pytest.approx(value)


def test_two_decks_are_walked_at_the_engines_odds():
    rules = MICRO.replace(decks=2, draw_two_rank="7", starter="acts", last_card_penalty=1, max_moves=3)
    walked, plans = walk(rules), np.ones((2, 10**5))
    for layer in walked.decisions:
        plan = plans[layer.seat]
        plan[layer.sequences] = (plan[layer.parents] / layer.counts).repeat(layer.counts)
    value = np.take_along_axis(plans, walked.final_sequences, axis=1).prod(axis=0) @ walked.payoffs
    batch = Batch(rules, 100_000, seed=0, autoreset=False)
    rewards = sum(batch.step(batch.random_actions())[0] for _ in range(rules.max_moves))
    assert rewards[np.arange(batch.size), 1 - batch.dealer].mean() == pytest.approx(value, abs=0.01)


def test_a_key_ignores_the_chair_and_hidden_cards_but_not_the_past():
    def key(dealer, hands, *actions):
        game = Game(Rules(hand_size=3), seed=0)
        game._stack_deal(dealer, hands, 0)
        for action in actions:
            game.step(action)
        return game.view().information_state

    mine, theirs = (4, 8, 12), (16, 20, 28)
    assert key(1, (mine, theirs)) == key(0, (theirs, mine)) == key(1, (mine, (1, 2, 3)))
    assert key(1, (mine, theirs), 4, 16, 8, 20) != key(1, (mine, theirs), 8, 16, 4, 20)
    typed = [View.from_text(f"hand: {hand}; top: 2C; others: 3").information_state for hand in ("3C", "4C")]
    assert len(set(typed)) == 2


def test_the_estimate_is_near_the_truth():
    assert 10 ** size.log_histories(Rules.preset("tiny"))[0] == pytest.approx(83_064, rel=0.2)


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        (Rules.preset("small", ranks="345678"), r"about \d\d0,000,000 histories"),
        (Rules(max_moves=100), r"target=100.* 10\^\d+ histories"),
        (MICRO.replace(players=3, suits=3), "players=3"),
    ],
)
def test_a_game_that_cannot_be_walked_is_refused(rules, cause):
    with pytest.raises(InputError, match=cause):
        walk(rules)


def test_the_walk_stops_if_the_estimate_was_too_low(monkeypatch):
    monkeypatch.setattr(walking, "MAX_HISTORIES", 2000)
    with pytest.raises(InputError, match="2,000 histories"):
        walk(Rules.preset("tiny"))
