import random

import numpy as np
import pytest
from engine_helpers import SEEDS, any_rules, choose
from hypothesis import given, settings
from scipy.stats import chisquare

from eights_env import Batch, Game, Rules
from eights_env.cards import DRAW, RANKS
from eights_env.observation import read

SIZE = 20_000


def is_uniform(counts):
    return chisquare(np.ravel(counts)).pvalue > 1e-4


def stock_order(log):
    """The groups of cards drawn, up to the first reshuffle."""
    moves = log.moves[: next((n for n, move in enumerate(log.moves) if move.reshuffled), None)]
    return [move.cards for move in moves if move.cards]


@settings(max_examples=50)
@given(any_rules(target=100_000, max_hands=4, max_moves=150), SEEDS)
def test_deals_and_the_stock_do_not_depend_on_earlier_play(rules, seed):
    games = Game(rules, seed), Game(rules, seed)
    for style, game in enumerate(games):
        chance = random.Random(style)
        while not game.done:
            game.step(choose(game, chance))
    for one, other in zip(games[0]._logs, games[1]._logs, strict=True):
        assert (one.dealer, one.hands, one.starter) == (other.dealer, other.hands, other.starter)
        # A penalty takes several cards at once, so compare wherever both have drawn equally many.
        first, second = (
            {len(cards): sorted(cards) for cards in (sum(groups[:n], ()) for n in range(len(groups) + 1))}
            for groups in (stock_order(one), stock_order(other))
        )
        assert all(first[count] == second[count] for count in first.keys() & second.keys())


@pytest.mark.parametrize(("players", "decks"), [(2, 1), (7, 2)])
def test_consecutive_seeds_deal_fairly(players, decks):
    batch = Batch(Rules(players=players, decks=decks), SIZE, 0)
    batch.reset(seeds=np.arange(SIZE))
    assert is_uniform(np.bincount(batch.current))
    for seat in range(players):
        hand = read(batch.observe(seats=seat)[0], "hand")
        assert is_uniform(hand.sum(axis=0))
    size, pack = batch.rules.cards_dealt, 52 * decks
    pairs = (decks - 1) * size * (size - 1) / 2 / (pack - 1)
    assert (hand == 2).sum() / SIZE == pytest.approx(pairs, rel=0.08)


def test_a_draw_is_weighted_by_copies():
    games = [Game.from_text("hands: KD / KS; top: 9C; stock: 3H 3H 4H; rules: decks=2", seed=0)]
    states = np.repeat(games[0]._state, SIZE)
    states["key"] = np.arange(SIZE)
    batch = Batch._from_states(games[0].rules, states)
    batch.step(np.full(SIZE, DRAW))
    assert read(batch.observe()[0], "hand")[:, 6].mean() == pytest.approx(2 / 3, abs=0.015)


@pytest.mark.parametrize(("starter", "barred"), [("inert", "8"), ("acts", "8"), ("bury", "28JA")])
def test_the_starter_is_any_card_that_may_start(starter, barred):
    observations, _ = Batch(Rules.preset("action", starter=starter), SIZE, 1).observe()
    tops = read(observations, "top_rank").T @ read(observations, "top_suit")
    allowed = np.array([rank not in barred for rank in RANKS])
    assert not tops[~allowed].any()
    assert is_uniform(tops[allowed])
    assert (read(observations, "stock_size") == 52 - 14 - 1).all()


def test_a_deal_that_leaves_no_starter_is_made_again():
    """The eight undealt cards are all barred about once in 58,000 deals."""
    rules = Rules.preset("action", hand_size=22, starter="bury")
    batch = Batch(rules, 200_000, 2)
    (redealt,) = (batch._states["picks"] > 45).nonzero()
    assert redealt.size
    slow = Batch(rules, len(redealt), engine="numpy")
    slow.reset(seeds=batch._states["seed"][redealt])
    assert slow._states.tobytes() == batch._states[redealt].tobytes()
    view = batch.game(redealt[0]).view()
    assert (RANKS[view.top // 4] in "28JA", view.hand_sizes, view.stock_size) == (False, (22, 22), 7)
