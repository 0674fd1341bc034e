"""A view's text can carry what the seat has counted."""

from pathlib import Path

import numpy as np
import pytest

from eights_env import Game, Rules, View
from eights_env.cards import DRAW, parse_cards
from eights_env.observation import read

FIXTURE = Path(__file__).parents[1] / "fixtures/formats/position-v2.txt"
PLAIN = "hands: 4C KD / 3; top: 9C"


@pytest.mark.parametrize(
    "rules",
    [
        Rules(),
        Rules.preset("action", players=5),
        Rules(players=8, decks=2, hand_size=10),
        Rules.preset("mau-mau", players=3),
    ],
)
def test_the_observation_survives_the_text(rules):
    game, rng, written = Game(rules, seed=2), np.random.default_rng(2), set()
    for move in range(400):
        if game.done:
            break
        if move % 10 == 0:
            view = game.view(int(rng.integers(rules.players)))
            text = view.to_text(memory=True)
            assert np.array_equal(View.from_text(text).observation, view.observation), text
            written |= {line.partition(":")[0] for line in text.splitlines()}
        legal = game.legal_actions
        game.step(DRAW if DRAW in legal and rng.random() < 0.35 else legal[0])
    assert written >= {"room", "bluffs", "reshuffles", "held", "fresh"}


def test_the_stored_position_opens_and_guides_the_samples():
    view = View.from_text(FIXTURE.read_text())
    assert view.to_text(memory=True) == FIXTURE.read_text().strip()
    assert read(view.observation, "suit_room")[1].tolist() == [0, 2, 2, 2]
    hands = [view.sample(seed).hands[1] for seed in range(8)]
    assert all(parse_cards("6S")[0] in hand for hand in hands)
    assert len(set(hands)) > 1


def test_text_without_memory_stays_in_the_first_version():
    assert View.from_text(FIXTURE.read_text()).to_text().startswith("version: 1\n")
    assert View.from_text(PLAIN).to_text(memory=True) == View.from_text(PLAIN).to_text()


def test_a_game_takes_no_notice_of_memory():
    view = View.from_text(FIXTURE.read_text())
    one, other = (Game.from_text(view.to_text(memory), seed=1) for memory in (True, False))
    assert one.to_text() == other.to_text()
    assert np.array_equal(one.view().observation, other.view().observation)


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ("room: H=0", "2 entries"),
        ("room: none / H=4", "holds 3 cards"),
        ("room: none / X=0", "suit or rank"),
        ("room: none / H=0 H=1", "once"),
        ("bluffs: 0 8", "bluffs"),
        ("held: none / 6S", "reshuffles: 1"),
        ("reshuffles: 1; fresh: 3 0", "holds 2 cards"),
        ("reshuffles: 1; held: none / 2", "takes cards"),
        ("reshuffles: 1; held: 6S / none", "must be none"),
        ("reshuffles: 1; held: none / KD", "KD"),
        ("reshuffles: 1; held: none / 2S 3S 4S 5S", "more than"),
    ],
)
def test_an_impossible_memory_is_refused(parts, cause):
    with pytest.raises(ValueError, match=cause):
        View.from_text(f"{PLAIN}; {parts}")
