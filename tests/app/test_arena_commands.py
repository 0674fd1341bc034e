import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import arena_bots
import psutil
import pytest
from command_helpers import hear_ctrl_c, run_command

from eights_app import _arena_progress
from eights_env import Rules, records
from eights_env._agent import installed_agents

QUICK = ("--set", "target=none", "--seed", "1")
posix_only = pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")


@pytest.fixture
def eights(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    return lambda *words: run_command(words, monkeypatch, capfd)


@pytest.fixture
def start(tmp_path):
    started = []

    def begin(*words):
        command = [sys.executable, "-m", "eights_app", *words]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, cwd=tmp_path, preexec_fn=hear_ctrl_c, **pipes))
        return started[-1]

    yield begin
    for process in started:
        process.kill()
        process.communicate()


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_arena_prints_a_table_and_writes_every_file(eights):
    files = ("--json", "a.json", "--csv", "a.csv", "--record", "a.jsonl", "--report", "a.html")
    status, out, err = eights(
        "arena", "uniform", "easy", "easy", "--players", "3", "--games", "28", *QUICK, *files
    )
    data = json.loads(Path("a.json").read_text())
    assert (status, err) == (0, "")
    assert (data["games"], data["hands"], data["stalled_hands"], data["seed"]) == (30, 30, 0, 1)
    assert Rules(**data["rules"]) == Rules(players=3, target=None)
    assert [agent["name"] for agent in data["agents"]] == ["uniform", "easy", "easy"]
    for label, agent in zip(("uniform", "easy #2", "easy #3"), data["agents"], strict=True):
        low, high = (100 * limit for limit in agent["interval"])
        assert re.search(rf"{label} +30 +{100 * agent['win_rate']:.1f} \[{low:.1f}, {high:.1f}\]", out)
    assert len(list(records.read("a.jsonl"))) == 30
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "a.html", "a.json", "a.jsonl"]


def test_json_on_standard_output_stands_alone_and_names_stay_text(eights):
    name = "[red]x[/] :smile: \x1b[2J"
    _, out, err = eights(
        "arena", "easy", "random", "--games", "2", "--name", name, "--name", "b", "--json", "-"
    )
    data = json.loads(out)
    assert data["agents"][0]["name"] == name
    assert f"seed {data['seed']}" in err
    assert "[red]x[/] :smile: ?[2J" in err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("arena easy eazy", "did you mean 'easy'"),
        ("arena easy gone.py:Bot", "no such file"),
        ("arena easy taken", "taken"),
        ("arena easy easy --json gone/a.json", "folder does not exist"),
        ("arena easy easy --csv taken/a.csv", "cannot write"),
        ("arena easy easy --report taken", "--overwrite"),
        ("arena easy easy --record taken", "--overwrite"),
        ("arena easy easy --out taken", "it is a file"),
        ("arena easy easy --json . --overwrite", "it is a folder"),
        ("arena easy easy --json a --csv ./a", "two outputs"),
        ("arena easy easy --players 9", "players must be"),
        ("compare easy easy --margin 2", "2% or 0.02"),
        ("compare easy easy --require best", "must be one of"),
    ],
)
def test_bad_input_gets_one_line_before_any_game(words, message, eights):
    Path("taken").write_text("mine")
    endless = ("--games", "1000000000") if words.startswith("arena") else ()
    status, out, err = eights(*words.split(), *endless)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("taken", "mine")]


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("uniform easy", 0),
        ("easy uniform --require better", 0),
        ("uniform easy --require not-worse", 1),
        ("easy easy --margin 5% --require not-worse", 0),
        ("easy easy --margin 0.05 --require better", 1),
        ("easy easy --max-games 10 --require not-worse", 1),
    ],
)
def test_compare_turns_its_verdict_into_a_status(words, status, eights):
    found, out, _ = eights("compare", *words.split(), *QUICK)
    assert found == status
    assert re.search("is better than|within the margin|No verdict", out)


def test_the_first_forfeit_is_saved_for_replay_and_replaces_nothing(eights):
    Path("forfeits-1.jsonl").write_text("mine")
    for _ in range(2):
        status, out, _ = eights("arena", arena_bots.command("illegal"), "easy", "--games", "4", *QUICK)
        assert status == 0
        assert "forfeited 2 of its 4 games" in out
        assert out.endswith("eights replay forfeits-1-2.jsonl\n")
    assert Path("forfeits-1.jsonl").read_text() == "mine"
    assert "forfeits" in eights("replay", "forfeits-1-2.jsonl")[1]


def test_the_listings_are_complete(eights):
    assert set(installed_agents()) <= {line.split(" ")[0] for line in eights("agents")[1].splitlines()}
    out = eights("rules", "--rules", "action", "--players", "6")[1]
    assert all(f"\n{name}=" in out for name in Rules().to_dict())
    assert "\nskip_rank=J" in out
    assert re.search(r"eight-card +decks=2 hand_size=8 target=300", out)


@posix_only
def test_a_killed_run_resumes_and_ctrl_c_shows_the_figures_so_far(start, eights, tmp_path):
    """The bot waits while a file exists, so that the run is surely under way when it is stopped."""
    Path("bot.py").write_text(
        "import os, time\n"
        "class Bot:\n"
        "    matches = 0\n"
        "    def reset(self, seed):\n"
        "        self.matches += 1\n"
        "        if self.matches == 2 and os.path.exists('hold'):\n"
        "            time.sleep(1.5)\n"
        "        while self.matches == 5 and os.path.exists('hold'):\n"
        "            open('waiting', 'w').close()\n"
        "            time.sleep(0.05)\n"
        "    def act(self, view):\n"
        "        return view.legal_actions[0]\n"
    )
    words = ("arena", "bot.py", "random", "--games", "30", "--move-timeout", "300", *QUICK)
    for stop in (signal.SIGINT, signal.SIGKILL):
        Path("hold").touch()
        process = start(*words, "--out", "run", "--json", "resumed.json")
        wait_until(Path("waiting").exists)
        children = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        process.send_signal(stop)
        out, err = process.communicate()
        arena_bots.assert_all_end(children)
        Path("waiting").unlink()
        if stop == signal.SIGINT:
            assert (process.returncode, err) == (130, "")
            assert "from the first 8 games" in out  # each seat has a process, which saw four matches

    Path("hold").unlink()
    assert eights(*words, "--out", "run", "--json", "resumed.json")[0] == 0
    assert eights(*words, "--json", "unbroken.json")[0] == 0
    resumed, unbroken = (json.loads(Path(f"{name}.json").read_text()) for name in ("resumed", "unbroken"))
    assert resumed | {"timing": 0} == unbroken | {"timing": 0}


@posix_only
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_no_worker_or_bot_outlives_a_stopped_run(stop, start, tmp_path, monkeypatch):
    pids = tmp_path / "pids"
    monkeypatch.setenv("ARENA_TEST_PIDS", str(pids))
    process = start("arena", arena_bots.command("spawn"), "random", "--workers", "2", "--move-timeout", "300")
    wait_until(lambda: pids.exists() and pids.read_text().count("\n") == 2)
    children = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
    assert set(map(int, pids.read_text().split())) < set(children)
    process.send_signal(getattr(signal, stop))
    assert process.communicate()[1] == ""
    arena_bots.assert_all_end(children)


def test_an_empty_file_may_be_written_without_asking(eights):
    Path("a.json").touch()
    assert eights("arena", "easy", "easy", "--games", "2", "--json", "a.json")[0] == 0
    assert json.loads(Path("a.json").read_text())["games"] == 2


def test_a_finished_folder_is_said_to_be_old_and_overwrite_plays_again(eights, monkeypatch):
    monkeypatch.setenv("ARENA_TEST_FAULT", "illegal")
    words = ("arena", arena_bots.spec("BadInSeatZero"), "easy", "--games", "2", "--out", "run", *QUICK)
    assert "played earlier" not in eights(*words, "--record", "a.jsonl")[1]
    assert Path("run/forfeits.jsonl").exists()

    assert re.search("^2 .*played earlier", eights(*words, "--record", "a.jsonl")[1], re.MULTILINE)

    monkeypatch.setenv("ARENA_TEST_FAULT", "none")  # the bot changes, and its file does not
    assert "changed" in eights(*words, "--record", "a.jsonl")[2]
    assert "forfeited" not in eights(*words, "--record", "a.jsonl", "--overwrite")[1]
    assert not Path("run/forfeits.jsonl").exists()


@pytest.mark.parametrize("name", ["result.json", "forfeits.jsonl", "progress.records"])
def test_a_new_run_replaces_no_file_in_its_folder(name, eights):
    Path(name).write_text("mine")
    status, _, err = eights("arena", "easy", "easy", "--games", "2", "--out", ".")
    assert (status, Path(name).read_text()) == (2, "mine")
    assert f"{name} already exists" in err


@pytest.mark.parametrize("terminal", [True, False])
def test_the_display_lives_while_no_game_ends(terminal, monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", str(int(terminal)))
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(_arena_progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(_arena_progress, "_SECONDS_BETWEEN_LINES", 0.05)
    shown = []

    def has_shown(text):
        shown.append(capsys.readouterr().err)
        return "".join(shown).count(text) >= 2

    with _arena_progress.showing_progress(has_end=True) as show:
        wait_until(lambda: has_shown("starting"))
        show(2, 1000)
        wait_until(lambda: has_shown("2 of 1,000 games"))
    assert ("\x1b[" in "".join(shown)) == terminal
