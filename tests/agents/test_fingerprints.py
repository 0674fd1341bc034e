"""Stored games are reused only while everything that a bot can depend on is unchanged."""

import os
import shutil
import sys
import time
from pathlib import Path

import pytest
from league_helpers import figures, write_program

from eights_agents import arena
from eights_agents.arena import _parts
from eights_env import InputError, Rules

TERMS = {"rules": Rules(target=None, draw_limit=1), "games": 4, "seed": 1}
ACT = "\ndef act(view): return view.legal_actions[0]\n"
LOADS = "import numpy\nW = numpy.load(NAME)"
READS_ITS_DATA = "legal[int(open(__file__ + '.txt').read())]"


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path / "on-path")])


def write(name, text="1"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def fingerprint(agent):
    """Taken directly, since starting a Python bot for each case would take a minute."""
    return _parts.fingerprint(agent, Rules(), False)


def notices(agent, changed):
    write(changed, "1" if not changed.endswith("rival.py") else ACT)
    before = fingerprint(agent)
    write(changed, Path(changed).read_text() + " # edited")
    return fingerprint(agent) != before


@pytest.mark.parametrize(
    ("source", "changed"),
    [
        ("import helper", "bots/helper.py"),
        ("def late():\n    from helper import x", "bots/helper.py"),
        ("import chain", "bots/helper.py"),
        ("import rival", "bots/rival.py"),
        ("from tools.deep import x", "bots/tools/table.csv"),
        ("import shared", "on-path/shared.py"),
        ("import sys\nsys.path.append('../lib')\nimport shared", "lib/shared.py"),
        ("sys.path.append(Path(__file__).parent.parent)\nimport shared", "shared.py"),
        ("import importlib\nimportlib.import_module(NAME)", "bots/helper.py"),
        (LOADS, "bots/w.npy"),
        (LOADS, "bots/models/2/w.npy"),
        ("import torch", "bots/net.pt"),
        ("import loader", "bots/w.npy"),
        ("open('data/w.npy')", "data/w.npy"),
        ("open(f'data/w_{N}.npy')", "data/w_3.npy"),
        ("open('bots/.hidden')", "bots/.hidden"),
        ("open(HERE / 'prompt.md')", "bots/prompt.md"),
    ],
)
def test_what_a_python_bot_can_use_counts(source, changed):
    write("bots/bot.py", source + ACT)
    write("bots/chain.py", "import helper")
    write("bots/loader.py", LOADS)
    assert notices("bots/bot.py", changed)


@pytest.mark.parametrize(
    ("source", "changed"),
    [
        ("import random, numpy", "bots/notes.txt"),
        ("import plain", "bots/notes.txt"),
        (LOADS, "bots/rival.py"),
        (LOADS, "bots/train.py"),
        (LOADS, "bots/dee/w.npy"),
        (LOADS, "bots/README.md"),
        (LOADS, "bots/.git/index"),
        (LOADS, "elsewhere.npy"),
        ("open('bots/moves.log', 'a')", "bots/moves.log"),
    ],
)
def test_what_it_cannot_use_does_not(source, changed):
    write("bots/bot.py", source + ACT)
    write("bots/plain.py", "import math")
    write("bots/dee/bot.py", ACT)
    assert not notices("bots/bot.py", changed)


@pytest.mark.parametrize(
    ("agent", "changed"),
    [
        ("bots/bot.py(path=a.pt)", "a.pt"),
        ("bots/bot.py(folder=nets)", "nets/a.pt"),
        ("pack.bot:act", "pack/w.npy"),
        ("lone:act", "helper.py"),
        ("cmd:node bots/bot.js", "bots/helper.js"),
        ("cmd:sh start.sh", "helper.py"),
        (f"cmd:{sys.executable} -m lone", "helper.py"),
        ("cmd:java Bot", "Bot.class"),
    ],
)
def test_every_kind_of_agent_changes_with_its_files(agent, changed):
    for name in ("bots/bot.py", "pack/bot.py", "pack/__init__.py"):
        write(name, ACT)
    write("lone.py", "import helper" + ACT)
    write("bots/bot.js", "require('./helper')")
    write("start.sh", "exec python3 lone.py")
    assert notices(agent, changed)


def test_arguments_count_by_their_values():
    write("bot.py", ACT)
    assert (
        fingerprint("bot.py( depth = 2 )") == fingerprint("bot.py(depth=2)") != fingerprint("bot.py(depth=3)")
    )


def test_our_own_outputs_do_not_count():
    write("bot.py", LOADS + ACT)
    agents = "bot.py", "bot.py(model=large)"
    before = list(map(fingerprint, agents))
    result = arena.run(["easy", "random"], **TERMS, out="large", record="all.jsonl")
    for name in ("r.json", "r.csv", "r.html"):
        result.save(name)
    arena.league("standings", ["easy", "random"], **TERMS, record="league.jsonl")
    assert list(map(fingerprint, agents)) == before


def test_a_record_that_a_bot_is_given_counts():
    write("bot.py", ACT)
    found = set()
    for seed in (1, 2):
        arena.run(["easy", "random"], **TERMS | {"seed": seed}, record="games.jsonl", overwrite=True)
        found.add(fingerprint("bot.py(data=games.jsonl)"))
    assert len(found) == 2


def test_a_bot_among_too_many_files_plays_but_is_never_taken_for_unchanged(monkeypatch, capsys):
    monkeypatch.setattr("eights_agents.arena._play.fingerprints.MAX_FILES", 1)
    write_program(Path("ann"), READS_ITS_DATA)
    write("ann.txt", "0")
    assert [arena.league("kept", ["./ann", "easy"], **TERMS).new_games for _ in range(2)] == [4, 4]
    assert "a folder of its own" in capsys.readouterr().err


def test_a_league_plays_a_retrained_entry_again_and_an_arena_refuses_it():
    write_program(Path("bots/ann"), READS_ITS_DATA)
    write_program(Path("bots/bo"))
    write("bots/ann.txt", "0")
    arena.league("kept", ["bots", "easy"], **TERMS)
    arena.run(["cmd:bots/ann", "easy"], **TERMS, out="bots/.run")
    write_program(Path("bots/late"))
    assert arena.league("kept").new_games == 3 * 4

    write("bots/ann.txt", "-1")
    updated = arena.league("kept")
    assert updated.new_games == 3 * 4
    assert figures(updated) == figures(arena.league("fresh", ["bots", "easy"], **TERMS))
    with pytest.raises(InputError, match=r"cmd:bots/ann .*ann\.txt.* changed"):
        arena.run(["cmd:bots/ann", "easy"], **TERMS, out="bots/.run")


@pytest.mark.parametrize(("age", "new_games"), [(-3600, 0), (3600, 4)])
def test_an_entry_of_release_1_1_is_played_again_if_its_data_is_newer_than_the_store(age, new_games):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "formats" / "league-v1-with-data", "contest")
    os.utime("contest/standings/league.json")
    os.utime("contest/bots/ann.txt", (time.time() + age,) * 2)
    assert arena.league("contest/standings").new_games == new_games
    assert arena.league("contest/standings").new_games == 0
