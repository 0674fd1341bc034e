import numpy as np
import pytest
from scipy.stats import binomtest

from eights_agents import Search, load
from eights_agents._analysis import advice
from eights_env import Game, Rules, View
from eights_env._agent import Player
from eights_env.cards import DRAW, cards_text, parse_card, parse_cards

VIEW = "hand: 9H 8S 4C; others: 3; top: 9C"


def move_probabilities(agent, view):
    return advice.move_probabilities(Player(agent), view)


def winning_chance(agents, *arguments, **settings):
    return advice.winning_chance(list(map(Player, agents)), *arguments, **settings)


def all_but(cards):
    return cards_text(set(range(52)) - set(parse_cards(cards)))


class Lowest:
    def act(self, view):
        return view.legal_actions[0]


class Stated(Lowest):
    def act_batch(self, observations, masks):
        return masks.argmax(axis=1)

    def probabilities(self, observations, masks):
        chances = np.zeros(masks.shape, np.float32)
        chances[:, parse_card("9H")], chances[:, DRAW] = 0.75, 0.25
        return chances


class Overriding(Stated):
    def act(self, view):
        return "8s"


def test_stated_probabilities_come_likeliest_first():
    shares = move_probabilities(Stated(), View.from_text(VIEW))
    assert list(shares.items()) == [
        (parse_card("9H"), 0.75),
        (DRAW, 0.25),
        (parse_card("4C"), 0),
        (parse_card("8S"), 0),
    ]


def test_other_agents_are_asked_repeatedly():
    view = View.from_text(VIEW)
    assert move_probabilities(Lowest(), view)[parse_card("4C")] == 1
    assert move_probabilities(Overriding(), view)[parse_card("8S")] == 1
    shares = move_probabilities(load("uniform", seed=1), view)
    assert list(shares.values()) == pytest.approx([0.25] * 4, abs=0.1)


def test_a_bot_that_declares_nothing_is_reset_for_each_try_and_deal_and_has_its_whole_history():
    matches = []

    class Remembering:
        def reset(self, seed):
            matches.append(lengths := [])
            self.lengths = lengths

        def act(self, view):
            assert view.history[0].kind == "deal"
            self.lengths.append(len(view.history))
            return view.legal_actions[0]

    game = Game(seed=1)
    while len(game.history) < 6 or len(game.legal_actions) < 2:
        game.step(game.legal_actions[0])
    move_probabilities(Remembering(), game.view())
    assert matches == [[len(game.history)]] * advice.SINGLE_TRIALS
    matches.clear()
    winning_chance([Remembering(), type("Other", (Remembering,), {})()], game.view(), 5, seed=1)
    assert len(matches) == 10
    assert all(len(game.history) <= lengths[0] and lengths == sorted(set(lengths)) for lengths in matches)


def test_nothing_is_advised_off_turn():
    game = Game(seed=1)
    assert move_probabilities(Lowest(), game.view(1 - game.current)) == {}


def test_an_illegal_choice_is_reported():
    with pytest.raises(ValueError, match="chose 8S when"):
        move_probabilities(Overriding(), View.from_text("hand: 9H 4C; others: 3; top: 9C"))


@pytest.mark.parametrize("agent", [Lowest(), Stated()], ids=["one at a time", "batched"])
def test_the_chance_matches_a_count_by_hand(agent):
    # Seat 1 plays 2C. One time in four, seat 0 holds 2D and goes out. Otherwise the hand reaches its limit
    # of moves with a court card in seat 0's hand, and seat 1 holds the fewer points.
    text = f"seat: 1; hand: 2C 3C; others: 1; top: 9C; discards: {all_but('2C 3C 9C 2D KD QD JD')}"
    view = View.from_text(text, Rules(draw_limit=1, max_moves=4))
    chance, low, high, deals = winning_chance([agent, agent], view, 600, seed=1)
    assert deals == 600
    assert chance == pytest.approx(0.75, abs=0.06)
    assert (low, high) == pytest.approx(binomtest(round(chance * 600), 600).proportion_ci(method="wilson"))


def test_the_estimate_repeats_and_depends_on_the_opponent():
    view, easy = Game(seed=3).view(), load("easy")
    assert winning_chance([easy, easy], view, 300, seed=1) == winning_chance([easy, easy], view, 300, seed=1)
    weaker = [easy if seat == view.seat else load("uniform") for seat in range(2)]
    assert (
        winning_chance(weaker, view, 300, seed=1).low > winning_chance([easy, easy], view, 300, seed=1).high
    )


def test_a_shared_hand_counts_as_its_share():
    view = View.from_text(
        f"hand: 2C 5D; others: 1; top: 9C; discards: {all_but('2C 5D 9C 5H')}", Rules(max_moves=2)
    )
    assert winning_chance([Lowest(), Lowest()], view, 10, seed=1).chance == 0.5


@pytest.mark.parametrize(
    ("other", "fewest"), [(Stated(), 250), (Lowest(), 2), (Search(4), 2)], ids=["batched", "single", "search"]
)
def test_time_cuts_the_deals_short_but_batched_agents_keep_enough(other, fewest):
    assert (
        winning_chance([Stated(), other], View.from_text(VIEW), 10**6, seed=1, seconds=0).determinizations
        == fewest
    )
