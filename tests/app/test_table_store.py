"""Tables that outlast their server, and the file that holds them."""

import json
import math
import re
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from command_helpers import run_command
from filelock import FileLock
from table_helpers import finish_hand, seed_deals, serving

from eights_agents import load
from eights_app._table.limits import Limits
from eights_app._table.store import FILE_NAME, TableStore, claimed
from eights_env import InputError, Rules
from eights_env._rules import PRESETS

FIXTURE = Path(__file__).parents[1] / "fixtures" / "formats" / "store-v1.sqlite3"


@pytest.fixture(autouse=True)
def _seeded(monkeypatch):
    seed_deals(monkeypatch, 2**64 - 5)


def execute(folder, statement, *values):
    with closing(sqlite3.connect(folder / FILE_NAME)) as database, database:
        return database.execute(statement, values).fetchall()


def seen(player):
    return {part: player.state.get(part) for part in ("turn", "phase", "you", "host", "rules", "position")}


def resumption(player):
    return {"type": "resume", "code": player.code, "token": player.token}


def test_every_phase_under_every_preset_comes_back_as_it_was(tmp_path):
    with serving(data=tmp_path) as server:
        players = [server.create(None)]
        for race in (True, False):
            players += server.two_people(race=race)
            finish_hand(*players[-2:])
        for preset in PRESETS:
            offered = server.registry.catalog.options["presets"][preset]
            mover, _ = server.two_people(
                preset=preset, **{key: offered[key] for key in ("race", "draw_limit", "action_cards")}
            )
            assert Rules(**mover.state["rules"]) == Rules.preset(preset, players=2)
            mover.move()
            players.append(mover)
    with serving(data=tmp_path) as server:
        assert [seen(server.resume(player)) for player in players] == list(map(seen, players))


def test_a_table_outlives_its_bots_being_retrained_or_withdrawn(tmp_path):
    first, last = (type("Bot", (), {"act": lambda _, view, at=at: view.legal_actions[at]}) for at in (0, -1))
    with serving(
        {"Normal": first, "Mine": first}, {3: Rules(players=3, target=1000)}, data=tmp_path
    ) as server:
        player = server.create("Normal", "Mine")
        player.finish_hand()
        player.next_hand()
        player.until(lambda state: player.legal)
        record = player.ask({"type": "record"})["text"]
    with serving({"Normal": last}, data=tmp_path) as server:
        again = server.resume(player)
        assert seen(again) == seen(player)
        assert again.ask({"type": "record"})["text"] == record
        assert [seat["agent"] for seat in again.finish_hand()["seats"]] == [None, "Normal", "Normal"]


def test_a_bot_keeps_its_skill_through_a_restart_and_a_new_match(tmp_path):
    skills = []

    def make(skill=1):
        skills.append(skill)
        return load("easy", seed=0)

    offer = {"agents": {"Normal": make}, "offer": {"adjustable": ["Normal"]}, "data": tmp_path}
    with serving(**offer) as server:
        player = server.create("Normal", "Normal", skills=[40, 100], race=False)
        player.finish_hand()
    with serving(**offer) as server:
        again = server.resume(player)
        again.next_hand()
        assert [seat["name"] for seat in again.finish_hand()["seats"]] == ["Ann", "Normal 40%", "Normal"]
    assert sorted(skills) == [0.4, 0.4, 1, 1]


@pytest.mark.parametrize("version", [1, 2])
def test_a_store_of_each_version_opens(tmp_path, version, caplog):
    shutil.copy(FIXTURE.with_stem(f"store-v{version}"), tmp_path / FILE_NAME)
    with serving(data=tmp_path, stored_match=math.inf, stored_lobby=math.inf) as server:
        key = server.post("player/sign-in", name="ann", pin="4321").json()["key"]
        seats = server.post("seats", key=key).json()["seats"]
        assert [(seat["hand_number"], seat["over"]) for seat in seats] == [
            (None, False),
            (1, False),
            (0, True),
        ]
        guest = server.resume(SimpleNamespace(code=seats[1]["code"], token="guest"))
        assert guest.state["position"]["hands"] == [None, [10, 15, 17, 21, 23, 47, 51]]
        assert guest.state["stand_ins"] == ["", "17 moves by Normal"]
        (match,) = server.post("player/matches", key=key).json()["matches"]
        record = json.loads(server.post("player/record", key=key, id=match["id"]).json()["text"])
        assert (record["players"], record["scores"]) == (["Ann", "Hard 60%"], [6, 0])
        assert server.registry.snapshot(seats[2]["code"]).seats[1].skill == 60
        assert server.registry.snapshot(seats[2]["code"]).match.ended == pytest.approx(
            match["ended"], abs=1e-3
        )
    assert not caplog.text


def test_only_its_owner_can_read_the_store_and_it_holds_no_secret(tmp_path):
    folder = tmp_path / "new"
    with serving(data=folder) as server:
        secrets = ["open sesame", server.new_player("Ann", "open sesame"), server.create(None).token]
        files = list(folder.iterdir())
        assert len(files) == 4
        assert {stat.S_IMODE(path.stat().st_mode) for path in (folder, *files)} == {0o700, 0o600}
        assert not any(secret.encode() in file.read_bytes() for secret in secrets for file in files)
    assert execute(folder, "SELECT pin_hash FROM players")[0][0].startswith("$argon2id$v=19$m=65536,")
    (folder / FILE_NAME).chmod(0o644)  # as a backup may restore it
    with claimed(folder):
        assert stat.S_IMODE((folder / FILE_NAME).stat().st_mode) == 0o600


def test_a_second_server_on_the_default_folder_refuses_to_start(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("EIGHTS_DATA", str(tmp_path))
    with claimed(tmp_path):
        status, _, complaint = run_command(["serve", "--port", "0"], monkeypatch, capsys)
    assert (status, complaint.count("\n")) == (2, 1)
    assert re.search("another `eights serve`.*--data", complaint)


def test_a_store_is_not_upgraded_under_an_older_server(tmp_path):
    shutil.copy(FIXTURE, tmp_path / FILE_NAME)
    with (
        FileLock(tmp_path / "server.lock"),
        pytest.raises(InputError, match="restart"),
        claimed(tmp_path, True),
    ):
        pass
    assert (tmp_path / FILE_NAME).read_bytes() == FIXTURE.read_bytes()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: execute(folder, "PRAGMA user_version = 3"), "version 3"),
        (lambda folder: (folder / FILE_NAME).write_bytes(b""), "it is empty"),
        (lambda folder: execute(folder, "PRAGMA application_id = 7"), "another program"),
        (lambda folder: (folder / FILE_NAME).write_text("notes\n" * 100), "not a database"),
        (lambda folder: (folder / FILE_NAME).write_bytes(FIXTURE.read_bytes()[:3000]), "cannot open"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_and_left_as_it_is(tmp_path, spoil, cause):
    shutil.copy(FIXTURE, tmp_path / FILE_NAME)
    spoil(tmp_path)
    before = (tmp_path / FILE_NAME).read_bytes()
    with pytest.raises(InputError, match=cause), claimed(tmp_path):
        pass
    assert (tmp_path / FILE_NAME).read_bytes() == before


def test_a_damaged_table_is_refused_alone(tmp_path, caplog):
    changes = [
        "'{'",
        "replace(state, 'Ann', 'Anm')",
        "replace(state, 'Ann', CAST(x'41ee6e' AS TEXT))",
        *(
            f"json_set(state, '$.{part})"
            for part in (
                "match.actions', 'ff'",
                "match.scores[0]', 9",
                "host', 7",
                f"seats[0].player', json('{2**63}')",
            )
        ),
    ]
    with serving(data=tmp_path) as server:
        whole, *damaged = (server.create("Easy") for _ in range(len(changes) + 1))
    for player, change in zip(damaged, changes, strict=True):
        execute(tmp_path, f"UPDATE tables SET state = {change} WHERE code = ?", player.code)
    with serving(data=tmp_path) as server:
        assert f"{len(changes)} tables cannot be opened" in caplog.text
        assert all("damaged" in server.refusal(resumption(player)) for player in damaged)
        assert server.resume(whole).state["you"] == 0


def test_a_player_is_told_of_damage_to_their_table_their_match_and_their_pin(tmp_path, cheap_hashes):
    with serving(data=tmp_path) as server:
        key = server.new_player("Ann")
        code = server.create("Easy", key=key, race=False).finish_hand()["code"]
    execute(tmp_path, "UPDATE tables SET state = replace(state, 'Easy', 'Easz')")
    execute(tmp_path, "UPDATE finished SET ended = ended + 1")
    execute(tmp_path, "UPDATE players SET pin_hash = replace(pin_hash, 'v=19', 'v=18')")
    with serving(data=tmp_path) as server:
        assert server.post("seats", key=key).json()["damaged"] == [code]
        assert server.post("player/matches", key=key).json()["matches"] == [{"id": 1, "damaged": True}]
        assert "damaged" in server.post("player/sign-in", name="Ann", pin="1234").json()["message"]


def test_play_goes_on_while_saving_fails_and_the_next_save_catches_up(tmp_path, caplog):
    with serving(data=tmp_path) as server:
        player = server.create("Easy")
        player.until(lambda state: player.legal)
        execute(
            tmp_path, "CREATE TRIGGER full BEFORE INSERT ON tables BEGIN SELECT RAISE(FAIL, 'disk full'); END"
        )
        player.move()
        assert not player.until(lambda state: player.legal)["saved"]
        execute(tmp_path, "DROP TRIGGER full")
        player.move()
        assert player.until(lambda state: player.legal)["saved"]
        assert execute(tmp_path, "SELECT json_extract(state, '$.turn') FROM tables") == [
            (player.state["turn"],)
        ]
    assert caplog.text.count("disk full") == 1


def test_lobbies_expire_before_matches_and_make_way_for_them(tmp_path):
    with serving(data=tmp_path, stored_tables=3) as server:
        match, _, *lobbies = server.create("Easy"), *(server.create(None) for _ in range(3))
        assert {code for (code,) in execute(tmp_path, "SELECT code FROM tables")} == {
            player.code for player in (match, *lobbies)
        }
    for days, left in [(2, [(match.code,)]), (89, [])]:
        execute(tmp_path, "UPDATE tables SET touched = touched - ?", days * 86_400)
        with claimed(tmp_path) as store:
            TableStore(store, Limits()).prune()
        assert execute(tmp_path, "SELECT code FROM tables") == left
