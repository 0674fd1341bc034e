"""`eights league`, `eights check` and `--against`, as they are typed."""

import csv
import json
from functools import partial
from pathlib import Path

import pytest
from command_helpers import run_command
from league_helpers import write_program

QUICK = "--rules", "draw-one", "--set", "target=none", "--seed", "1"
HOSTILE = "=1+1 <img src=x>[red]\x1b[2J\nb"


@pytest.fixture
def eights(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    return lambda *words: partial(run_command, monkeypatch=monkeypatch, capture=capfd)(words)


def test_a_contest_from_its_first_entries_to_a_late_one(eights):
    write_program(Path("bots", HOSTILE))
    write_program(Path("bots/hangs"), "time.sleep(99)")
    Path("bots/typo.py").write_text("def act(view)")
    Path("bots", f"{HOSTILE}.zip").touch()
    files = "--json", "all.json", "--csv", "all.csv"
    status, out, err = eights(
        "league", "kept", "bots", "easy", "--games", "2", *QUICK, "--move-timeout", "0.5", *files
    )
    assert status == 0
    assert "typo.py did not load: SyntaxError" in out
    assert "hangs is set aside" in out
    assert "\x1b" not in out + err
    assert "forfeits" in next(line for line in out.splitlines() if line.startswith("agent"))
    assert "hangs" in Path("kept/forfeits.jsonl").read_text()

    Path("bots/typo.py").unlink()
    status, out, _ = eights("league", "kept", "random", "--add", *files, "--report", "all.html")
    assert (status, "Played 4 new games" in out) == (0, True)
    assert [agent["name"] for agent in json.loads(Path("all.json").read_text())["agents"]] == [
        HOSTILE,
        "easy",
        "random",
    ]
    assert next(csv.DictReader(Path("all.csv").read_text().splitlines()))["name"].startswith("'=1+1")
    assert "<img src=x" not in Path("all.html").read_text(encoding="utf-8")


def test_a_new_league_needs_entries(eights):
    status, _, err = eights("league", "kept")
    assert (status, err.count("\n")) == (2, 1)


@pytest.mark.parametrize(
    "panel", ["--against easy random", "--against=easy random", "--against easy --against random"]
)
def test_against_takes_the_words_up_to_the_next_flag(eights, panel):
    status, out, _ = eights("arena", "easy", *panel.split(), "--games", "4", "random", *QUICK, "--json", "-")
    assert status == 0
    assert [agent["in_panel"] for agent in json.loads(out)["agents"]] == [False, False, True, True]


def test_check_gives_a_status_and_a_position_that_hint_takes(eights):
    write_program(Path("good"))
    write_program(Path("bad"), "'draw' if 'clubs' in legal else legal[0]")
    assert eights("check", "cmd:./good", "--rules", "tiny")[0] == 0
    status, out, _ = eights("check", "cmd:./bad", "--rules", "tiny", "--json", "-")
    (failure,) = (each for each in json.loads(out)["findings"] if each["status"] == "failed")
    assert (status, failure["name"]) == (1, "naming a suit")
    assert eights("hint", failure["position"])[0] == 0
    Path("junk.safetensors").write_text("junk")
    status, out, _ = eights("check", "junk.safetensors")
    assert (status, out.split()[:2]) == (1, ["FAILED", "loading"])
    assert eights("check", "missing.py")[0] == 2


def test_check_takes_what_a_league_takes(eights):
    write_program(Path("bots/ann"))
    write_program(Path("bots/dee/bot"))
    Path("bots/dee/notes.txt").touch()
    assert [eights("check", entry, "--rules", "tiny")[0] for entry in ("bots/ann", "bots/dee/")] == [0, 0]
    write_program(Path("bots/dee/other"))
    status, _, err = eights("check", "bots/dee")
    assert (status, "2 bots" in err) == (2, True)


@pytest.mark.parametrize(
    ("words", "warns"),
    [
        ("bots easy random", True),
        ("easy random uniform", True),
        ("bots bots easy", False),
        (". bots easy", False),
    ],
)
def test_a_league_whose_folder_was_left_out_says_so(eights, words, warns):
    write_program(Path("bots/ann"))
    status, out, err = eights("league", *words.split(), "--games", "2", *QUICK)
    assert (status, "not an entry" in err) == (0, warns)
    assert "\n1. " in out


def test_a_league_with_one_entry_left_says_why_it_has_no_table(eights):
    assert "Only easy is left" in eights("league", "kept", "easy", "missing.py", *QUICK)[1]
