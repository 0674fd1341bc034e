"""`eights review`, and the hints that it leads to."""

import json
import re
import shlex
from pathlib import Path

import pytest
from command_helpers import run_command

from eights_agents._bots import heuristic

RECORD = str(Path(__file__).parents[1] / "fixtures/formats/record-v1.jsonl")
QUICK = ("--effort", "0.005", "--seed", "1")
AGENT = ("review", "uniform", "--against", "easy", "--set", "target=none", "--games", "2", *QUICK)


@pytest.fixture
def eights(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    return lambda *words: run_command(words, monkeypatch, capsys)


def test_a_review_writes_its_files_and_prints_commands_that_run(eights):
    code, out, _ = eights(*AGENT, "--json", "r.json", "--report", "r.html")
    result = json.loads(Path("r.json").read_text())
    assert code == 0
    assert result["habits"][0]["description"] in out
    assert result["habits"][0]["description"] in Path("r.html").read_text()

    words = shlex.split(re.search(r"eights (hint .*)", out)[1])
    assert words[1] == result["decisions"][0]["position"]
    code, out, _ = eights(*words, "--agent", "easy", "--worlds", "2")
    assert code == 0
    assert re.search(r"^(Play|Name) ", out, re.MULTILINE)

    code, _, err = eights(*AGENT, "--json", "r.json")
    assert code
    assert "--overwrite" in err
    assert json.loads(Path("r.json").read_text()) == result


def test_kept_matches_of_a_changed_bot_are_refused_until_overwritten(eights, monkeypatch):
    words = *AGENT, "--out", "kept"
    assert eights(*words)[0] == 0
    monkeypatch.setattr(heuristic, "easy", lambda: heuristic.Heuristic(watch=False, dump=False))
    code, _, err = eights(*words)
    assert (code, "easy changed" in err, "--overwrite" in err) == (2, True, True)
    assert eights(*words, "--overwrite")[0] == eights(*words)[0] == 0


def test_a_record_is_reviewed_with_json_alone_on_standard_output(eights):
    code, out, err = eights("review", RECORD, "--player", "Ann", "--json", "-", *QUICK)
    result = json.loads(out)
    assert code == 0
    assert result["judged"] > 0
    assert result["opponent"] is None
    assert "habit" in err


def test_a_hint_says_when_a_draw_is_on_purpose(eights):
    position = ("--hand", "9H 4C 5C KD 2S", "--top", "9C", "--others", "7", "--worlds", "1")
    _, out, _ = eights("hint", *position, "--agent", "hard-1", "--against", "easy")
    assert out.splitlines()[1].split()[0] == "draw"
    assert "Draw, although you could play.\n" in out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("review", RECORD, "--against", "easy"), "its own rules"),
        (("review", RECORD, "--seat", "0", "--player", "Ann"), "not both"),
        (("review", RECORD, "--player", "Nobody"), "Nobody"),
        (("review", RECORD, "--json", RECORD, "--overwrite"), "different files"),
        (("review", "missing.jsonl"), "missing.jsonl"),
        (("review", "easy", "--seat", "0"), "for a record"),
        (("review", "eazy"), "eazy"),
        (("review", "easy", "--effort", "-1"), "effort"),
        (("hint", "hand: 9H; others: 3; top: 9C", "--top", "9C"), "not both"),
        (("hint", "hands: 9H / 3; top: 9C; seat: 0; turn: 1"), "turn"),
        (("hint",), "--hand"),
    ],
)
def test_bad_input_gets_one_line(eights, words, cause):
    code, out, err = eights(*words)
    assert code
    assert not out
    assert cause in err
    assert len(err.splitlines()) == 1
