import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eights_env import InputError, Rules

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
        ({"skip_rank": "8"}, "skip_rank can be one of"),
        ({"skip_rank": "J", "reverse_rank": "jack"}, "must be different"),
        ({"finish_on_eight": "no"}, "true or false"),
    ],
)
def test_bad_options_are_refused_with_the_cause(fields, cause):
    for make in (Rules, Rules().replace):
        with pytest.raises(ValueError, match=cause):
            make(**fields)


@pytest.mark.parametrize("name", ["rules-v1.toml", "rules-v1.json"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("retype", [str, str.upper, lambda text: text.replace("\n", "\r\n")])
def test_a_rules_file_reads_the_same_however_it_is_saved(tmp_path, name, encoding, retype):
    text = (FORMATS / name).read_text() + "# José\u2019s rules\n"
    (tmp_path / name).write_bytes(retype(text).encode(encoding))
    assert Rules.from_file(tmp_path / name) == HOUSE


@pytest.mark.parametrize(
    "text",
    [
        "players = 4.0\u200b\n\ufefftarget = None # Ann's\nscoring = wins\nstacking = False\n",
        "players\u00a0= 4\ntarget = \u201cnone\u201d\nscoring = \u2018wins\u2019\nstacking = no",
        'players = 4\ntarget = "none\u201d\nscoring = \u201cwins"\nstacking = false',
        '// "ours"\n{"players": 4.0, "target": None, // one hand\n"scoring": "wins", "stacking": FALSE, }',
        "{'players': 4, 'target': None, 'scoring': 'wins', 'stacking': False} /* as Python prints it */",
        "{\u201cplayers\u201d: 4e0, target: null, # Ann's\n scoring: \u201cwins\u201d, stacking: false}",
    ],
)
def test_a_rules_file_as_people_type_it(tmp_path, text):
    (tmp_path / "house").write_text(text, encoding="utf-8")
    assert Rules.from_file(tmp_path / "house") == Rules(
        players=4, target=None, scoring="wins", stacking=False
    )


@pytest.mark.parametrize(
    "form", ['preset = "{}"', "preset = '{}'", 'preset = """\n{}"""', '{{"preset": "{}"}}']
)
@pytest.mark.parametrize("value", ["x = y, z", "a # b", "a // b", "None, TRUE", "Ann\u2019s \u201cown\u201d"])
def test_text_in_quotes_is_left_alone(tmp_path, form, value):
    (tmp_path / "house").write_text(form.format(value), encoding="utf-8")
    with pytest.raises(InputError) as refusal:
        Rules.from_file(tmp_path / "house")
    assert f"not {value!r}" in str(refusal.value)


_PIECES = ["players", "target", "4", "1.000", "None", "true", "\\", "\0", "\ud7ff", *"={}[]:,.#/'\" \n"]


@given(st.lists(st.sampled_from(_PIECES), max_size=12).map("".join).map(str.encode) | st.binary(max_size=12))
def test_any_file_is_read_or_refused_in_one_line(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "fuzzed"
    path.write_bytes(data)
    try:
        Rules.from_file(path)
    except InputError as error:
        assert re.fullmatch(rf"{re.escape(str(path))}.+", str(error))  # noqa: PT017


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
        ('{"players": 3, "players": 4}', "set twice"),
        ('{"players": 3\n"decks": 2}', "not valid JSON: line 2"),
        ('{"scoring": "wins\n}', "line 1 Unexpected end of line"),
        ('presett = "action"', "did you mean 'preset'"),
        ("taget = 5", "did you mean 'target'"),
    ],
)
def test_a_bad_rules_file_is_named_with_the_cause(tmp_path, text, cause):
    (tmp_path / "house.toml").write_text(text)
    with pytest.raises(ValueError, match=rf"house\.toml.*{cause}"):
        Rules.from_file(tmp_path / "house.toml")
