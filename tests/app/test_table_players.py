"""Players: signing in, what that opens, and the limits on guessing."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from command_helpers import run_command
from table_helpers import creation, seed_deals, serving

from eights_app._table.players import client_network

pytestmark = pytest.mark.usefixtures("cheap_hashes")


@pytest.fixture(autouse=True)
def _seeded(monkeypatch):
    seed_deals(monkeypatch, 34)


@pytest.fixture(scope="module")
def server():
    with serving(proxies=["127.0.0.1"]) as running:
        yield running


def sign_in(server, name, pin="1234", address="192.0.2.1"):
    return server.post("player/sign-in", {"x-forwarded-for": address}, name=name, pin=pin)


def held(player):
    return {"code": player.code, "token": player.token}


def test_another_device_finds_a_players_seats_and_matches_and_nobody_else_does(server):
    key, stranger = server.new_player("Zoë"), server.new_player("Stranger")
    player = server.create("Easy", name="Ignored", key=key, race=False)
    scores = player.finish_hand()["position"]["scores"]
    text = player.ask({"type": "record"})["text"]
    player.next_hand()

    other = sign_in(server, " ZOE\u0308 ").json()["key"]
    (seat,) = server.post("seats", key=other).json()["seats"]
    assert (seat["code"], seat["name"]) == (player.code, "Zoë")
    assert server.resume(SimpleNamespace(**seat)).state["you"] == 0
    (match,) = server.post("player/matches", key=other).json()["matches"]
    assert (match["names"], match["scores"]) == (["Zoë", "Easy"], scores)
    assert server.post("player/record", key=other, id=match["id"]).json()["text"] == text

    assert server.post("seats", key=stranger).json()["seats"] == []
    assert server.post("player/record", key=stranger, id=match["id"]).status_code == 404
    assert server.post("player/matches", key="none").status_code == 403
    assert "no seat" in server.refusal({"type": "resume", "code": player.code, "token": stranger})


def test_a_player_who_joins_twice_has_one_seat(server):
    key, host = server.new_player("Twice"), server.create(None, None)
    assert [server.join(host.code, key=key).state["you"] for _ in range(2)] == [1, 1]
    assert server.post("invitation", code=host.code).json() == {"host": "Ann", "started": False, "free": 1}


def test_a_guests_seat_of_the_same_name_becomes_the_players(server):
    own = server.create(None, name="dee")
    friend = server.join(own.code)
    key = server.new_player("Dee", seats=[held(own), held(friend)])
    assert own.ask()["token"] == key
    assert [seat["name"] for seat in server.post("seats", key=key).json()["seats"]] == ["dee"]
    server.post("player/sign-out", key=key)
    assert own.ask({"type": "ping"})["reason"] == "gone"
    assert "signed out" in server.refusal(creation("Easy") | {"key": key})
    left = server.post("seats", key=key, seats=[held(own), held(friend)]).json()
    assert (left["player"], [seat["name"] for seat in left["seats"]]) == (None, ["Bob"])


def test_a_new_pin_signs_out_the_other_devices(server):
    key = server.new_player("Eve")
    other = sign_in(server, "Eve").json()["key"]
    assert server.post("player/pin", key=key, pin="0000", new_pin="5678").status_code == 400
    assert server.post("player/pin", key=key, pin="1234", new_pin="5678").status_code == 200
    assert [server.post("seats", key=each).json()["player"] for each in (key, other)] == ["Eve", None]
    assert [sign_in(server, "Eve", pin).status_code for pin in ("1234", "5678")] == [400, 200]


def test_every_request_of_a_player_can_be_repeated(server):
    key, guest = "k" * 32, server.create(None, name="Ida")
    for route, body in [
        ("create", {"name": "Ida", "pin": "1234", "seats": [held(guest)]}),
        ("sign-in", {"name": "Ida", "pin": "1234"}),
        ("pin", {"pin": "1234", "new_pin": "5678"}),
        ("sign-out", {}),
    ]:
        assert [server.post(f"player/{route}", key=key, **body).status_code for _ in range(2)] == [200, 200]
    assert server.post("seats", key=guest.ask()["token"]).json()["player"] is None  # no second key is left


def test_an_adopted_match_keeps_the_time_at_which_it_ended(server):
    guest = server.create("Easy", name="Jo", race=False)
    guest.finish_hand()
    ended = time.time()
    key = server.new_player("Jo", seats=[held(guest)])
    (match,) = server.post("player/matches", key=key).json()["matches"]
    assert ended - 60 < match["ended"] <= ended


def test_bad_names_and_pins_make_no_player(server):
    server.new_player("Taken")
    for name, pin, cause in [
        ("TAKEN", "5678", "taken"),
        ("Ta\u200dken", "5678", "taken"),
        ("", "1234", "1 to 20"),
        ("New", "123", "4 to 128"),
        ("New", 1234, "not understood"),
        ("New", "x" * 9000, "4 to 128"),
    ]:
        assert cause in server.post("player/create", name=name, pin=pin).json()["message"]
    assert server.new_player("New")


def test_guesses_at_one_name_are_limited_even_when_sent_together_from_many_addresses(server):
    server.new_player("Flo")
    assert all(sign_in(server, "Flo").status_code == 200 for _ in range(6))
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda n: sign_in(server, "flo", "0000", f"198.51.100.{n}").status_code, range(8))
    assert sorted(answers) == [400] * 5 + [429] * 3
    assert "15 minutes" in sign_in(server, "Flo").json()["message"]


def test_guesses_from_one_address_are_limited_whatever_the_name(server):
    server.new_player("Gus")
    answers = [sign_in(server, f"Name {n}", address="203.0.113.1").status_code for n in range(21)]
    assert answers == [400] * 20 + [429]
    assert [sign_in(server, "Gus", address=f"203.0.113.{n}").status_code for n in (1, 2)] == [429, 200]


def test_only_a_trusted_proxy_names_the_address_and_a_limit_lapses(monkeypatch):
    clock = SimpleNamespace(time=lambda: 0)
    monkeypatch.setattr("eights_app._table.players.time", clock)
    with serving(guesses_by_address=((1, 60),), new_players_by_address=((1, 60),)) as server:
        assert [sign_in(server, "Ann", address=f"192.0.2.{n}").status_code for n in (1, 2)] == [400, 429]
        assert [server.post("player/create", name=name, pin="1234").status_code for name in "AB"] == [
            200,
            429,
        ]
        clock.time = lambda: 61
        assert sign_in(server, "A").status_code == 200


def test_one_ipv6_household_is_one_visitor():
    assert client_network("2001:db8::1") == client_network("2001:db8::2:2") != client_network("2001:db8:1::1")
    assert client_network("::ffff:192.0.2.1") == client_network("192.0.2.1") != client_network("192.0.2.2")


def test_a_restart_lifts_no_limit_but_the_owners_reset_does(tmp_path, monkeypatch, capsys):
    with serving(data=tmp_path) as server:
        key = server.new_player("Ann")
        for _ in range(5):
            sign_in(server, "Ann", "0000")
    with serving(data=tmp_path) as server:
        assert sign_in(server, "Ann").status_code == 429
        reset = ["serve", "--data", str(tmp_path), "--reset-pin"]
        status, _, complaint = run_command([*reset, "Anne"], monkeypatch, capsys)
        assert (status, "did you mean 'Ann'" in complaint) == (2, True)
        pin = re.search(r"\d{8}", run_command([*reset, "ann"], monkeypatch, capsys)[1])[0]
        assert server.post("seats", key=key).json()["player"] is None
        assert [sign_in(server, "Ann", each).status_code for each in ("1234", pin)] == [400, 200]
