"""`eights serve`, from its flags to a running table."""

import os
import resource
import signal
import socket
import sys
import time
from contextlib import ExitStack, suppress

import httpx
import pytest
from table_helpers import PATIENCE, creation, serving_command, wait_until

from eights_agents._outside.specs import parse_spec
from eights_app._cli import main
from eights_app._flags import RuleFlags
from eights_app._table import launch
from eights_app._table.catalog import BUILT_IN, Catalog
from eights_app._table.launch import listen_on
from eights_app._table.messages import Create
from eights_env import Rules

BOT = "class First:\n    def act(self, view):\n        return view.legal_actions[0]\n"


def test_the_command_serves_its_rules_and_agents_and_outlives_being_killed(tmp_path):
    (tmp_path / "mine.py").write_text(BOT)
    with serving_command(f"{tmp_path}/mine.py:First", "hard", "--players=3", "--set=target=300") as server:
        assert os.environ["EIGHTS_DATA"] in server.process.stdout.readline()
        options = server.http.get(f"{server.url}/api/options").json()
        offer = options["presets"][options["preset"]]
        assert offer["agents"] == ["Easy", "Normal", "Hard", "First"]
        assert (options["opponent"], options["players"], offer["targets"]["3"]) == ("First", 3, 300)
        assert (options["preset"], options["adjustable"]) == ("house rules", ["Normal", "Hard"])
        assert not any(
            seat["note"] for seat in server.create("First", "Normal", "Hard").finish_hand()["seats"]
        )
        players = server.two_people()
        turn = players[0].move()["turn"]
        players[1].until(lambda state: state["turn"] > turn)
        server.process.kill()
        assert "Traceback" not in server.process.stderr.read()

    with serving_command() as server:
        for player in players:
            again = server.resume(player).state
            assert all(again[part] == player.state[part] for part in ("turn", "position", "rules"))
        server.process.send_signal(signal.SIGINT)
        assert server.process.communicate(timeout=PATIENCE)[1] == ""
        assert server.process.returncode == 0


@pytest.mark.parametrize("hard", [1024, 256])
def test_more_connections_than_the_limit_on_open_files_do_not_stop_the_page(hard, tmp_path):
    def answers():
        with suppress(httpx.TransportError):
            return server.http.get(server.url, headers={"connection": "close"}).status_code == 200

    limited = {"before": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard))}
    with serving_command("--data", tmp_path, **limited) as server, ExitStack() as visitors:
        wait_until(answers)
        for _ in range(260):
            visitors.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        assert answers() or hard == 256
        wait_until(lambda: time.sleep(0.2) or answers())  # connections that say nothing are dropped
        server.process.kill()
        assert server.process.stderr.read().count("\n") < 100


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--port", "70000"], "--port must be"),
        (["--port", "{taken}"], "cannot listen on 127.0.0.1 port"),
        (["--port", "0", "nobody"], "unknown agent"),
        (["--port", "0", "missing.py:Bot"], "no such file"),
        (["--set", "targe=1"], "did you mean 'target'"),
        (["--host", "é" * 70], "--host takes"),
        (["--host", "\udcff"], "--host takes"),
        (["--allow-host", "https://cards.test/"], "--allow-host takes a name"),
        (["--trust-proxy", "cards.test"], "--trust-proxy takes an address"),
        (["--port", "0", "--data", " "], "--data takes a folder"),
        (["--port", "0", "--data", __file__], "it is a file"),
        (["--reset-pin", "Ann", "--data", f"{__file__}.missing"], "no players"),
    ],
)
def test_bad_flags_get_one_line(arguments, cause, monkeypatch, capsys):
    with listen_on("127.0.0.1", 0) as taken:
        words = [word.format(taken=taken.getsockname()[1]) for word in arguments]
        monkeypatch.setattr(sys, "argv", ["eights", "serve", *words])
        with pytest.raises(SystemExit, match="2"):
            main()
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_preset_follows_the_number_of_seats():
    by_size, usual = launch.rules_by_size(RuleFlags("eight-card", settings=["players=7"]))
    assert usual == 7
    assert by_size == {size: Rules.preset("eight-card", players=size) for size in range(2, 8)}


def test_sizes_that_cannot_be_dealt_are_not_offered():
    assert set(launch.rules_by_size(RuleFlags(settings=["hand_size=12"]))[0]) == {2, 3}


def test_the_forms_defaults_give_exactly_the_commands_rules():
    rules = Rules(target=None, draw_limit=3, skip_rank="Q", scoring="penalty")
    catalog = Catalog(BUILT_IN, {2: rules})
    offer = catalog.options["presets"]["house rules"]
    defaults = {name: offer[name] for name in ("race", "draw_limit", "action_cards")}
    assert catalog.rules_for(Create(**creation("Easy") | defaults)) == rules
    assert catalog.rules_for(Create(**creation("Easy"))) == Rules(scoring="penalty")


def test_labels_show_no_folder_or_argument(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run7").mkdir()
    for name in ("run7/policy.safetensors", "run7/bot.js", "run7/mine.py"):
        (tmp_path / name).touch()
    specs = ["run7", "cmd:node run7/bot.js --key=1", "run7/mine.py", "pack.bots:Greedy", "search"]
    assert [launch._label(parse_spec(spec)) for spec in specs] == ["run7", "bot", "mine", "Greedy", "Search"]


def test_a_sockets_refusal_is_told_in_its_own_words(monkeypatch):
    def refuse(*_, **__):
        raise OSError(10048, "Only one usage of each address (while attempting to bind on address ())")

    monkeypatch.setattr(socket, "create_server", refuse)  # as on Windows, whose codes are not errno's
    with pytest.raises(ValueError, match=r"port 8000: Only one usage of each address$"):
        listen_on("127.0.0.1", 8000)
