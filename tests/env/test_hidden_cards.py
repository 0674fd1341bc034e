"""A seat's view depends on nothing that the seat may not know, nor on which seat it is."""

import pickle
import random

import numpy as np
from engine_helpers import SEEDS, any_rules, choose, hands, play, playing, position, stock
from hypothesis import given, settings

from eights_env import Batch, Game, View
from eights_env._engine.cardsets import pile_of
from eights_env._engine.state import STATE, copy_states
from eights_env.cards import NUM_CARDS


def everything_in(view):
    """Private attributes included."""
    values = (getattr(view, name) for name in View.__slots__)
    return [value.tobytes() if isinstance(value, np.ndarray) else value for value in values], view.to_text()


def with_other_secrets(game, observer, chance):
    twin, held = game.copy(), hands(game)
    g, others = twin._state[0], [seat for seat in range(game.rules.players) if seat != observer]
    hidden = [*stock(game), *(card for seat in others for card in held[seat])]
    chance.shuffle(hidden)
    for seat in others:
        g["hand"][seat], g["hand2"][seat] = pile_of(hidden.pop() for _ in held[seat])
        g["took"][seat] = chance.getrandbits(NUM_CARDS)
    g["stock"], g["stock2"] = pile_of(hidden)
    g["seed"], g["key"], g["picks"] = (chance.getrandbits(30) for _ in range(3))
    if observer != game.current:
        g["fitted"] ^= 1
        g["legal"] = twin._legal = chance.getrandbits(NUM_CARDS)
    return twin


@settings(max_examples=50)
@given(any_rules(), SEEDS)
def test_permuting_the_hidden_cards_changes_nothing_in_a_view(rules, seed):
    chance = random.Random(seed)
    for game in playing(rules, seed, every=8):
        seat = chance.choice([game.current, chance.randrange(rules.players)])
        twin = with_other_secrets(game, seat, chance)
        view, other = game.view(seat), twin.view(seat)
        assert everything_in(view) == everything_in(other)
        assert pickle.dumps(view) == pickle.dumps(other)
        # A batch observes the true state, not a copy without its secrets.
        observations, masks = Batch.from_games([game, twin]).observe(seats=seat)
        assert (observations == view.observation).all()
        assert (masks == view.action_mask).all()


def test_two_games_with_the_same_public_events_look_the_same():
    """Seat 0 draws other cards in each, of which only one fits, and other cards come out of the reshuffle."""
    rules = {"voluntary_draw": "free", "draw_limit": 2, "draw_two_rank": "2", "last_card_penalty": 1}
    table = "2C KD 7D; top: 9C; discards: 5H 6H 5C 6C 7C"
    first = position(f"hands: QH JH / rest / {table}; stock: 3H", **rules)
    second = position(f"hands: QS JS / rest / {table}; stock: 3C", **rules)
    moves = [("draw 3H", "draw 3C"), ("draw 5H", "draw 6C"), ("pass",) * 2, ("8C",) * 2, ("clubs",) * 2]
    for one, other in [*moves, ("2C", "2C"), ("draw 5C 7C", "draw 5H 6H")]:
        assert everything_in(play(first, one).view(2)) == everything_in(play(second, other).view(2))


@settings(max_examples=30)
@given(any_rules(), SEEDS)
def test_a_history_shows_only_the_seats_own_cards(rules, seed):
    for game in playing(rules, seed, every=40):
        log = game._logs[-1]
        for seat in range(rules.players):
            deal, *moves = game.view(seat).history
            assert deal == ("deal", log.dealer, log.starter, rules.cards_dealt, log.hands[seat], False)
            assert moves == [move if move.seat == seat else move._replace(cards=()) for move in log.moves]


def test_a_view_is_a_snapshot():
    game, chance = Game(seed=3), random.Random(0)
    view = game.view()
    before = pickle.dumps(view)
    while not game.done:
        game.step(choose(game, chance))
    assert pickle.dumps(view) == before
    assert pickle.loads(before).to_text() == view.to_text()


def rotated(game, places):
    state, players = copy_states(game._state), game.rules.players
    for name in STATE.names:
        if STATE[name].shape == (8,):
            state[name][0, :players] = np.roll(state[name][0, :players], places)
    for name in ("current", "dealer"):
        state[name] = (state[name] + places) % players
    return Game._from_state(game.rules, state)


@settings(max_examples=50)
@given(any_rules(), SEEDS)
def test_rotating_the_table_leaves_each_observation_unchanged(rules, seed):
    chance = random.Random(seed)
    for game in playing(rules, seed, every=15):
        places = chance.randrange(1, rules.players)
        games = [game.copy(), rotated(game, places)]
        for _ in range(2):
            for seat in range(rules.players):
                view, other = games[0].view(seat), games[1].view((seat + places) % rules.players)
                assert view.observation.tobytes() == other.observation.tobytes()
                assert view.legal_actions == other.legal_actions
            if game.done:
                break
            action = choose(games[0], chance)
            for each in games:
                each.step(action)
            if len(games[0].results) > len(game.results):  # the next hand's cards go to absolute seats
                break
