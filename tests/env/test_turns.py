"""Each rule of a turn, as a position in card text. Seat 0 is to move unless the text says otherwise."""

import pytest
from engine_helpers import legal, play, position

from eights_env import IllegalAction
from eights_env.cards import SUIT_NAMES, cards_text

ACTION = {"draw_two_rank": "2", "skip_rank": "J", "reverse_rank": "A"}
NEVER, FREE = {"voluntary_draw": "never"}, {"voluntary_draw": "free"}
CALLING, NO_FINAL_EIGHT = {"last_card_penalty": 2}, {"finish_on_eight": False}
ONE, PASSING = {"draw_limit": 1}, {"empty_stock": "pass"}
PENALISED = "top: 2C; penalty: 2"

LEGAL = {
    "suit, rank or eight": ("4C 9H 8S KD", "top: 9C", {}, "", "4C 8S 9H draw"),
    "stuck": ("KD 4H", "top: 9C", {}, "", "draw"),
    "the named suit replaces the eight's": ("4C 4H", "top: 8C; suit: hearts", NEVER, "", "4H"),
    "an eight on an eight": ("4C 8D", "top: 8C; suit: hearts", NEVER, "", "8D"),
    "an eight asks for a suit": ("8S 4C", "top: 9C", {}, "8S", "clubs diamonds hearts spades"),
    "two copies are one action": ("4C 4C", "top: 9C", NEVER | {"decks": 2}, "", "4C"),
    "draw until a card fits": ("KD", "top: 9C", {}, "draw 3H, draw 4H, draw 5H", "draw"),
    "never: must play": ("4C KD", "top: 9C", NEVER, "", "4C"),
    "never: must play the drawn card": ("KD", "top: 9C", NEVER | ONE, "draw 4C", "4C"),
    "limited: may go on drawing": ("4C KD", "top: 9C", {}, "draw 3H", "4C draw"),
    "limited: stops at a fit": ("4C KD", "top: 9C", {}, "draw 3H, draw 5C", "4C 5C"),
    "limited: an eight is a fit": ("KD", "top: 9C", {}, "draw 8H", "8H"),
    "limited: may pass after a miss": ("4C KD", "top: 9C", ONE, "draw 3H", "4C pass"),
    "limited: may not pass after a fit": ("4C KD", "top: 9C", ONE, "draw 5C", "4C 5C"),
    "limited: no pass on an empty stock": ("4C KD", "top: 9C; stock: none", PASSING, "", "4C"),
    "limited: nor if it empties early": ("4C KD", "top: 9C; stock: 3H", PASSING, "draw 3H", "4C"),
    "free: draws on after a fit": ("KD", "top: 9C", FREE, "draw 5C", "5C draw"),
    "free: passes at the limit": ("KD", "top: 9C", FREE | ONE, "draw 5C", "5C pass"),
    "free: passes on an empty stock": ("4C", "top: 9C; stock: none", FREE | PASSING, "", "4C pass"),
    "below the limit": ("KD", "top: 9C", {"draw_limit": 2}, "draw 3H", "draw"),
    "at the limit": ("KD", "top: 9C", {"draw_limit": 2}, "draw 3H, draw 4H", "pass"),
    "discards can be drawn": ("KD", "top: 9C; stock: none", {}, "", "draw"),
    "but not under pass": ("KD", "top: 9C; stock: none", PASSING, "", "pass"),
    "a final eight": ("8S", "top: 9S", NEVER, "", "8S"),
    "no final eight, even of the suit": ("8S", "top: 9S", NO_FINAL_EIGHT, "", "draw"),
    "no final eight, even on an eight": ("8S", "top: 8C; suit: spades", NO_FINAL_EIGHT, "", "draw"),
    "it fits once it has company": ("8S", "top: 9C", NO_FINAL_EIGHT | NEVER, "draw 3H", "8S"),
    "only a two answers a two": ("2H 8S 4C", PENALISED, ACTION, "", "2H draw"),
    "never: must answer": ("2H 8S 4C", PENALISED, ACTION | NEVER, "", "2H"),
    "never: pays without an answer": ("8S 4C", PENALISED, ACTION | NEVER, "", "draw"),
    "pays on an empty stock": ("4C", f"{PENALISED}; stock: none", ACTION | PASSING, "", "draw"),
    "a paid two is a plain card": ("2H 8S 4C", "top: 2C", ACTION | NEVER, "", "2H 4C 8S"),
    "call with two cards": ("4C KD", "top: 9C", CALLING, "", "4C draw call"),
    "call once a turn": ("4C KD", "top: 9C", CALLING, "call", "4C draw"),
    "no call with three": ("4C KD QD", "top: 9C", CALLING, "", "4C draw"),
    "no call with one": ("4C", "top: 9C", CALLING, "", "4C draw"),
    "no call when stuck": ("4H KD", "top: 9C", CALLING, "", "draw"),
    "call after drawing": ("KD", "top: 9C", CALLING, "draw 4C", "4C call"),
    "call when answering": ("2H KD", PENALISED, ACTION | CALLING, "", "2H draw call"),
    "no call without an answer": ("4C KD", PENALISED, ACTION | CALLING, "", "draw"),
}


@pytest.mark.parametrize(("hand", "table", "rules", "moves", "expected"), LEGAL.values(), ids=LEGAL)
def test_legal_actions(hand, table, rules, moves, expected):
    game = position(f"hands: {hand} / 6D 7D; {table}", **rules)
    assert legal(play(game, moves) if moves else game) == expected
    assert game.current == 0


def held(game, seat):
    return cards_text(game.view(seat).hand)


@pytest.mark.parametrize("eight", ["8C", "8D", "8H", "8S"])
@pytest.mark.parametrize("suit", SUIT_NAMES)
def test_the_named_suit_is_in_force_until_a_card_covers_it(eight, suit):
    game = position(f"hands: {eight} 5C 5D 5H 5S / 4C 4D 4H 4S; top: 9C", **NEVER)
    letter = suit[0].upper()
    assert legal(play(game, f"{eight}, {suit}")) == f"4{letter}"
    assert legal(play(game, f"4{letter}")) == f"5{letter}"


@pytest.mark.parametrize(
    ("players", "direction", "card", "mover", "new_direction"),
    [
        (4, "left", "4C", 1, 1),
        (4, "right", "4C", 3, -1),
        (4, "left", "JC", 2, 1),
        (5, "right", "JC", 3, -1),
        (2, "left", "JC", 0, 1),
        (4, "left", "AC", 3, -1),
        (4, "right", "AC", 1, 1),
        (2, "left", "AC", 0, -1),
        (2, "right", "AC", 0, 1),
        (8, "right", "2C", 7, -1),
    ],
)
def test_who_moves_next(players, direction, card, mover, new_direction):
    game = position(
        f"hand: {card} KD; others: {'3 ' * (players - 1)}; top: 9C; direction: {direction}", **ACTION
    )
    game.step(card)
    assert (game.current, game.view().direction) == (mover, new_direction)


@pytest.mark.parametrize("card", ["2C", "JC", "AC"])
def test_action_cards_are_plain_unless_enabled(card):
    view = play(position(f"hands: {card} KD / 3 / 3; top: 9C"), card).view()
    assert (view.current, view.direction, view.penalty) == (1, 1, 0)


def test_a_two_player_reverse_gives_a_fresh_turn():
    game = position("hands: KD QD / 3; top: 9C", **ACTION | ONE)
    assert legal(play(game, "draw AC, AC")) == "draw"


def test_twos_stack_and_are_paid_in_one_action_that_ends_the_turn():
    game = play(position("hands: 2C KD / 2H QD / JD; top: 9C", **ACTION | ONE), "2C, 2H")
    assert game.view().penalty == 4
    play(game, "draw 3H 4H 5H 6H")
    assert (held(game, 2), game.current, game.view().penalty) == ("3H 4H 5H 6H JD", 0, 0)


def test_what_cannot_be_drawn_is_forgiven():
    game = play(position(f"hands: KD / QD; {PENALISED}; stock: 3H", **ACTION | PASSING), "draw 3H")
    assert (held(game, 0), game.current, game.view().penalty) == ("3H KD", 1, 0)


def test_the_reshuffle_waits_until_a_card_is_needed_and_spares_the_top_card():
    game = play(position("hands: KD / rest; top: 9C; stock: 3H; discards: 4H 5H"), "draw 3H")
    assert (game.view().stock_size, cards_text(game.view().discards)) == (0, "4H 5H")
    view = play(game, "draw 5H").view()
    assert (view.stock_size, view.discards, view.history[-1].reshuffled) == (1, (), True)
    assert legal(play(game, "draw 4H")) == "pass"


def test_a_penalty_runs_on_through_a_reshuffle():
    game = position(f"hands: KD / rest; {PENALISED}; stock: 3H; discards: 4H 5H", **ACTION)
    assert held(play(game, "draw 3H 5H"), 0) == "3H 5H KD"


def test_calling_avoids_the_penalty():
    assert held(play(position("hands: 4C KD / 3; top: 9C", **CALLING), "call, 4C"), 0) == "KD"


def test_silence_draws_the_penalty_before_the_card_takes_effect():
    game = play(position("hands: 8C KD / QD; top: 9C", **CALLING), "8C 3H 4H")
    assert (held(game, 0), legal(game)) == ("3H 4H KD", "clubs diamonds hearts spades")


def test_the_penalty_for_silence_can_draw_the_card_just_covered():
    game = position("hands: 4C KD / rest; top: 9C", **CALLING)
    assert held(play(game, "4C 9C"), 0) == "9C KD"


def test_a_call_lasts_for_one_turn():
    game = position("hands: 4C KD / 5C 6C 7C; top: 9C; stock: none", **CALLING | FREE | PASSING)
    assert legal(play(game, "call, pass, 5C")) == "4C pass call"


@pytest.mark.parametrize(
    ("players", "starter", "top", "expected"),
    [
        (4, "inert", "2C", (1, 1, 0)),
        (4, "inert", "JC", (1, 1, 0)),
        (4, "inert", "AC", (1, 1, 0)),
        (4, "acts", "9C", (1, 1, 0)),
        (4, "acts", "2C", (1, 1, 2)),
        (4, "acts", "JC", (2, 1, 0)),
        (4, "acts", "AC", (3, -1, 0)),
        (2, "acts", "AC", (0, -1, 0)),
    ],
)
def test_what_the_starter_does(players, starter, top, expected):
    text = f"hands: {'5 ' * players}; top: {top}; dealer: 0; moves: 0"
    view = position(text, **ACTION, starter=starter, hand_size=5).view()
    assert (view.current, view.direction, view.penalty) == expected


@pytest.mark.parametrize(
    ("action", "tried"),
    [
        ("KD", "KD is not legal"),
        ("5C", "5C is not legal"),
        (53, "pass is not legal"),
        *((junk, "is not an action") for junk in (59, -1, 2**70, "ZZ", "", None, 8.0, True, [8])),
    ],
)
def test_an_illegal_action_says_what_was_legal_and_changes_nothing(action, tried):
    game = position("hands: 4C KD / 3; top: 9C")
    before = game._state.tobytes()
    with pytest.raises(IllegalAction, match=f"{tried}; seat 0 may choose from: 4C draw$"):
        game.step(action)
    assert (game._state.tobytes(), game.view().history) == (before, ())
