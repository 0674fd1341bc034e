import itertools
import pickle
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

from eights_env import Batch, Game, Rules, View, observation
from eights_env._engine.cardsets import cards_in, pile_of
from eights_env._engine.state import STATE, copy_states
from eights_env._sampling import matching
from eights_env.cards import DRAW, PASS, parse_cards

any_rules = st.builds(
    Rules.preset,
    st.sampled_from(["classic", "action"]),
    players=st.integers(2, 8),
    decks=st.integers(1, 2),
    hand_size=st.sampled_from([None, 2, 5]),
    target=st.sampled_from([None, 60]),
    draw_limit=st.sampled_from([None, 1, 3]),
    voluntary_draw=st.sampled_from(["never", "limited", "free"]),
    empty_stock=st.sampled_from(["reshuffle", "reshuffle", "pass", "end"]),
    starter=st.sampled_from(["inert", "acts"]),
    finish_on_eight=st.booleans(),
    last_card_penalty=st.sampled_from([0, 2]),
    max_moves=st.just(200),
    max_hands=st.just(2),
)
seeds = st.integers(0, 2**32)


def move(game, rng, bluffing):
    plays = [action for action in game.legal_actions if action not in (DRAW, PASS)]
    game.step(rng.choice(plays if plays and rng.random() >= bluffing else game.legal_actions))


def views_along(rules, seed, forgetting=0.0, every=25):
    """Views from any seat through a match and at its end. The game loses its past now and then."""
    game, rng = Game(rules, seed), random.Random(seed)
    bluffing = rng.choice([0, 0.2, 1])
    while not game.done:
        if rng.random() < forgetting:
            game = Game._from_state(rules, copy_states(game._state))
        if rng.randrange(every) == 0:
            yield game.view(rng.randrange(rules.players))
        move(game, rng, bluffing)
    yield game.view(rng.randrange(rules.players))


def stock_of(game):
    return cards_in(game._state["stock"][0], game._state["stock2"][0])


def hands_of(batch, seat):
    """(size, 52) copies held."""
    return observation.read(batch.observe(seats=seat)[0], "hand")


def assert_same_position(view, twin):
    assert twin._known.tobytes() == view._known.tobytes()
    assert np.array_equal(twin.observation, view.observation)
    assert np.array_equal(twin.action_mask, view.action_mask)
    assert twin.legal_actions == view.legal_actions


def assert_coherent(game):
    """Every card is somewhere, and all that any seat knows is true."""
    views = [game.view(seat) for seat in range(game.rules.players)]
    cards = [*stock_of(game), views[0].top, *views[0].discards, *(c for view in views for c in view.hand)]
    assert Counter(cards) == dict.fromkeys(range(52), game.rules.decks)
    hands = np.array([observation.read(view.observation, "hand") for view in views])
    for view in views:
        assert (observation.read(view.observation, "held") <= hands.sum(axis=0) - hands[view.seat]).all()
        for card, place in enumerate(observation.read(view.observation, "holder")):
            assert not place or hands[(view.seat + place) % len(views), card]
    assert game.done == views[0].done
    assert set(game.legal_actions) & set(range(52)) <= set(views[game.current].hand)


def replayed(game):
    """The engine's own account of a sample's past. It refuses any illegal move."""
    log, twin = game._logs[-1], Game(game.rules.replace(target=None), 0)
    twin._stack_deal(log.dealer, log.hands, log.starter)
    for event in log.moves:
        assert twin._stack_step(event.action, event.cards) == event
    return twin


@settings(max_examples=80)
@given(any_rules, seeds)
def test_a_sample_has_the_same_view_and_a_past_that_the_rules_allow(rules, seed):
    for view in views_along(rules, seed):
        game = view.sample(seed)
        assert_same_position(view, game.view(view.seat))
        assert game.view(view.seat).history == view.history
        assert_coherent(game)
        twin = replayed(game)
        for seat in range(rules.players):
            assert game.view(seat).history == twin.view(seat).history
        for name in ("hand", "hand2", "stock", "stock2", "fitted", "legal"):
            assert np.array_equal(game._state[name], twin._state[name]), name
        # With two decks, a penalty that spans a reshuffle does not say which copy came from which stock.
        assert rules.decks == 2 or np.array_equal(game._state["took"], twin._state["took"])


@settings(max_examples=80)
@given(any_rules, seeds, st.sampled_from([0.03, 1.0]))
def test_a_partial_history_gives_the_same_view_and_a_playable_game(rules, seed, forgetting):
    for view in views_along(rules, seed, forgetting):
        game = view.sample(seed)
        assert_same_position(view, game.view(view.seat))
        assert game.view(view.seat).history == view.history
        assert_coherent(game)
        for _ in range(20):
            if not game.done:
                move(game, random.Random(seed), 0.5)
        assert_coherent(game)


@settings(max_examples=40)
@given(any_rules, seeds, st.sampled_from([0.0, 0.05]), st.booleans())
def test_every_row_of_a_batch_has_the_same_view(rules, seed, forgetting, weighted):
    for view in views_along(rules, seed, forgetting, every=50):
        batch = view.sample_batch(3, seed, weighted)
        for row in range(3):
            assert_same_position(view, batch.game(row).view(view.seat))
            assert_coherent(batch.game(row))


@pytest.mark.parametrize("rules", [Rules(), Rules.preset("action", players=5, decks=2, last_card_penalty=1)])
def test_the_true_hidden_cards_and_seed_have_no_effect(rules):
    game, rng, differed = Game(rules, 3), random.Random(0), 0
    for _ in range(12):
        for _ in range(9):
            move(game, rng, 0.6)
        view = game.view(1)
        # Another world altogether, with the same past as far as seat 1 can tell.
        other = view.sample(99)
        differed += other.hands != game.hands
        for twin in (other.view(1), pickle.loads(pickle.dumps(view))):
            assert twin.sample(5)._state.tobytes() == view.sample(5)._state.tobytes()
            assert twin.sample(5)._histories == view.sample(5)._histories
            assert twin.sample_batch(2, 5)._states.tobytes() == view.sample_batch(2, 5)._states.tobytes()
    assert differed >= 6


def test_swapping_a_hand_for_cards_of_the_stock_has_no_effect():
    first, second = (
        Game.from_text(f"hands: 9H 8S / {hand}; top: 9C", seed=seed).view(0)
        for seed, hand in enumerate(["2C 3C 4C", "AD KS 8H"])
    )
    assert first.sample(1)._state.tobytes() == second.sample(1)._state.tobytes()
    assert first.sample(1).hands != first.sample(2).hands


def test_later_deals_are_new():
    def next_hands(game):
        while not game.results:
            move(game, random.Random(0), 0)
        return game.hands

    game = Game(Rules(target=10_000), seed=7)
    worlds = [game.view().sample(seed) for seed in (6, 7, 8)]
    batch = game.view().sample_batch(3, 7)
    assert len({next_hands(each) for each in (game, *worlds, *map(batch.game, range(3)))}) == 7


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("decks", [1, 2])
def test_sampling_is_uniform_where_nothing_is_known(decks, typed):
    view = Game(Rules(players=3, decks=decks), 1).view(0)
    if typed:
        view = View.from_text("hand: 9H 8S 4C; others: 5 5; top: 9C", view.rules)
    unseen = decks - np.bincount([*view.hand, view.top], minlength=52)
    batch = view.sample_batch(4000, 0, weighted=False)
    singles = np.bincount(
        [card for seed in range(500) for card in view.sample(seed).view(1).hand], minlength=52
    )
    for counts in (hands_of(batch, 1).sum(axis=0), hands_of(batch, 2).sum(axis=0), singles):
        assert not counts[unseen == 0].any()
        expected = unseen * counts.sum() / unseen.sum()
        assert chisquare(counts[unseen > 0], expected[unseen > 0]).pvalue > 0.001
    # Neighbouring rows share as many cards as independent hands would.
    hands = hands_of(batch, 1)
    independent = ((5 * unseen / unseen.sum()) ** 2).sum()
    assert (hands[1:] * hands[:-1]).sum(axis=1).mean() == pytest.approx(independent, abs=0.05)


@pytest.mark.parametrize(
    "weights",
    [
        [[1, 1, 0], [0, 1, 1], [1, 0, 1]],  # no swap leads from one solution to the other
        [[1, 0.3, 1, 0], [1, 1, 0.2, 1], [0, 1, 1, 1], [0.5, 1, 1, 1]],
    ],
)
def test_a_matching_is_as_likely_as_the_product_of_its_weights(weights):
    weights, size, rng = np.array(weights, float), len(weights), np.random.default_rng(0)
    copies, places = np.zeros(size, matching.COPY), np.zeros(size, matching.PLACE)
    copies["card"], copies["hidden"], places["owner"] = range(size), True, range(size)
    states = np.zeros(5000, STATE)
    matching.Matching(weights, copies, places, matching.first_order(weights, rng)[0]).deal(states, 50, rng)
    seen = Counter(map(tuple, np.bitwise_count(states["hand"][:, :size] - 1).tolist()))
    odds = {order: weights[range(size), order].prod() for order in itertools.permutations(range(size))}
    odds = {order: weight for order, weight in odds.items() if weight}
    assert seen.keys() == odds.keys()
    expected = np.array(list(odds.values())) * len(states) / sum(odds.values())
    assert chisquare([seen[order] for order in odds], expected).pvalue > 0.001


def after_draws(rules, draws, *then, history):
    """Seat 0's view after seat 1, holding 2D 3D 4D against the 9C, has drawn these cards."""
    game = Game(rules.replace(hand_size=3), 0)
    game._stack_deal(0, [parse_cards("KH QH JH"), parse_cards("2D 3D 4D")], parse_cards("9C")[0])
    if history == "partial":
        game._histories[0].clear()
    for card in parse_cards(draws):
        game._stack_step(DRAW, [card])
    for action in then:
        game.step(action)
    return (Batch.from_games([game]).game(0) if history == "none" else game).view(0)


FITTING = [card for card in range(52) if card % 4 == 0 or card // 4 == 7 or card // 4 == 6]


@pytest.mark.parametrize(
    ("fields", "draws", "then", "history", "most"),
    [
        *(({"voluntary_draw": "never"}, "5H 6H", (), history, 1) for history in ("whole", "partial", "none")),
        *(({"voluntary_draw": "never", "draw_limit": 1}, "5H", ("pass",), h, 0) for h in ("whole", "none")),
        *(({}, "5H 6H 7H", (), history, 4) for history in ("whole", "partial", "none")),
        *(({"draw_limit": 2}, "5H 6H", ("pass",), history, 3) for history in ("whole", "partial")),
        ({"voluntary_draw": "free"}, "5H", (), "whole", 4),
    ],
)
def test_what_the_rules_make_certain_is_kept_and_no_more(fields, draws, then, history, most):
    view = after_draws(Rules(**fields), draws, *then, history=history)
    fitting = hands_of(view.sample_batch(3000, 0, weighted=False), 1)[:, FITTING].sum(axis=1)
    assert fitting.max() == most


@pytest.mark.parametrize("history", ["whole", "none"])
def test_weighting_believes_a_draw_without_ruling_out_a_bluff(history):
    view = after_draws(Rules(draw_limit=1), "5H", "pass", history=history)
    plain, weighted = (
        hands_of(view.sample_batch(2000, 0, each), 1)[:, FITTING].sum() for each in (False, True)
    )
    assert 0 < weighted < plain / 8


def test_a_seat_caught_bluffing_is_believed_less():
    view = after_draws(Rules(draw_limit=1), "5H", "pass", history="none")
    trusted = hands_of(view.sample_batch(2000, 0), 1)[:, FITTING].sum()
    view._known["bluffs"][0, 1] = 2
    assert hands_of(view.sample_batch(2000, 0), 1)[:, FITTING].sum() > 5 * trusted


def test_the_mover_has_fitted_exactly_if_its_draw_did():
    view = after_draws(Rules(voluntary_draw="never"), "5H", history="none")
    batch = view.sample_batch(200, 0)
    seen, masks = batch.observe()
    fitted = observation.read(seen, "fitted")
    assert 0 < fitted.sum() < 200
    assert np.array_equal(fitted, masks[:, :52].any(axis=1))


def test_a_seat_that_has_called_can_play():
    game = Game.from_text("hands: KH QH JH / 2C 3D; top: 9C; turn: 1", Rules(last_card_penalty=2))
    game.step("call")
    assert game.view(0).sample_batch(200, 0).observe()[1][:, :52].any(axis=1).all()


def test_with_no_stock_the_other_hand_is_known():
    view = View.from_text("hand: 9H 8S; others: 2C 3D; top: 9C; stock: none")
    assert view.sample(0).view(1).hand == parse_cards("2C 3D")


def test_a_position_that_play_cannot_reach_is_still_sampled():
    # Seat 1 has passed, yet every unseen card fits.
    rules = Rules(empty_stock="pass")
    view = View.from_text("hand: 9H 8S; others: 2C 3D; top: 9C; stock: none", rules)
    view._known["passes"] = 1
    assert view.sample(0)._state["hand"][0, 1] == pile_of(parse_cards("2C 3D"))[0]


def test_weighting_predicts_the_true_hands_better():
    errors = Counter()
    for seed in range(40):
        game, rng = Game(Rules(target=None), seed), random.Random(seed)
        while not game.done:
            if rng.random() < 0.1:
                truth = observation.read(game.view(1).observation, "hand")
                for weighted in (False, True):
                    guess = hands_of(game.view(0).sample_batch(200, seed, weighted), 1).mean(axis=0)
                    errors[weighted] += ((guess - truth) ** 2).sum()
            move(game, rng, 0)
    assert errors[True] < 0.99 * errors[False]


def test_a_batch_takes_settings_and_does_not_reset_itself():
    view = View.from_text("hand: 9H; others: 3; top: 9C", Rules(target=None))
    for settings_, stays_done in (({}, True), ({"autoreset": True, "engine": "numpy"}, False)):
        batch = view.sample_batch(4, 0, **settings_)
        rewards, _ = batch.step(np.full(4, view.hand[0]))
        assert (rewards[:, 0] == 1).all()
        assert batch.done.all() == stays_done


def test_bad_sizes_and_seeds_are_refused():
    view = Game(seed=0).view()
    with pytest.raises(ValueError, match="size must be"):
        view.sample_batch(0)
    with pytest.raises(ValueError, match="seed must be"):
        view.sample(-1)
    with pytest.raises(ValueError, match="weighted must be"):
        view.sample_batch(1, weighted="no")
