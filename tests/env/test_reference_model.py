import random
from collections import Counter

import pytest
from engine_helpers import choose, random_rules
from engine_reference import Reference

from eights_env import Game
from eights_env.cards import SUITS, action_text, cards_text


def texts(cards):
    return sorted(cards_text(cards).split())


def deal_alike(model, game):
    log = game._logs[-1]
    model.deal([texts(hand) for hand in log.hands], action_text(log.starter))
    assert (game.dealer, game.hand_number) == (model.dealer, len(model.results))


def assert_same_position(model, game):
    view = game.view()
    assert (view.current, view.direction, view.penalty) == (model.current, model.direction, model.penalty)
    assert (action_text(view.top), SUITS[view.suit]) == (model.top, model.suit)
    assert texts(view.hand) == sorted(model.hand)
    assert (view.stock_size, len(view.discards)) == (len(model.stock), len(model.discards))


def test_the_engine_agrees_with_a_plain_model_over_random_rules():
    seen = Counter()
    for seed in range(600):
        chance = random.Random(seed)
        game = Game(random_rules(chance), seed)
        model = Reference(game.rules, game.dealer)
        deal_alike(model, game)
        while not game.done:
            assert set(texts(game.legal_actions)) == model.legal(), game.to_text()
            assert_same_position(model, game)
            moves = game._moves
            game.step(choose(game, chance))
            event = moves[-1]
            ending = model.step(action_text(event.action), texts(event.cards))
            assert event.reshuffled == model.reshuffled
            assert game.results == tuple(model.results)
            seen.update([ending, (event.kind, min(event.drew, 2), event.reshuffled)])
            if not ending:
                assert not any(game.rewards("win") + game.rewards("points"))
                continue
            assert (game.scores, game.winners) == (tuple(model.scores), tuple(model.winners))
            assert game.rewards("win") == pytest.approx(model.win_rewards())
            assert game.rewards("points") == pytest.approx(model.points_rewards())
            if not game.done:
                deal_alike(model, game)
    rare = [("draw", 0, False), ("draw", 2, True), ("play", 2, True), ("call", 0, False)]
    assert all(seen[case] for case in ["out", "blocked", "stalled", *rare]), seen
