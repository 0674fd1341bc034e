"""What holds in every reachable position, under any rules."""

import copy
import pickle
import random

import numpy as np
import pytest
from engine_helpers import SEEDS, any_rules, choose, hands, pack, playing, stock
from hypothesis import given, settings

from eights_env import Batch, Game, IllegalAction, Rules
from eights_env.cards import DRAW, NUM_ACTIONS, PASS


@given(any_rules(), SEEDS)
def test_cards_are_conserved(rules, seed):
    for game in playing(rules, seed, every=5):
        view, held = game.view(), hands(game)
        assert sorted(sum(held, (view.top, *view.discards, *stock(game)))) == pack(rules)
        assert (view.hand_sizes, view.stock_size) == (tuple(map(len, held)), len(stock(game)))


@settings(max_examples=40)
@given(any_rules(), SEEDS)
def test_the_mask_equals_the_accepted_actions(rules, seed):
    for game in playing(rules, seed, every=25):
        accepted = []
        for action in range(NUM_ACTIONS):
            try:
                game.copy().step(action)
            except IllegalAction:
                continue
            accepted.append(action)
        assert accepted == list(game.legal_actions) == game.view().action_mask.nonzero()[0].tolist()
        off_turn = game.view((game.current + 1) % rules.players)
        assert (off_turn.legal_actions, off_turn.action_mask.any()) == ((), False)


@given(any_rules(), SEEDS)
def test_there_is_a_move_until_someone_has_won_and_rewards_sum_to_zero(rules, seed):
    for moves, game in enumerate(playing(rules, seed)):
        assert moves <= rules.max_moves * rules.max_hands
        assert bool(game.legal_actions) != bool(game.winners)
        assert abs(sum(game.rewards("win"))) + abs(sum(game.rewards("points"))) < 1e-9
    assert game.scores == tuple(np.sum([result.gains for result in game.results], axis=0))


@pytest.mark.parametrize("empty_stock", ["reshuffle", "pass", "end"])
@pytest.mark.parametrize("voluntary_draw", ["never", "limited", "free"])
def test_players_who_stall_finish_within_the_limits(empty_stock, voluntary_draw):
    rules = Rules(empty_stock=empty_stock, voluntary_draw=voluntary_draw, target=100_000, max_hands=3)
    game = Game(rules, 1)
    for _ in range(3 * rules.max_moves):
        if not game.done:
            game.step(max(game.legal_actions, key=lambda action: action in (DRAW, PASS)))
    assert (game.done, len(game.results)) == (True, 3)


def rest_of(game, seed):
    chance = random.Random(seed)
    while not game.done:
        game.step(choose(game, chance))
    return game._state.tobytes(), game.rules, game.results, game.view(0).history, game._logs


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


@pytest.mark.parametrize("duplicate", [Game.copy, copy.copy, copy.deepcopy, pickled])
@settings(max_examples=15)
@given(any_rules(max_moves=100), SEEDS)
def test_a_copy_of_a_game_goes_on_identically_and_independently(duplicate, rules, seed):
    games = playing(rules, seed, every=20)
    next(games)
    game = next(games)
    before = pickle.dumps(game)
    ending = rest_of(duplicate(game), seed)
    assert pickle.dumps(game) == before
    assert rest_of(game, seed) == ending


def run(batch, moves):
    rewards = [batch.step(batch.random_actions())[0].tobytes() for _ in range(moves)]
    batch.reset([0])
    return rewards, batch._states.tobytes(), batch.rules


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickled])
@pytest.mark.parametrize("engine", ["numpy", "numba"])
def test_a_copy_of_a_batch_goes_on_identically_and_independently(duplicate, engine):
    batch = Batch(Rules(players=3, max_moves=20, max_hands=2), 8, None, engine, "points")
    run(batch, 10)
    assert run(duplicate(batch), 50) == run(batch, 50)


def test_seeds_neither_use_nor_disturb_the_global_generators():
    outcomes = []
    for disturbance in (1, 2):
        random.seed(disturbance)
        np.random.seed(disturbance)  # noqa: NPY002
        before = pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
        typed = Game.from_text("hands: 5 5; top: 9C", seed=5)
        outcomes.append([rest_of(Game(seed=5), 0), rest_of(typed, 0), run(Batch(size=4, seed=5), 600)])
        assert pickle.dumps((random.getstate(), np.random.get_state())) == before  # noqa: NPY002
    assert outcomes[0] == outcomes[1]


def test_no_seed_means_a_new_deal():
    assert hands(Game()) != hands(Game())
