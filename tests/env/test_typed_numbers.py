"""A number that reads two ways is refused with the fix, wherever it is typed. Others keep their meaning."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eights_env import InputError, Rules, View

THREE = "hand: 9H; others: 3 3; top: 9C; rules: target=5000; scores: "


def rules_in(tmp_path, text):
    (tmp_path / "house.toml").write_text(text, encoding="utf-8")
    return Rules.from_file(tmp_path / "house.toml")


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("target = 1.000", "target 1.000 is ambiguous: write 1000 or 1$"),
        ("max_moves = 500.000", "write 500000 or 500$"),
        ("target = 1.500", r"write 1500 or 1\.5$"),
        ('target = "1,000"', "write 1000 "),
        ("players = 2\ntarget = 1,000\n", "line 2.*write 1000 "),
        ("target = 10 000", "write 10000$"),
        ("target = 1.000.000", "write 1000000$"),
        ('{"target": 1.000}', "write 1000 "),
        ('{"target": 2,500}', "write 2500 "),
    ],
)
def test_thousands_marks_in_a_file(tmp_path, text, fix):
    with pytest.raises(InputError, match=fix):
        rules_in(tmp_path, text)


@pytest.mark.parametrize("form", ["{} = {}", '{{"{}": {}}}'])
@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [("target", "4.0", 4), ("target", "1e3", 1000), ("target", "1000.000", 1000), ("players", "4.000", 4)],
)
def test_numbers_with_one_meaning(tmp_path, form, name, typed, meant):
    assert rules_in(tmp_path, form.format(name, typed)) == Rules(**{name: meant})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a." * 2000 + "a = 1", "too deeply"),
        ('"a" . ' * 2000 + "a = 1", "too deeply"),
        ("[" + "a." * 2000 + "a]", "too deeply"),
        ("a = { " + "a." * 2000 + "a = 1 }", "too deeply"),
        ("a = " + "[" * 2000 + "]" * 2000, "too deeply"),
        ("a = " + "{a=" * 2000 + "1" + "}" * 2000, "too deeply"),
        ('{"a":' * 2000 + "1" + "}" * 2000, "too deeply"),
        ("target = " + "9" * 5000, "more than 1,000 digits"),
        ("skip_rank = 0x" + "f" * 5000, "more than 1,000 digits"),
        ('{"target": ' + "9" * 5000 + "}", "more than 1,000 digits"),
    ],
    ids=lambda text: text[:12],
)
def test_excess_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        rules_in(tmp_path, text)


def test_strings_and_comments_have_no_depth(tmp_path):
    noise = "a." * 50 + "[" * 50
    assert rules_in(tmp_path, f"# {noise}\nplayers = 3").players == 3
    with pytest.raises(InputError, match="preset must be one of"):
        rules_in(tmp_path, f'preset = """\n{noise}"""')


@pytest.mark.parametrize(
    "text",
    [
        *(THREE + scores for scores in ("1,050 5", "1,500 5", "5, 1,500", "1,050,5", "1 050 5", "1.050 5 5")),
        THREE + "1\u202f500 5",
        "hand: 9H; others: 1,003; top: 9C",
        "hand: 9H; others: 3; top: 9C; moves: 1.000",
        "hand: 9H; others: 3; top: 9C; rules: target=1,000",
    ],
)
def test_thousands_marks_in_a_position(text):
    with pytest.raises(InputError, match=r"write 1\d\d\d"):
        View.from_text(text)


@pytest.mark.parametrize("scores", ["10, 150, 200", "10,150,200", "10 150 200", "10/150/200", "10, 150 200"])
def test_lists_with_one_meaning(scores):
    assert View.from_text(THREE + scores).scores == (10, 150, 200)


@given(st.lists(st.integers(0, 99_999), min_size=2, max_size=8), st.sampled_from([" ", ", ", ",", " / "]))
def test_any_evenly_written_list_reads_back(scores, separator):
    others, typed = "3 " * (len(scores) - 1), separator.join(map(str, scores))
    view = View.from_text(f"hand: 9H; others: {others}; top: 9C; rules: target=100000; scores: {typed}")
    assert list(view.scores) == scores
