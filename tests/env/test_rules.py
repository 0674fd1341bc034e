from pathlib import Path

import pytest

from eights_env import Rules
from eights_env._support import read_settings

FORMATS = Path(__file__).parents[1] / "fixtures" / "formats"
HOUSE = Rules.preset(
    "action", players=4, target=None, scoring="penalty", skip_rank="Q", finish_on_eight=False, max_moves=2000
)


@pytest.mark.parametrize(
    ("name", "players", "changes"),
    [
        ("classic", 2, {}),
        ("draw-one", 2, {"draw_limit": 1}),
        ("action", 3, {"draw_two_rank": "2", "skip_rank": "J", "reverse_rank": "A"}),
        ("must-play", 2, {"voluntary_draw": "never"}),
        ("eight-card", 2, {"hand_size": 7, "empty_stock": "end"}),
        ("eight-card", 5, {"hand_size": 8, "target": 250, "empty_stock": "end"}),
        ("eight-card", 6, {"hand_size": 8, "target": 300, "empty_stock": "end", "decks": 2}),
    ],
)
def test_presets(name, players, changes):
    assert Rules.preset(name, players=players) == Rules(players=players, **changes)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"player": 3}, "did you mean 'players'"),
        ({"players": 9}, "players .*2 to 8"),
        ({"decks": True}, "decks must be"),
        ({"target": 0}, "target must be"),
        ({"hand_size": 23}, "from 1 to 22"),
        ({"scoring": "colect"}, "did you mean 'collect'"),
        ({"skip_rank": "8"}, "skip_rank must be one of"),
        ({"skip_rank": "J", "reverse_rank": "jack"}, "must be different"),
        ({"finish_on_eight": "no"}, "true or false"),
    ],
)
def test_bad_options_are_refused_with_the_cause(fields, cause):
    for make in (Rules, Rules().replace):
        with pytest.raises(ValueError, match=cause):
            make(**fields)


@pytest.mark.parametrize("name", ["rules-v1.toml", "rules-v1.json"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("retype", [str, str.upper, lambda text: text.replace("\n", "\r\n")])
def test_a_rules_file_reads_the_same_however_it_is_saved(tmp_path, name, encoding, retype):
    (tmp_path / name).write_bytes(retype((FORMATS / name).read_text()).encode(encoding))
    assert Rules.from_file(tmp_path / name) == HOUSE


def test_toml_as_people_type_it(tmp_path):
    text = "players = 4.0\u200b\n\ufefftarget = None # Ann's\nmax_moves = 2e3\n"
    (tmp_path / "house.toml").write_text(text, encoding="utf-8")
    assert Rules.from_file(tmp_path / "house.toml") == Rules(players=4, target=None, max_moves=2000)


def test_unquoted_words_are_read_in_inline_tables_and_strings_are_left_alone(tmp_path):
    text = """tables = [{ preset = draw-one, single_hand = True }]\na = "x = y, z"\nb = 'x = y # z'\n"""
    (tmp_path / "recipe.toml").write_text(text)
    assert read_settings(tmp_path / "recipe.toml") == {
        "tables": [{"preset": "draw-one", "single_hand": True}],
        "a": "x = y, z",
        "b": "x = y # z",
    }


def test_json_as_people_type_it(tmp_path):
    (tmp_path / "house.json").write_text('// "ours"\n{"players": 4.0, "target": None, // one hand\n}')
    assert Rules.from_file(tmp_path / "house.json") == Rules(players=4, target=None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "is empty"),
        ("players = ", "not valid TOML"),
        ('{"players": 4.5}', "whole number"),
        ("players = 3\nPlayers = 4", "set twice"),
        ("version = 2", "version 2 is unknown"),
        ("version = true", "version True is unknown"),
        ("players = 4.5", "whole number"),
        ("players = 4".encode("utf-16-le").decode(), "save it as UTF-8"),
        ('presett = "action"', "did you mean 'preset'"),
        ("taget = 5", "did you mean 'target'"),
    ],
)
def test_a_bad_rules_file_is_named_with_the_cause(tmp_path, text, cause):
    (tmp_path / "house.toml").write_text(text)
    with pytest.raises(ValueError, match=rf"house\.toml.*{cause}"):
        Rules.from_file(tmp_path / "house.toml")
