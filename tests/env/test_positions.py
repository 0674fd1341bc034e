from pathlib import Path

import pytest
from engine_helpers import SEEDS, any_rules, hands, legal, playing, stock
from hypothesis import given, settings
from hypothesis import strategies as st

from eights_env import Game, Rules, View
from eights_env._positions.reading import PARTS
from eights_env.cards import cards_text
from eights_env.observation import HIGH, SLICES

REMEMBERED = {"held", "holder", "fresh", "bluffs", "suit_room", "rank_room", "reshuffles"}


def assert_alike(view, other):
    assert (view.to_text(), view.legal_actions) == (other.to_text(), other.legal_actions)
    for name in SLICES.keys() - REMEMBERED:
        assert view.observation[SLICES[name]].tolist() == other.observation[SLICES[name]].tolist(), name


@given(any_rules(), SEEDS)
def test_every_reachable_position_reads_back(rules, seed):
    for index, game in enumerate(playing(rules, seed, every=30)):
        again, view = Game.from_text(game.to_text(), seed=0), game.view(index % rules.players)
        assert (again.to_text(), again.rules, again.legal_actions) == (
            game.to_text(),
            rules,
            game.legal_actions,
        )
        assert_alike(View.from_text(view.to_text(), rules), view)


def test_the_committed_position_still_opens():
    text = (Path(__file__).parents[1] / "fixtures" / "formats" / "position-v1.txt").read_text()
    game = Game.from_text(text)
    assert (game.current, legal(game), game.scores) == (1, "2H draw call", (12, 0, 40))


@pytest.mark.parametrize(
    "text",
    [
        "hand: 10h, 8♠️, 4c; others: 3, 5; top: 9♣",
        "\ufeffTOP : 9c\r\n\r\n  Hands: TH 8S 4C | 3 | 5  # the others; not known\r\n",
        "hand: 10 ♥ 8♠4♣; others: 3 5; top: 9 ♣",
        "others: 5D 6D 7D / 5; hand: 4C 8S TH; top: 9C; suit: ♣; stock: rest; discards: none;",
    ],
)
def test_spellings(text):
    assert_alike(View.from_text(text), View.from_text("hands: 4C 8S TH / 3 / 5; top: 9C"))


def test_others_go_left_from_the_seat():
    view = View.from_text("seat: 2; hand: 4C; others: 3 4 5; top: 9C; turn: 0", "action")
    assert (view.seat, view.hand_sizes, view.legal_actions) == (2, (4, 5, 1, 3), ())
    assert view.rules == Rules.preset("action", players=4)


def test_the_seed_shares_out_what_is_unsaid():
    first, same, other = (Game.from_text("hands: 4C / 9; top: 9C; stock: 5", seed=n) for n in (1, 1, 2))
    assert first.to_text() == same.to_text() != other.to_text()
    assert (cards_text(hands(other)[0]), len(stock(other)), len(other.view().discards)) == ("4C", 5, 36)


def test_only_a_true_deal_is_logged_as_one():
    assert Game.from_text("hands: 7 7; top: 9C").view().history == ()
    assert [event.kind for event in Game.from_text("hands: 7 7; top: 9C; moves: 0").view().history] == [
        "deal"
    ]


TWO = "hands: 4C KD / 3; top: "


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "needs either"),
        (None, "must be text"),
        pytest.param("x" * 30_000, "at most 20,000", id="long"),
        ("hand: 4C; top: 9C", "needs either"),
        ("hands: 4C / 3", "needs a top card"),
        ("hands: 4C; top: 9C", "from 2 to 8 hands"),
        ("hands: 4C / 0; top: 9C", "seat 1 holds no cards"),
        ("hands: 4C 1X / 3; top: 9C", "hands: '1X' is not a card"),
        ("hands: 4C / 60; top: 9C", "62 cards, but the pack has 52"),
        ("hands: rest / rest; top: 9C", "only one pile"),
        (TWO + "9C; oops", "name: value"),
        (TWO + "9C; stok: 3", "did you mean 'stock'"),
        (TWO + "9C; top: 9D", "given twice"),
        (TWO + "9C; version: 3", "version '3' is unknown"),
        (TWO + "9C; version: yes", "version 'yes' is unknown"),
        (TWO + "4C", "4C appears 2 times"),
        (TWO + "9C; stock: 3; discards: 3", "12 cards, but the pack has 52"),
        (TWO + "9C; turn: 2", "turn .*0 to 1"),
        (TWO + "9C; rules: players=3", "for 3 players"),
        (TWO + "9C; rules: taget=3", "did you mean 'target'"),
        (TWO + "8C", "give the suit"),
        (TWO + "9C; suit: hearts", "suit cannot be hearts"),
        (TWO + "9C; naming: yes", "only after an eight"),
        (TWO + "2C; penalty: 2", "draw_two_rank, which is none"),
        (TWO + "2C; penalty: 3; rules: action", "2 cards at a time"),
        (TWO + "2C; penalty: 10; rules: action", "penalty of 8"),
        (TWO + "2C; penalty: 2; drawn: 1; rules: action", "drawn must be 0"),
        (TWO + "9C; direction: right", "no reverse_rank"),
        (TWO + "9C; drawn: 2", "too few to have drawn 2"),
        (TWO + "9C; drawn: 2; rules: draw-one", "above the draw_limit"),
        (TWO + "9C; fitted: yes", "drawn is 0"),
        (TWO + "9H; drawn: 1; fitted: yes", "holds none that does"),
        (TWO + "4D; drawn: 1; fitted: no", "too few that do not fit"),
        (TWO + "9C; turn: 1; drawn: 1; fitted: no", "private to seat 1"),
        (TWO + "9C; called: yes", "last_card_penalty is 0"),
        (TWO + "9C; turn: 1; called: yes; rules: last_card_penalty=1", "two cards in hand"),
        (TWO + "9C; passes: 1", "nothing to draw"),
        (TWO + "9C; passes: 2", "would be blocked"),
        (TWO + "9C; stock: 0; rules: empty_stock=end", "hand would be over"),
        (TWO + "9C; moves: 1000", "below max_moves"),
        (TWO + "9C; scores: 100 0", "match would be over"),
        (TWO + "9C; scores: 5", "must have 2 numbers"),
        (TWO + "9C; scores: 5 0; hand_number: 0", "first hand"),
        (TWO + "9C; scores: 5 0; rules: target=none", "single hand"),
        (TWO + "9C; hand_number: 1000", "below max_hands"),
        (TWO + "9C; winners: 0; moves: 1001", "above max_moves"),
        (TWO + "9C; winners: 0; hand_number: 1000", "below max_hands"),
        (TWO + "2C; winners: 0; penalty: 2; rules: action", "no penalty to draw"),
        ("hands: none / none; top: 9C; winners: 0", "only one seat can have gone out"),
        (TWO + "9C; moves: 0", "every seat holds 7 cards"),
        ("hands: 7 7; top: 8C; moves: 0", "cannot be an eight"),
        ("hands: 7 7; top: 9C; moves: 0; dealer: 0; turn: 0", "turn follows from the dealer"),
    ],
)
def test_an_impossible_position_is_refused_with_the_reason(text, reason):
    with pytest.raises(ValueError, match=reason):
        Game.from_text(text, seed=0)


def test_a_finished_single_hand_may_have_scores():
    game = Game.from_text("hands: none / 4D; top: 9C; scores: 4 0; winners: 0; rules: target=none")
    assert (game.done, game.hand_number, game.scores) == (True, 0, (4, 0))


def test_a_view_does_not_invent_cards_that_it_would_have_seen():
    with pytest.raises(ValueError, match="its own hand"):
        View.from_text("hands: 3 3; top: 9C")
    with pytest.raises(ValueError, match="the discards"):
        View.from_text(TWO + "9C; stock: 10")


def test_rules_given_twice_must_agree():
    with pytest.raises(ValueError, match="differ in draw_limit"):
        Game.from_text(TWO + "9C; rules: draw-one", Rules())


VALUES = st.sampled_from(
    [
        "0",
        "1",
        "2",
        "7",
        "104",
        "yes",
        "no",
        "none",
        "rest",
        "8H",
        "2S 2D",
        "hearts",
        "right",
        "1 0",
        "action",
        "",
    ]
) | st.text(max_size=8)


@settings(max_examples=500)
@given(
    st.sampled_from(["9C", "8C", "2C"]),
    st.dictionaries(st.sampled_from(list(PARTS)), VALUES, max_size=3),
    st.sampled_from([Game, View]),
)
def test_any_parts_give_a_playable_position_or_one_line_of_reason(top, parts, kind):
    text = "\n".join(
        f"{name}: {value}" for name, value in ({"hands": "4C KD / 3", "top": top} | parts).items()
    )
    try:
        made, reason = kind.from_text(text), ""
    except ValueError as error:
        made, reason = None, str(error)
    assert len(reason.splitlines()) == (made is None)
    if isinstance(made, Game):
        for _ in range(5):
            assert (made.view().observation <= HIGH).all()
            assert made.view().observation.min() >= 0
            if not made.done:
                made.step(made.legal_actions[-1])
