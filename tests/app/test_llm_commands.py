"""Language models in the commands, against a server of our own on loopback."""

import asyncio
import csv
import dataclasses
import io
import itertools
import json
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from command_helpers import run_command
from model_server import KEY, error, first_move, legal_moves

from eights_agents import arena, benchmark, load
from eights_agents.benchmark._suites import POSITIONS, SUITES
from eights_agents.llm import RunStopped
from eights_app._arena_progress import showing_progress
from eights_app._table.bots import BotPool
from eights_app._table.launch import make_catalog
from eights_app._table.limits import FULL_SKILL
from eights_env import Rules, View, records
from eights_env.cards import action_text

ONE_HAND = "--rules", "must-play", "--set", "target=none", "--seed", "1"
RULES = {"rules": "small", "seed": 1}


@pytest.fixture
def server(model_server):
    return model_server


@pytest.fixture
def eights(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    return lambda *words: run_command(words, monkeypatch, capsys)


def all_files():
    return "".join(f"{path}\n{path.read_text()}" for path in Path().rglob("*") if path.is_file())


def transcript(folder):
    return [json.loads(line) for path in Path(folder).rglob("transcript-*.jsonl") for line in path.open()]


@pytest.mark.parametrize(
    ("arguments", "most", "given"), [((), 16, str), (("concurrency=3",), 3, str), ((), 16, load)]
)
def test_requests_run_side_by_side_and_change_no_result(server, arguments, most, given):
    full = threading.Barrier(most, action=lambda: setattr(server, "answer", first_move))

    def answer(request):
        with suppress(threading.BrokenBarrierError):
            if len(server.requests) > 1:  # the first goes alone
                full.wait(20)
        return first_move(request)

    server.answer = answer
    result = arena.run([server.spec(*arguments), given("easy")], "small", 64, seed=1)
    assert server.most_in_flight == most
    assert min(len(legal_moves(request)) for request in server.requests) > 1
    assert result.agents[0].usage.requests == len(server.requests)
    assert result.agents[1].usage is None
    alone = arena.run([load(server.spec("concurrency=1")), "easy"], "small", 64, seed=1)
    assert result.to_dict()["tally"] == alone.to_dict()["tally"]
    assert result.forfeits == 0


@pytest.mark.parametrize(
    "command", ["arena --games=12 --out", "compare --max-games=12 --out", "league --games=12"]
)
def test_an_outage_stops_the_run_and_nothing_is_paid_for_twice(server, eights, command):
    def words(folder, *arguments):
        return *command.split(), folder, server.spec(*arguments), "easy", *ONE_HAND

    eights(*words("whole"))
    whole, server.answered = arena.Result.load("whole"), 0
    server.fail_after(15, error(503, f"down, {KEY}"))
    status, _, err = eights(*words("stopped", "wait=0.05", "concurrency=4"))
    assert (status, err.count("\n")) == (2, 1)
    assert "status 503 (down, [key])" in err
    assert "repeat the command" in err
    assert len(transcript("stopped")) == 15

    with next(Path("stopped").glob("transcript-*")).open("a") as file:
        file.write('{"format": "eights-tr')  # as a kill leaves it
    server.answer = first_move
    status, out, _ = eights(*words("stopped", "concurrency=8"))
    resumed = arena.Result.load("stopped")
    model = next(agent for agent in resumed.agents if agent.usage)
    assert (status, resumed.forfeits) == (0, 0)
    assert resumed.to_dict()["tally"] == whole.to_dict()["tally"]
    assert server.answered == model.usage.requests
    assert str(model.usage) in out
    assert KEY not in all_files()


def test_a_cap_stops_the_run_with_what_was_measured(server, tmp_path):
    with pytest.raises(RunStopped, match="token_cap is 3,000") as stop:
        arena.run([server.spec("token_cap=3000", "concurrency=2"), "easy"], games=200, out=tmp_path, **RULES)
    assert 3000 <= 107 * server.answered < 3000 + 2 * 107
    assert 0 < stop.value.result.games < 200
    assert stop.value.result.forfeits == 0
    assert len(transcript(tmp_path)) == server.answered


def test_a_wrong_key_costs_one_request_and_one_line_and_leaves_the_folder_free(server, eights):
    server.answer = lambda request: error(401)
    status, out, err = eights(
        "arena", server.spec("temperature=1"), "easy", "--games", "8", "--out", "o", *ONE_HAND
    )
    assert (status, out, err.count("\n"), len(server.requests)) == (2, "", 1, 1)
    server.answer = first_move
    assert eights("arena", server.spec(), "easy", "--games", "2", "--out", "o", *ONE_HAND)[0] == 0


@pytest.mark.parametrize("command", [("arena", "--out=o"), ("league", "o")], ids=lambda each: each[0])
def test_a_key_typed_as_an_argument_is_stored_nowhere(server, eights, command):
    status, out, err = eights(*command, server.spec("api_key=sk-other-0123456789"), "easy", "random")
    assert status == 2
    assert "sk-other" not in out + err + all_files()


def test_results_give_the_settings_and_refused_replies_and_keep_them_as_text(server, eights):
    server.answer = lambda request: f"=1+1 <script>\x1b[2J {KEY}"
    files = "--json", "r.json", "--csv", "r.csv", "--report", "r.html", "--out", "o"
    agent = server.spec("retries=1", "system='Win.'", "max_tokens=9")
    status, out, err = eights("arena", agent, "easy", "--games", "4", *files, *ONE_HAND)
    usage = json.loads(Path("r.json").read_text())["agents"][0]["usage"]
    assert (status, usage["requests"], usage["refused_share"]) == (0, 8, 1)
    assert usage["settings"] == {
        **{"model": server.model, "url": server.url, "system": "Win.", "sampling": {"max_tokens": 9}},
        **{"retries": 1, "wording_version": 1},
    }
    model, easy = csv.DictReader(Path("r.csv").read_text().splitlines())
    assert (model["forfeits"], model["unreadable"], easy["unreadable"]) == ("4", "8", "")
    assert "100.0% were unreadable" in out
    assert "100.0% were unreadable" in Path("r.html").read_text()
    assert "&lt;script&gt;" in Path("r.html").read_text()
    for unsafe in (KEY, "\x1b[2J"):
        assert unsafe not in out + err + all_files()


def test_playing_again_asks_again(server, eights):
    terms = server.spec(), "easy", "--games", "2", *ONE_HAND
    for first, again in (
        (("arena", "--out=a"), ("--overwrite",)),
        (("league", "b"), ("--replay", server.spec())),
    ):
        server.answered = 0
        eights(*first, *terms)
        once = server.answered
        eights(*first, *terms)
        assert server.answered == once > 0
        eights(*first, *terms, *again)
        assert server.answered == 2 * once


def test_a_long_run_is_announced_and_stays_in_one_process(server, eights):
    server.answer = lambda request: error(404)
    _, _, err = eights("arena", server.spec(), "easy", "--workers", "2")
    assert "000 requests. For a score from far fewer: eights benchmark AGENT --tasks positions" in err
    assert "plays in one process" in err
    assert len(server.requests) == 1


def test_the_benchmark_counts_exploitability_in_its_first_estimate(server, eights):
    server.answer = lambda request: error(404)
    _, _, err = eights("benchmark", server.spec(), "--tasks", "tiny")
    assert "up to about 5,500,000 requests" in err
    assert len(server.requests) == 1


def test_progress_shows_requests_and_tokens(server, capsys, monkeypatch):
    monkeypatch.setattr("eights_app._arena_progress._SECONDS_BETWEEN_LINES", 0.01)
    with showing_progress(True) as show:
        arena.run([server.spec(), "easy"], games=4, progress=show, **RULES)
        capsys.readouterr()
        deadline, err = time.monotonic() + 20, ""
        while "4 of 4 games" not in err and time.monotonic() < deadline:
            time.sleep(0.02)
            err = capsys.readouterr().err
    assert " requests, " in err
    assert " tokens" in err


def test_the_benchmark_resumes_and_reports_refused_replies_apart(server, eights, monkeypatch):
    monkeypatch.setitem(SUITES, "eights-2", (dataclasses.replace(POSITIONS, positions=200),))
    words = "benchmark", server.spec("retries=0", "wait=0.01"), "--tasks", "positions", "--out", "o"
    count = itertools.count()
    server.answer = lambda request: (
        "Hm." if (at := next(count)) < 10 else first_move(request) if at < 150 else None
    )
    status, out, err = eights(*words)
    assert (status, out) == (2, "")
    assert err.splitlines()[-1].endswith("so repeat the command to go on")

    server.answer = first_move
    status, out, _ = eights(*words, "--json", "r.json", "--csv", "r.csv")
    score = benchmark.Result.load("r.json").scores[0]
    assert (status, server.answered, score.usage.requests, score.forfeits) == (0, 200, 200, 10)
    assert "5.0% were unreadable" in out
    assert next(csv.DictReader(Path("r.csv").read_text().splitlines()))["refused_share"] == "0.05"


def test_the_benchmark_adds_up_usage_over_games_and_exploitability(server, monkeypatch, tmp_path):
    tiny = next(task for task in SUITES["eights-2"] if task.name == "tiny")
    panel = tuple(pairing._replace(games=8) for pairing in tiny.panel[:2])
    tiny = dataclasses.replace(
        tiny, fields={**tiny.fields, "ranks": "678", "hand_size": 1}, panel=panel, samples=2
    )
    tasks = tiny, dataclasses.replace(tiny, name="games", samples=None)
    monkeypatch.setitem(SUITES, "eights-2", tasks)
    result = benchmark.run({"m": server.spec()}, out=tmp_path)
    counted = [result.score("m", "games"), *(score for score in result.summary if score.task == "tiny")]
    assert sum(score.usage.requests for score in counted) == server.answered == len(transcript(tmp_path))
    assert result.score("m", "tiny").usage.requests > 0


def test_a_review_resumes_and_gives_the_usage(server, eights):
    words = "review", server.spec("wait=0.01"), "--against=easy", "--games=4", "--effort=0.001", "--out=o"
    server.fail_after(5, None)
    assert eights(*words, *ONE_HAND[:4])[0] == 2
    server.answer = first_move
    status, out, _ = eights(*words, *ONE_HAND[:4], "--json=r.json")
    assert (status, json.loads(Path("r.json").read_text())["usage"]["requests"]) == (0, server.answered)
    assert f"It took {server.answered} requests" in out


def test_in_the_terminal_a_hint_asks_nothing_and_an_outage_is_no_forfeit(server, eights, monkeypatch):
    monkeypatch.setattr("eights_app._terminal.advice.DETERMINIZATIONS", 2)
    monkeypatch.setattr(
        "sys.stdin", io.StringIO("hint\n" + "".join(f"{action_text(at)}\n" for at in range(58)) * 20)
    )
    server.fail_after(2, error(500))
    status, out, err = eights("play", server.spec("wait=0.01"), "--coach=easy", "--seed=1", "--save=m.jsonl")
    assert (status, server.answered, err.count("\n")) == (2, 2, 1)
    assert "easy in your seat against easy" in out
    assert not next(records.read("m.jsonl")).done


def test_the_table_waits_for_a_model_and_shows_only_its_name(server):
    catalog = make_catalog([server.spec("wait=0.01")], {2: Rules()}, 2, allow_pickle=False)
    assert (catalog.opponent, server.requests) == (server.model, [])
    view = View.from_text("hand: 4C 9H; others: 3; top: 9C")
    with closing(BotPool(catalog, timeout=0.001).make(server.model, FULL_SKILL)) as bot:
        assert action_text(asyncio.run(bot.move(view))) == "4C"
        server.fail_after(0, error(500))
        with pytest.raises(RunStopped):
            asyncio.run(bot.move(view))
