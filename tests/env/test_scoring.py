"""Endings, scores and rewards, against examples worked by hand."""

import pytest
from engine_helpers import legal, play, position

from eights_env import Batch, HandResult, IllegalAction
from eights_env.cards import parse_action

# Seat 0 goes out with 4C. Seat 1 holds 50 + 10 + 1, and seat 2 holds 9 + 10.
GOING_OUT = "hands: 4C / 8S KD AH / 9S TD; top: 9C"
# Nothing fits or can be drawn. Seats 0 and 1 hold 5 points each, and seat 2 holds 10 + 3.
STUCK = "hands: 5H / 2D 3D / KS 3S; top: 9C; stock: none"


@pytest.mark.parametrize(
    ("card", "points"), list(zip("23456789TJQKA", [2, 3, 4, 5, 6, 7, 50, 9, 10, 10, 10, 10, 1], strict=True))
)
def test_each_rank_has_its_points(card, points):
    assert play(position(f"hands: 4C / {card}S; top: 9C"), "4C").scores == (points, 0)


def test_both_copies_count_and_eights_are_an_option():
    game = position("hands: 4C / 8S 8S 7D 7D; top: 9C", decks=2, eight_points=20)
    assert play(game, "4C").scores == (54, 0)


@pytest.mark.parametrize(
    ("scoring", "gains", "rewards"),
    [
        ("collect", (80, 0, 0), (0.8, -0.4, -0.4)),
        ("wins", (1, 0, 0), (1, -0.5, -0.5)),
        ("penalty", (0, 61, 19), (0.4, -0.515, 0.115)),
    ],
)
def test_going_out(scoring, gains, rewards):
    game = position(GOING_OUT, scoring=scoring)
    batch = Batch.from_games([game], reward="points")
    game.step("4C")
    assert game.results == (HandResult("out", (0,), (0, 61, 19), gains, 2),)
    assert (game.scores, game.done, game.winners, game.hand_number) == (gains, False, (), 1)
    assert game.rewards("points") == pytest.approx(rewards)
    assert batch.step([parse_action("4C")])[0][0] == pytest.approx(rewards)
    assert game.rewards("win") == (0, 0, 0)
    game.step(game.legal_actions[0])
    assert game.rewards("points") == (0, 0, 0)


@pytest.mark.parametrize("card", ["8S", "2C"])
def test_the_last_card_has_no_effect(card):
    game = play(position(f"hands: {card} / KD; top: 9C", draw_two_rank="2", target=None), card)
    assert (game.winners, game.results[0].points, legal(game), game.view().penalty) == ((0,), (0, 10), "", 0)


@pytest.mark.parametrize(
    ("scoring", "gains"), [("collect", (6, 6, 0)), ("wins", (1, 1, 0)), ("penalty", (5, 5, 13))]
)
def test_a_round_of_passes_blocks_the_hand_and_the_fewest_points_win(scoring, gains):
    game = play(position(STUCK, empty_stock="pass", scoring=scoring), "pass, pass")
    assert game.results == ()
    assert play(game, "pass").results == (HandResult("blocked", (0, 1), (5, 5, 13), gains, 4),)


def test_a_turn_with_a_draw_is_not_idle():
    game = play(position("hands: 5H / KS; top: 9C; stock: 3D", empty_stock="pass"), "draw 3D, pass, pass")
    assert game.results == ()
    assert play(game, "pass").results[0].ending == "blocked"


def test_a_play_breaks_a_run_of_passes():
    game = position("hands: 5H / 4C KS; top: 9C; stock: none", empty_stock="pass")
    assert play(game, "pass, 4C, pass").results == ()


def test_drawing_the_last_card_can_end_the_hand():
    game = play(position("hands: 5H / KS; top: 9C; stock: 3C", empty_stock="end"), "draw 3C")
    assert game.results == (HandResult("blocked", (0,), (8, 10), (10, 0), 2),)


@pytest.mark.parametrize("card", ["8S", "2C"])
def test_a_stalled_hand_lets_a_suit_or_penalty_lapse(card):
    game = play(position(f"hands: {card} 3D / KD; top: 9C; moves: 9", max_moves=10, draw_two_rank="2"), card)
    assert game.results == (HandResult("stalled", (0,), (3, 10), (10, 0), 10),)
    view = game.view()
    assert (view.penalty, view.suit, view.legal_actions[-1]) == (0, view.top % 4, parse_action("draw"))


def test_the_last_move_allowed_can_still_go_out_or_block():
    assert play(position(f"{GOING_OUT}; moves: 9", max_moves=10), "4C").results[0].ending == "out"
    game = position(f"{STUCK}; passes: 2; moves: 9", max_moves=10, empty_stock="pass")
    assert play(game, "pass").results[0].ending == "blocked"


@pytest.mark.parametrize(
    ("scores", "rules", "winners", "rewards"),
    [
        ("19 0 0", {}, (), (0, 0, 0)),
        ("20 99 0", {}, (0,), (1, -0.5, -0.5)),
        ("0 0 0", {"target": None}, (0,), (1, -0.5, -0.5)),
        ("0 0 0", {"target": None, "scoring": "penalty"}, (0,), (1, -0.5, -0.5)),
        ("2 2 1", {"target": 3, "scoring": "wins"}, (0,), (1, -0.5, -0.5)),
        ("50 39 10", {"scoring": "penalty"}, (2,), (-0.5, -0.5, 1)),
        ("29 39 10", {"scoring": "penalty"}, (0, 2), (0.5, -1, 0.5)),
        ("0 90 0", {"max_hands": 2}, (1,), (-0.5, 1, -0.5)),
        ("0 80 80", {"max_hands": 2}, (0, 1, 2), (0, 0, 0)),
    ],
)
def test_the_end_of_the_match(scores, rules, winners, rewards):
    game = play(position(f"{GOING_OUT}; scores: {scores}", **rules), "4C")
    assert (game.done, game.winners, game.rewards()) == (bool(winners), winners, rewards)


def test_the_next_hand_starts_afresh_from_the_next_dealer():
    game = position(f"{GOING_OUT}; dealer: 2; direction: right", reverse_rank="A")
    view = play(game, "4C").view()
    assert (view.dealer, view.current, view.direction) == (0, 1, 1)
    assert (view.hand_sizes, view.stock_size, view.discards) == ((5, 5, 5), 36, ())
    assert [event.kind for event in view.history] == ["deal"]


def test_who_forfeits_is_the_only_loser():
    game = position(f"{GOING_OUT}; turn: 1; scores: 0 90 0")
    game.forfeit()
    assert (game.winners, game.scores, game.results[0].ending) == ((0, 2), (0, 90, 0), "forfeit")
    assert game.rewards("win") == game.rewards("points") == (0.5, -1, 0.5)
    for attempt in (game.forfeit, lambda: game.step("draw")):
        with pytest.raises(IllegalAction, match="the match is over"):
            attempt()
