import io
import re
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from PIL import Image

from eights_env import Game, Rules, rendering
from eights_env.rendering import _layout as layout
from eights_env.rendering import _sprites as sprites
from eights_env.rendering._picture import hand_area
from eights_env.rendering._text import sentence

POSITION = "rules: action; hands: 2H 8S TC / {} / {}; top: 2C; penalty: 2; direction: right; scores: 0 31 7"


def position(second="4D 5D", third="KS"):
    return Game.from_text(POSITION.format(second, third), seed=1)


def test_a_view_as_text():
    assert rendering.ansi(position().view(0), names=["Ann", "Bo", "Cy"]).splitlines() == [
        "Hand 2, first to 100 points",
        "> Ann   3 cards  score 0",
        "  Bo    2 cards  score 31",
        "  Cy    1 card   score 7  dealer",
        "Top 2♣   suit ♣ clubs   stock 45 cards   penalty 2   play reversed",
        "Hand  10♣   8♠  [2♥]",
        "Ann to move, facing a draw of 2",
    ]


def test_colour_adds_only_escape_codes():
    plain, coloured = rendering.ansi(position()), rendering.ansi(position(), color=True)
    assert "\x1b" not in plain
    assert "4♦" in plain
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == plain
    inks = {card: code for code, card in re.findall(r"\x1b\[([\d;]+)m(\w+[♣♦♥♠])", coloured)}
    assert inks["4♦"] == inks["2♥"] != inks["8♠"] == inks["10♣"]


@pytest.mark.parametrize("render", [rendering.ansi, rendering.rgb_array])
def test_hidden_cards_change_a_game_but_not_a_view(render):
    games = [position(), position("2S QH", "3C")]
    for game in games:
        game.step("2H")
        game.step("draw")  # four cards that seat 0 must not see
    assert np.array_equal(*(render(game.view(0)) for game in games))
    assert not np.array_equal(*(render(game.view(2)) for game in games))
    assert not np.array_equal(*(render(game) for game in games))


def test_the_named_suit_is_shown():
    game = Game.from_text("hands: 8S 2H / 3; top: 9C", seed=1)
    game.step("8S")
    assert "suit not yet named" in rendering.ansi(game)
    pictures = {rendering.rgb_array(game)[320:420, 790:880].tobytes()}
    for suit in ("clubs", "diamonds", "hearts", "spades"):
        named = game.copy()
        named.step(suit)
        assert re.search(f"Top 8♠ +suit . {suit}", rendering.ansi(named))
        pictures.add(rendering.rgb_array(named)[320:420, 790:880].tobytes())
    assert len(pictures) == 5


def test_the_end_of_a_match():
    game = Game.from_text("rules: classic target=none; hands: 9S / 3; top: 9C", seed=1)
    game.step("9S")
    assert rendering.ansi(game, names=["You", "Bo"]).endswith("You play 9♠\nYou win the match")
    assert rendering.rgb_array(game.view(0)).shape == (800, 1280, 3)


def test_verbs_agree_with_you():
    phrase = "draws 2 cards, names hearts, passes, has nothing and draws TS"
    assert sentence("You", phrase) == "You draw 2 cards, name hearts, pass, have nothing and draw 10♠"


@pytest.mark.parametrize("players", range(2, 9))
def test_every_table_has_one_size_and_fits_80_columns(players):
    hands = " / ".join(["45", *["6"] * (players - 1)])
    game = Game.from_text(f"hands: {hands}; top: 9C", Rules(players=players, decks=2), seed=1)
    names = ["\x1b[2J" + "W" * 99] * players
    for shown in (game, game.view(0)):
        picture = rendering.rgb_array(shown, names=names)
        assert (picture.shape, picture.dtype) == ((800, 1280, 3), np.uint8)
        assert all(
            line.isprintable() and len(line) <= 80 for line in rendering.ansi(shown, names=names).split("\n")
        )


@pytest.mark.parametrize("players", range(2, 9))
@pytest.mark.parametrize(("count", "narrowest"), [(1, 76), (13, 52), (44, 52), (96, 36)])
def test_every_index_shows_at_every_seat(players, count, narrowest):
    for seat in range(players):
        others = min(8, (103 - count) // (players - 1))
        boxes = layout.seat_boxes([count if each == seat else others for each in range(players)])
        for a, b in combinations(boxes, 2):
            assert a.top != b.top or a.left + a.width < b.left or b.left + b.width < a.left
        area = hand_area(boxes[seat])
        width, places = layout.spread(count, area, 76, face_up=True)
        assert width >= narrowest
        assert len(places) == count
        for left, top in places:
            assert area.left <= left <= area.left + area.width - width
            assert area.top <= top <= area.top + area.height - round(width * sprites.CARD_RATIO)
        for (x, y), (later_x, later_y) in combinations(places, 2):
            assert later_x - x >= int(width * sprites.INDEX_SHARE) or later_y - y >= 0.75 * width


def test_no_two_cards_look_alike_when_covered():
    edges = {
        sprites.card(card, 40).crop((0, 0, sprites.SHADOW + 16, sprites.SHADOW + 32)).tobytes()
        for card in range(52)
    }
    assert len(edges) == 52


def test_notebooks_get_the_same_picture():
    for shown in (position(), position().view(1)):
        picture = rendering.rgb_array(shown)
        assert np.array_equal(Image.open(io.BytesIO(shown._repr_png_())), picture)
        picture[:] = 0
        assert rendering.rgb_array(shown).any()


def test_bad_arguments():
    with pytest.raises(ValueError, match="only a Game or a View"):
        rendering.ansi("9H")
    for names in (["Ann"], "Ann", 3):
        with pytest.raises(ValueError, match="3 names"):
            rendering.png(position(), names=names)


def test_heavy_libraries_wait_until_they_are_needed():
    code = "import sys, eights_env.rendering, eights_env.records; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"PIL", "matplotlib", "pydantic", "numba"} & set(modules.split())
