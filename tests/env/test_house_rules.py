"""Other packs, wild ranks and penalty cards: how they are typed, refused, played and observed."""

import copy
import json
import pickle
from itertools import combinations

import numpy as np
import pytest
from engine_helpers import SEEDS, any_rules, legal, pack, play, position
from hypothesis import given
from hypothesis import strategies as st

from eights_env import Batch, Game, InputError, Rules, observation
from eights_env._rules import action_cards_in_words, rules_in_words
from eights_env._support import from_text, setting
from eights_env.cards import DRAW

QUEEN = {"draw_two_rank": "2", "penalty_cards": "QS:5"}


@pytest.mark.parametrize(
    "spelling",
    [
        "QS:5,3:1",
        " 3 : 1 , q♠:5 ",
        "three:1 qs:5",
        {3: "1", "QS": 5, "3H": 1},
        {"QS": 5, "3C": 1, "3D": 1, "3H": 1, "3S": 1},
    ],
)
def test_penalty_cards_have_one_form(spelling):
    rules = Rules(penalty_cards=spelling)
    assert list(rules.penalty_cards.items()) == [("3", 1), ("QS", 5)]
    assert {rules} == {Rules(penalty_cards={"3": 1, "QS": 5})}
    with pytest.raises(TypeError, match="frozen"):
        rules.penalty_cards["QS"] = 1


@pytest.mark.parametrize("spelling", ["T987", "7 8 9 10", "7,8,9,t", 78910, [7, "eight", "9", 10]])
def test_ranks_have_one_form(spelling):
    assert Rules(ranks=spelling, hand_size=2).ranks == "789T"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.toml", 'preset = "queen-of-spades"\npenalty_cards = { QS = 5, 10h = 1 }'),
        ("a.toml", 'preset = "queen-of-spades"\npenalty_cards = "QS:5, TH:1"'),
        ("a.toml", 'preset = "queen-of-spades"\npenalty_cards = "queen of spades: 5 10 of hearts:1"'),
        ("a.toml", 'preset = "queen-of-spades"\n[penalty_cards]\n"Queen of Spades" = 5\n"10 H" = 1'),
        ("a.json", '{"preset": "queen-of-spades", "penalty_cards": {"Q♠": 5.0, "10H": 1}}'),
    ],
)
def test_penalty_cards_in_files_and_positions(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    typed = Game.from_text("rules: queen-of-spades penalty_cards = QS: 5, TH:1, decks=1; hands: 3 3; top: 9C")
    assert Rules.from_file(tmp_path / name) == typed.rules
    assert typed.rules.penalty_cards == {"QS": 5, "TH": 1}


@given(any_rules(version=2))
def test_rules_survive_every_way_of_writing_them(rules):
    fields = rules.to_dict()
    typed = {name: from_text(setting(name, value).partition("=")[2]) for name, value in fields.items()}
    assert Rules(**typed) == Rules(**json.loads(json.dumps(fields))) == rules
    assert {pickle.loads(pickle.dumps(rules)), copy.deepcopy(rules), eval(repr(rules))} == {rules}


@given(
    st.sampled_from(["ranks", "penalty_cards", "wild_rank"]),
    st.text("QS8T10:, n-") | st.integers() | st.none(),
)
def test_any_typed_value_is_read_or_refused_by_its_field(name, value):
    try:
        Rules(hand_size=1, **{name: value})
    except InputError as error:
        assert "rank" in str(error) or name in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"ranks": "78"}, "ranks must be 3 or more"),
        ({"ranks": "7789"}, "each once"),
        ({"ranks": "9TJQKA"}, "wild_rank .*9 T J Q K A.* 8"),
        ({"ranks": "789TJQKA", "draw_two_rank": 2}, "draw_two_rank .*pack"),
        ({"wild_rank": None}, "wild_rank must be one of 2 3"),
        ({"suits": 1}, "from 2 to 4"),
        ({"wild_rank": "J", "skip_rank": "J"}, "both are J; skip_rank can be one of .* 8 9 T Q "),
        ({"suits": 3, "penalty_cards": "QS:5"}, "penalty_cards .* suits C D H, not QS"),
        ({"penalty_cards": "8H:1"}, "not 8H: 8 is the wild_rank"),
        ({"penalty_cards": "QS:5", "skip_rank": "Q"}, "not QS: Q is the skip_rank"),
        ({"penalty_cards": "2:3", "draw_two_rank": 2}, "another penalty than draw_two_rank"),
        ({"penalty_cards": "QS:11"}, "QS .*1 to 10"),
        ({"penalty_cards": "QS:5,qs:4"}, "QS twice"),
        ({"penalty_cards": "QS"}, "as in QS:5"),
        ({"penalty_cards": "QS 2:2"}, "as in QS:5"),
        ({"penalty_cards": "QS:1,000"}, "as in QS:5"),
        ({"penalty_cards": "QX:5"}, "'QX' is no rank or card"),
        ({"ranks": "5678", "suits": 2}, "hand_size .*1 to 2 .*undealt.* 7"),
        ({"ranks": "5678", "suits": 2, "hand_size": 1, "players": 5}, "players must be at most 4"),
        ({"ranks": "678", "hand_size": 1, "starter": "bury", "penalty_cards": "6:1,7:1"}, "none could start"),
    ],
)
def test_an_impossible_combination_is_refused_with_what_is_allowed(fields, cause):
    with pytest.raises(InputError, match=cause):
        Rules(**fields)


def test_the_two_and_the_queen_of_spades_answer_each_other():
    game = play(position("hands: 2S 2C 4C 4D / QS 2H 8C QH; top: 9S", **QUEEN), "2S")
    assert legal(game) == "2H QS draw"
    assert legal(play(game, "QS")) == "draw"  # the 2 of clubs has neither its rank nor its suit
    game.step(DRAW)
    assert game.view().hand_sizes == (3 + 7, 3)


def test_a_card_goes_before_its_rank_and_without_stacking_nothing_answers():
    game = position("hands: 2S 4C / 2H 4D; top: 9S", draw_two_rank=2, penalty_cards="2S:4", stacking=False)
    assert (play(game, "2S").view().penalty, legal(game)) == (4, "draw")
    assert "cannot be passed on" in game.view().why_illegal("2H")


def test_a_jack_is_wild_and_an_eight_is_plain_in_mau_mau():
    game = Game.from_text("hands: JH 9D / 8S JS AC; top: 9C", "mau-mau")
    assert "Your jack needs" in play(game, "JH").view().why_illegal("9D")
    assert legal(play(game, "diamonds")) == "JS draw"
    game = play(Game.from_text("hands: 9D / 8S JS AC; top: 9C", "mau-mau"), "9D")
    assert game.results[0].points == (0, 8 + 20 + 1)


def test_only_the_packs_suits_and_cards_exist():
    game = play(Game.from_text("hands: 8C 5D / 6C 7C; top: 5C", "tiny"), "8C")
    assert (legal(game), game.view().why_illegal("hearts")) == ("clubs diamonds", "This pack has no hearts")
    for text, cause in (
        ("5H / 2; top: 5C", "5H is not in the pack"),
        ("2 2; top: 8C; suit: S", "does not have"),
    ):
        with pytest.raises(InputError, match=cause):
            Game.from_text(f"hands: {text}", "tiny")


def test_paying_a_penalty_rules_out_only_ranks_that_would_all_have_answered():
    game = play(position("hands: 2S 4C / QH 5D; top: 9S", **QUEEN), "2S, draw 3C 3D")
    assert observation.read(game.view(0).observation, "rank_room")[1].tolist() == [2] + [4] * 12


@given(any_rules(version=1), SEEDS)
def test_version_2_on_request_appends_to_version_1(rules, seed):
    old, new = (Batch(rules, 2, seed, observation_version=version).observe()[0] for version in (None, 2))
    assert np.array_equal(observation.layout(2).converted(old, "a test"), new)
    assert np.array_equal(old, new[:, : observation.SIZE])
    assert observation.read_rules(new[0]) == rules
    assert observation.SLICES.items() <= observation.layout(2).slices.items()


@pytest.mark.parametrize(
    ("fields", "same"),
    [({"penalty_cards": "7:2"}, {"draw_two_rank": 7}), ({"stacking": False, "ranks": "AKQJT98765432"}, {})],
)
def test_another_spelling_of_old_rules_is_observed_as_they_are(fields, same):
    first, second = (Batch(Rules(**each), 16, seed=1) for each in (fields, same))
    for _ in range(200):
        assert np.array_equal(first.observe()[0], second.observe()[0])
        first.step(first.random_actions()), second.step(second.random_actions())


def test_copies_of_a_batch_keep_the_version_asked_for():
    batch = Batch(size=2, observation_version=2)
    for twin in (copy.copy(batch), pickle.loads(pickle.dumps(batch)), batch.take([0])):
        assert twin.observe()[0].shape[1] == observation.layout(2).size


def test_version_1_cannot_be_asked_for_under_new_rules():
    with pytest.raises(InputError, match=r"observation_version must be 2 .* penalty_cards=QS:5"):
        Batch("queen-of-spades", 1, observation_version=1)


def test_players_are_told_the_new_rules():
    told = " ".join(rules_in_words(Rules.preset("mau-mau", suits=3, penalty_cards="QH:5")))
    phrases = "play a jack", "A jack counts 20", "7 8 9 10", "clubs, diamonds and hearts", "queen of hearts"
    assert [phrase for phrase in phrases if phrase not in told] == []
    assert action_cards_in_words(Rules.preset("mau-mau")) == "Seven: draw two · Eight: skip"


def test_tiny_has_as_many_information_states_as_an_independent_count_found():
    rules, states = Rules.preset("tiny"), set()
    cards = set(pack(rules))

    def explore(game, stock):
        if len(game.legal_actions) > 1:
            states.add(game.view().history)
        for action in game.legal_actions:
            for drawn in stock if action == DRAW else [None]:
                after = game.copy()
                after._stack_step(action, [drawn]) if drawn else after.step(action)
                explore(after, stock - {drawn})

    for first in combinations(sorted(cards), 2):
        for second in combinations(sorted(cards - set(first)), 2):
            rest = cards - {*first, *second}
            for starter in (card for card in rest if card // 4 != 6):
                game = Game(rules, 0)
                game._stack_deal(1, [first, second], starter)
                explore(game, rest - {starter})
    assert len(states) == 5394
