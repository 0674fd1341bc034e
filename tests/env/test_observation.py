import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from engine_helpers import SEEDS, any_rules, hands, play, playing, position
from hypothesis import given, settings

from eights_env import Game, Rules, observation
from eights_env._rules import oldest_spelling
from eights_env.cards import RANKS, cards_text, parse_card
from eights_env.observation import HIGH, SIZE, SLICES, layout, layout_for, read, read_rules


def cards(view, name):
    return np.repeat(np.arange(52), read(view.observation, name)).tolist()


def part(game, seat, name):
    return read(game.view(seat).observation, name).tolist()


def test_each_part_of_a_written_position():
    game = position(
        "hands: 3 / 4C 4C KD / 5 / 2; top: 8S; suit: hearts; discards: 9C 9C 2D; turn: 2; dealer: 0;"
        "direction: right; drawn: 2; moves: 30; scores: 1 20 300 99999; hand_number: 7",
        decks=2,
        reverse_rank="A",
        target=100_000,
    )
    view = game.view(1)
    assert [cards_text(cards(view, name)) for name in ("hand", "discards")] == ["4C 4C KD", "2D 9C 9C"]
    expected = {
        "top_rank": [0] * 6 + [1] + [0] * 6,
        "top_suit": [0, 0, 0, 1],
        "suit": [0, 0, 1, 0],
        "hand_sizes": [3, 5, 2, 3, 0, 0, 0, 0],
        "scores": [20, 300, 99_999, 1, 0, 0, 0, 0],
        **{"stock_size": 87, "current": 1, "dealer": 3, "reversed": 1, "drawn": 2},
        **{"moves_left": 970, "hands_left": 992, "players": 4, "reverse_rank": 13, "target": 100_000},
    }
    assert {name: part(game, 1, name) for name in expected} == expected
    assert view.observation[SLICES["moves_left"]].tolist() == [0, 0, 1, 7, 1, 2]


@pytest.mark.parametrize(
    ("name", "table", "rules", "move", "mover_sees", "other_sees"),
    [
        ("naming", "", {}, "8C", 1, 1),
        ("penalty", "", {"draw_two_rank": "4"}, "4C", 2, 2),
        ("drawn", "", {}, "draw 3H", 1, 1),
        ("fitted", "", {}, "draw 3C", 1, 0),
        ("called", "", {"last_card_penalty": 1}, "call", 1, 1),
        ("passes", "stock: none", {"empty_stock": "pass", "voluntary_draw": "free"}, "pass", 1, 1),
        ("reshuffles", "stock: none", {}, "draw 3H", 1, 1),
        ("done", "", {"target": None, "max_moves": 2}, "4C", 1, 1),
    ],
)
def test_a_move_shows_in_its_part(name, table, rules, move, mover_sees, other_sees):
    game = position(f"hands: 4C 8C / KD; top: 9C; {table}", **rules)
    assert part(game, 0, name) == 0
    play(game, move)
    assert (part(game, 0, name), part(game, 1, name)) == (mover_sees, other_sees)


def test_draws_leave_room_only_in_the_newest_cards_until_a_bluff_is_found_out():
    game = play(position("hands: 4C KD QD / 6C 7C 3D; top: 9C"), "draw 3H, draw 5C")
    assert part(game, 1, "suit_room")[1] == [1, 5, 5, 5]
    assert part(game, 1, "rank_room")[1] == [5, 5, 5, 5, 5, 5, 1, 1, 5, 5, 5, 5, 5]
    assert part(play(game, "5C, 6C"), 1, "suit_room")[1] == [0, 4, 4, 4]
    play(game, "4C")
    assert (part(game, 1, "suit_room")[1], part(game, 1, "bluffs")[:2]) == ([3, 3, 3, 3], [0, 1])


def test_a_reshuffle_shows_which_cards_are_held():
    game = position("hands: rest / KD QD / JH; top: 9C; discards: 3H 4H 5H", draw_limit=1)
    view = play(game, "draw 3H").view(0)
    assert cards_text(cards(view, "held")) == "JH QD KD"
    assert not read(view.observation, "holder").any()
    view = play(game, "pass, draw 4H, pass").view(0)
    assert read(view.observation, "fresh")[:3].tolist() == [1, 1, 0]


def test_the_only_seat_to_have_drawn_holds_what_is_missing_from_the_pool():
    game = position("hands: KD / QD / rest; top: 9C; discards: 3H 4H", draw_limit=1)
    holder = part(play(game, "draw 3H, pass, draw 4H"), 0, "holder")
    assert {card: place for card, place in enumerate(holder) if place} == {parse_card("4H"): 1}


@given(any_rules(), SEEDS)
def test_what_a_card_counter_is_told_is_true(rules, seed):
    for seen, game in enumerate(playing(rules, seed)):
        moves = game._moves
        if not moves:
            fresh = [Counter(hand) for hand in game.hands]
        elif moves[-1].reshuffled:
            fresh = [Counter() for _ in fresh]
        else:
            # A lower bound on the cards held from the pool: with two copies, the new one is played first.
            fresh[moves[-1].seat] = (
                fresh[moves[-1].seat] - Counter([moves[-1].action]) + Counter(moves[-1].cards)
            )
        if seen % 4 and not game.done:
            continue
        seat, held = seen // 4 % rules.players, game.hands
        view, places = game.view(seat), [(seat + place) % rules.players for place in range(rules.players)]
        assert ((view.observation >= 0) & (view.observation <= layout_for(rules).high)).all()
        others, known = (
            Counter(card for other in places[1:] for card in held[other]),
            Counter(cards(view, "held")),
        )
        assert known <= others
        assert view.stock_size or known == others
        for card, place in enumerate(read(view.observation, "holder")):
            if place:
                assert held[places[place]].count(card) == others[card] >= known[card] > 0
            else:
                assert rules.players > 2 or not known[card]
        for other, most in zip(places, read(view.observation, "fresh"), strict=False):
            assert fresh[other].total() <= most <= len(held[other])


@given(any_rules(voluntary_draw="never"), SEEDS)
def test_rooms_are_upper_bounds_when_players_must_play(rules, seed):
    for game in playing(rules, seed, every=4):
        seen = game.view(0).observation
        assert not read(seen, "bluffs").any()
        for hand, suits, ranks in zip(
            hands(game), read(seen, "suit_room"), read(seen, "rank_room"), strict=False
        ):
            by_suit = np.bincount(
                [card % 4 for card in hand if RANKS[card // 4] != rules.wild_rank], minlength=4
            )
            by_rank = np.bincount([card // 4 for card in hand], minlength=13)
            assert ((by_suit <= suits) & (suits <= len(hand))).all()
            assert ((by_rank.clip(None, 7) <= ranks) & (ranks <= len(hand))).all()


@settings(max_examples=200)
@given(any_rules())
def test_the_rules_can_be_read_back(rules):
    assert read_rules(Game(rules, 0).view().observation) == oldest_spelling(rules)


def test_the_largest_numbers_fit():
    limits = {"target": 100_000, "max_moves": 100_000, "max_hands": 100_000, "eight_points": 100}
    rules = Rules(decks=2, hand_size=48, draw_limit=104, last_card_penalty=10, **limits)
    seen = Game.from_text("hands: KD / rest; top: 9C; scores: 99999 0", rules).view().observation
    assert read_rules(seen) == rules
    assert ((seen >= 0) & (seen <= HIGH)).all()
    assert read(seen, "suit_room")[1].tolist() == [102] * 4


def test_read_keeps_leading_axes_and_refuses_what_is_not_an_observation():
    assert read(np.zeros((3, 2, SIZE), np.int8), "scores").shape == (3, 2, 8)
    with pytest.raises(ValueError, match="did you mean 'hand'"):
        read(np.zeros(SIZE, np.int8), "hnad")
    with pytest.raises(ValueError, match="must have shape"):
        read(np.zeros(SIZE + 1, np.int8), "hand")


def test_the_manual_gives_the_layout():
    page = (Path(__file__).parents[2] / "docs" / "observation.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \| (\d+):(\d+) \| (\(.*?\)) \| (\d+) \|", page, re.MULTILINE)
    high = observation.NEWEST.high
    assert rows == [
        (name, str(at.start), str(at.stop), str(read(high, name).shape), str(high[at.start]))
        for name, at in observation.NEWEST.slices.items()
    ]
    assert f"{SIZE} `int8`" in page
    assert f"`OBSERVATION_VERSION` is {observation.OBSERVATION_VERSION}" in page


@pytest.mark.parametrize("version", [0, 99, "1", None, []])
def test_an_unknown_version_is_refused(version):
    with pytest.raises(ValueError, match=r"observation version .* is unknown"):
        layout(version)
