"""Stored games are reused only while everything that a bot can depend on is unchanged."""

import hashlib
import json
import os
import re
import shutil
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import pytest
from league_helpers import figures, write_program

from eights_agents import arena
from eights_agents.arena import _parts
from eights_env import InputError, Rules

FORMATS = Path(__file__).parents[1] / "fixtures" / "formats"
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
        ("import importlib\nimportlib.import_module(f'styles.{NAME}')", "bots/styles/rival.py"),
        ("import torch\ntorch.load(NAME, weights_only=False)", "bots/net.py"),
        ("open(HERE / 'settings.json')", "runs/a/net.pt"),
        ("open(Path.home() / 'net.pt')", "home/net.pt"),
    ],
)
def test_what_a_python_bot_can_use_counts(source, changed, monkeypatch):
    monkeypatch.setattr(Path, "home", Path("home").absolute)
    write("bots/settings.json", '{"model": "runs/a/net.pt"}')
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
        ("cmd:node bots/bot.js", "util.js"),
        ("bots/bot.py(settings=a.yaml)", "nets/a.pt"),
        ("cmd:sh start.sh", "helper.py"),
        (f"cmd:{sys.executable} -m lone", "helper.py"),
        ("cmd:java Bot", "Bot.class"),
    ],
)
def test_every_kind_of_agent_changes_with_its_files(agent, changed):
    for name in ("bots/bot.py", "pack/bot.py", "pack/__init__.py"):
        write(name, ACT)
    write("lone.py", "import helper" + ACT)
    write("bots/bot.js", "require('./helper'); require('../util')")
    write("a.yaml", "model: nets/a.pt")
    write("start.sh", "exec python3 lone.py")
    assert notices(agent, changed)


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_a_link_to_the_latest_run_counts_for_where_it_leads():
    write("bots/bot.py", LOADS + ACT)
    Path("bots/up").symlink_to("..")
    found = []
    for run in ("1", "2", "1"):
        write(f"runs/{run}/w.npy", run)
        Path("bots/latest").unlink(missing_ok=True)
        Path("bots/latest").symlink_to(f"../runs/{run}")
        found.append(fingerprint("bots/bot.py"))
    assert found[0] == found[2] != found[1]


def test_an_installed_package_counts_only_for_bots_that_import_it(monkeypatch):
    write("bots/bot.py", "import mine" + ACT)
    write("env/site-packages/mine/__init__.py")
    monkeypatch.syspath_prepend("env/site-packages")
    found = []
    for at, (name, checksum) in enumerate([("mine", "a"), ("other", "a"), ("mine", "b")]):
        write(f"env/site-packages/{name}-1.dist-info/RECORD", f"{name}/__init__.py,sha256={checksum},1")
        os.utime("env/site-packages", (at, at))
        found.append(fingerprint("bots/bot.py"))
    assert found[0] == found[1] != found[2]


def test_a_bot_that_plays_through_ours_changes_with_the_release(monkeypatch):
    write("wraps.py", "from eights_agents import load" + ACT)
    write("plain.py", "import eights_env" + ACT)
    wraps, plain = fingerprint("wraps.py"), fingerprint("plain.py")
    monkeypatch.setattr("eights_agents.arena._play.fingerprints.__version__", "99")
    assert (fingerprint("wraps.py") == wraps, fingerprint("plain.py") == plain) == (False, True)


def test_a_bot_that_plays_through_ours_changes_with_their_weights(monkeypatch):
    monkeypatch.setattr("eights_agents.arena._play.fingerprints.SHIPPED_FOLDER", Path("shipped").absolute())
    write("bots/wraps.py", "from eights_agents import load" + ACT)
    write("bots/plain.py", "import eights_env" + ACT)
    assert notices("bots/wraps.py", "shipped/hard.safetensors")
    assert not notices("bots/plain.py", "shipped/hard.safetensors")


@pytest.mark.parametrize(("package", "resumes"), [("eights_env", True), ("eights_agents", False)])
def test_a_run_of_release_1_1_is_refused_if_its_bot_plays_through_ours(package, resumes):
    write("bots/bot.py", f"import {package}" + ACT)
    file = Path(shutil.copytree(FORMATS / "arena-progress-v2", "run"), "progress.json")
    stored = json.loads(file.read_text())
    # That release's digest of a Python file that is named without a class.
    digest = hashlib.sha256(hashlib.sha256(Path("bots/bot.py").read_bytes()).digest()).hexdigest()[:16]
    stored["fingerprints"][0] = digest
    file.write_text(json.dumps(stored))
    terms = {"rules": Rules(**stored["rules"]), "games": 2 * stored["planned_deals"], "seed": stored["seed"]}
    refusal = nullcontext() if resumes else pytest.raises(InputError, match="since easy changed")
    with refusal:
        assert arena.run(["bots/bot.py", "random"], **terms, names=["easy", "random"], out="run").complete


@pytest.mark.parametrize(
    ("agent", "source"),
    [
        ("bots/bot.py", "import os\nos.environ['MODEL'], os.getenv('API_KEY')"),
        ("bots/bot.py", "import os\nos.environ.get('MODEL')"),
        ("cmd:node bots/bot.js", "process.env.MODEL"),
        ("cmd:sh bots/bot.sh", 'run "$MODEL" $PWD'),
    ],
)
def test_a_variable_that_a_bot_reads_counts_with_the_file_that_it_names(agent, source, monkeypatch):
    write(agent.split()[-1], source)
    monkeypatch.setenv("MODEL", "nets/a.pt")
    assert notices(agent, "nets/a.pt")
    before = fingerprint(agent)
    for name in ("API_KEY", "PWD", "OTHER"):
        monkeypatch.setenv(name, "new")
    assert fingerprint(agent) == before
    monkeypatch.setenv("MODEL", "./nets/a.pt")
    assert fingerprint(agent) != before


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


def test_a_league_plays_a_retrained_entry_again_and_an_arena_refuses_it(capsys):
    write_program(Path("bots/ann"), READS_ITS_DATA)
    write_program(Path("bots/bo"))
    write("bots/ann.txt", "0")
    arena.league("kept", ["bots", "easy"], **TERMS)
    arena.run(["cmd:bots/ann", "easy"], **TERMS, out="bots/.run")
    write_program(Path("bots/late"))
    assert arena.league("kept").new_games == 3 * 4
    assert "changed" not in capsys.readouterr().err

    write("bots/ann.txt", "-1")
    updated = arena.league("kept")
    assert re.findall(r"warning: (\S+) .*has changed", capsys.readouterr().err) == ["ann"]
    assert updated.new_games == 3 * 4
    assert figures(updated) == figures(arena.league("fresh", ["bots", "easy"], **TERMS))
    with pytest.raises(InputError, match=r"cmd:bots/ann .*ann\.txt.* changed"):
        arena.run(["cmd:bots/ann", "easy"], **TERMS, out="bots/.run")


@pytest.mark.parametrize(("age", "new_games"), [(-3600, 0), (3600, 4)])
def test_an_entry_of_release_1_1_is_played_again_if_its_data_is_newer_than_the_store(age, new_games):
    shutil.copytree(FORMATS / "league-v1-with-data", "contest")
    os.utime("contest/standings/league.json")
    os.utime("contest/bots/ann.txt", (time.time() + age,) * 2)
    assert arena.league("contest/standings").new_games == new_games
    assert arena.league("contest/standings").new_games == 0
