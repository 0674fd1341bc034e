"""The table's server, through real connections on loopback."""

import io
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_helpers import (
    PATIENCE,
    assert_only_own_cards,
    creation,
    finish_hand,
    seed_deals,
    serving,
    wait_until,
)
from websockets.exceptions import ConnectionClosed, InvalidStatus

from eights_agents import load
from eights_app._table import messages
from eights_app._table.launch import make_catalog
from eights_app._table.positions import replay_as_json
from eights_env import Game, Rules, records

SEED = 987_654_321_987
# It fails if another match touches its class's memory.
SHARING = """
import time

class Sharing:
    seen = []

    def __init__(self, pick):
        self.own = []

    def reset(self, seed):
        self.own, Sharing.seen = [], []

    def act(self, view):
        self.own.append(view)
        Sharing.seen.append(view)
        time.sleep(0.002)
        assert list(map(id, Sharing.seen)) == list(map(id, self.own))
        return view.legal_actions[0]
"""


@pytest.fixture(autouse=True)
def _seeded(monkeypatch):
    seed_deals(monkeypatch, SEED)


@pytest.fixture(scope="module")
def server():
    with serving(names=["cards.test"]) as running:
        yield running


def fetch(server, path="/", method="GET", content=None, **headers):
    return httpx.request(
        method, server.url + path, headers=headers, content=content, timeout=PATIENCE, trust_env=False
    )


def game_at(server, player):
    return server.registry.tables[player.code].match.game


# Host, Origin and files


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost:1", "127.0.0.1", "[::1]:80", "LOCALHOST", "cards.test")),
        *((host, 403) for host in ("other.test", "localhost.other.test", "192.0.2.1", "localhost; x", "")),
    ],
)
def test_only_known_hosts_are_answered(server, host, status):
    assert fetch(server, host=host).status_code == status


def test_a_shared_server_answers_to_any_address_but_not_to_any_name():
    with serving(any_address=True) as server:
        assert fetch(server, host="192.0.2.1:8000").status_code == 200
        assert fetch(server, host="other.test:8000").status_code == 403


@pytest.mark.parametrize("origin", ["http://other.test", "null", "http://127.0.0.1:1"])
def test_other_origins_are_refused(server, origin):
    assert fetch(server, "/api/replay", "POST", origin=origin).status_code == 403
    with pytest.raises(InvalidStatus, match="403"):
        server.connect(origin=origin)
    assert server.connect(origin=server.url).sit(creation("Easy")).token


def test_the_page_has_a_strict_policy_and_only_its_own_files(server):
    policy = fetch(server).headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert fetch(server, "/static/main.js").headers["content-type"].startswith("text/javascript")
    for path in ("/static/..%2Fserver.py", "/static/server.py", "/docs", "/openapi.json"):
        assert fetch(server, path).status_code == 404


# Setting up


def test_choices_become_rules(server):
    player = server.create("Easy", "Hard", race=False, draw_limit=1, action_cards=True)
    assert Rules(**player.state["rules"]) == Rules.preset("action", players=3, target=None, draw_limit=1)
    assert [seat["name"] for seat in player.state["seats"]] == ["Ann", "Easy", "Hard"]


@pytest.mark.parametrize("agent", ["bot.py:Bot", "json:JSONDecoder", "cmd:echo", "search", "easy", ""])
def test_a_page_can_pick_only_listed_agents(server, agent):
    assert "not on offer" in server.refusal(creation(agent))


@pytest.mark.parametrize(
    ("hello", "cause"),
    [
        (creation(), "2 to 6 seats"),
        (creation(*["Easy"] * 6), "2 to 6 seats"),
        (creation("Easy") | {"draw_limit": 5}, "not on offer"),
        (creation("Easy") | {"preset": "rules.toml"}, "not on offer"),
        (creation("Easy", "Easy") | {"preset": "tiny"}, "has 2 seats"),
        (creation("Easy") | {"skills": [50]}, "no skill to set"),
        (creation("Easy") | {"skills": []}, "a skill for each"),
        (creation("Easy") | {"skills": [101]}, "not understood"),
        (creation("Easy") | {"seed": 1}, "not understood"),
        (creation("Easy", name="  "), "1 to 20"),
        (creation("Easy", name="x" * 21), "1 to 20"),
        (creation("Easy", name="a\x1b[2J"), "control"),
        (creation("Easy", name="a\u202eb"), "control"),
        ({"type": "join", "code": "NONE", "name": "Bob"}, "No table"),
        ({"type": "move", "turn": 1, "action": 52}, "seat first"),
        ("[" * 1000, "not understood"),
        (b"\xff", "not understood"),
    ],
)
def test_a_bad_first_message_makes_no_table(server, hello, cause):
    before = set(server.registry.tables)
    assert cause in server.refusal(hello)
    assert set(server.registry.tables) <= before


@given(
    st.dictionaries(
        st.sampled_from(["code", "name", "token", "turn", "action"]), st.text() | st.integers() | st.none()
    ),
    st.sampled_from(["create", "join", "resume", "move", "next", "back", "other"]),
)
def test_any_message_is_read_as_sent_or_refused(fields, kind):
    try:
        message = messages.parse(json.dumps({"type": kind, **fields}))
    except messages.Refusal:
        return
    assert message.type == kind
    assert message.model_fields_set == {"type", *fields}


def test_friends_take_free_seats_and_bots_take_the_rest(server):
    ann = server.create("Easy", None, None)
    bob = server.join(f" {ann.code[:4]}-{ann.code[4:]} ".lower(), name="ann")
    assert "Only the host" in bob.ask({"type": "start"})["message"]
    ann.send({"type": "start"})
    state = bob.until(lambda state: state["phase"] == "play")
    assert state["you"] == 2
    assert [seat["name"] for seat in state["seats"]] == ["Ann", "Easy", "ann 2", "Normal"]
    assert "already started" in server.refusal({"type": "join", "code": ann.code, "name": "Cy"})


def test_a_full_table_has_room_again_when_its_host_leaves(server):
    ann = server.create(None)
    bob = server.join(ann.code)
    assert "full" in server.refusal({"type": "join", "code": ann.code, "name": "Cy"})
    assert server.leave(ann)["reason"] == "left"
    bob.until(lambda state: state["host"] == state["you"])
    assert server.join(ann.code, "Cy").state["you"] == 0


# Tokens and turns


def test_only_its_token_gets_a_seat_back(server):
    mover, waiter = server.two_people()
    assert mover.token != waiter.token
    assert len(mover.token) >= 32
    assert mover.token not in json.dumps(waiter.heard)
    for token in ("", "é", mover.token[:-1], server.create("Easy").token):
        assert "no seat" in server.refusal({"type": "resume", "code": mover.code, "token": token})
    again = server.resume(mover)
    assert again.state["position"] == mover.state["position"]
    assert mover.ask()["reason"] == "elsewhere"
    again.move()


def test_a_repeated_create_or_join_leads_to_the_same_seat(server):
    for others in (["Easy"], [None]):
        first, again = (server.create(*others, token=f"{others}" * 6) for _ in range(2))
        assert (again.code, again.token, again.state["turn"] >= first.state["turn"]) == (
            first.code,
            first.token,
            True,
        )
    hello = {"type": "join", "code": again.code, "token": "b" * 32}
    for name in ("Bob", "Bob", "Robert"):
        assert [seat["name"] for seat in server.connect().sit(hello | {"name": name}).state["seats"]] == [
            "Ann",
            name,
        ]
    assert "not understood" in server.refusal(hello | {"name": "Cy", "token": "short"})


def test_only_a_choice_moves_a_seat_to_another_tab_even_after_a_restart(tmp_path):
    with serving(data=tmp_path) as server:
        seat = server.create("Easy", tab="A")
        held = {"code": seat.code, "token": seat.token}
        server.connect().sit({"type": "resume", "tab": "B", **held})
    with serving(data=tmp_path) as server:
        unasked = {"type": "resume", "automatic": True, **held}
        assert "another window" in server.refusal(unasked | {"tab": "A"})
        server.post("leave", tab="A", **held)  # pressed while offline, before B played on
        server.connect().sit(unasked | {"tab": "B"})
        assert [server.post("leave", tab="B", **held).status_code for _ in range(2)] == [200, 200]
        assert "No table" in server.refusal(unasked | {"tab": "B"})


def test_wrong_moves_change_nothing(server):
    mover, waiter = server.two_people()
    game = game_at(server, mover)
    good = {"type": "move", "turn": mover.state["turn"], "action": mover.legal[0]}
    before = game.to_text()
    for player, message, cause in [
        (waiter, good, "not your turn"),
        (waiter, good | {"seat": mover.state["you"]}, "not understood"),
        (mover, good | {"turn": good["turn"] + 1}, "moved on"),
        (mover, good | {"action": 58}, "no last-card call"),
        *((mover, good | {"action": action}, "not understood") for action in (59, -1, 10**30)),
        (mover, good | {"action": True}, "not understood"),
        (mover, {"type": "next", "turn": good["turn"]}, "no deal"),
        (mover, {"type": "start"}, "already started"),
        (mover, creation("Easy"), "already have"),
    ]:
        assert cause in player.ask(message)["message"]
    advice = waiter.ask({"type": "advice", "turn": good["turn"]})
    assert "not your turn" in advice["fault"]
    assert "move" not in advice
    assert game.to_text() == before


def test_a_move_sent_twice_counts_once_even_if_it_is_legal_twice():
    with serving(rules={2: Rules(voluntary_draw="free")}) as server:
        mover, _ = server.two_people()
        draw = {"type": "move", "turn": mover.state["turn"], "action": 52}
        mover.send(draw)
        assert "moved on" in mover.ask(draw)["message"]
        assert 52 in mover.legal
        assert len(game_at(server, mover).view(mover.state["you"]).hand) == 8


# What a seat is shown


@pytest.mark.parametrize(
    "rules",
    [
        Rules(players=3, target=1000),
        Rules.preset("action", players=3, decks=2, last_card_penalty=2, target=1000),
        Rules(players=3, hand_size=14, empty_stock="end", target=10_000),
        Rules(players=3, max_moves=7, target=1000),
    ],
)
def test_no_message_holds_a_hidden_card_or_the_seed(rules):
    with serving(rules={3: rules}) as server:
        player = server.create("Easy", "Normal", action_cards=bool(rules.skip_rank))
        for _ in range(3):
            player.finish_hand()
            player.next_hand()
        assert_only_own_cards(player.heard, game_at(server, player))
        assert str(SEED) not in json.dumps(player.heard)


def test_the_deal_waits_until_everyone_has_seen_the_result(server):
    ann, bob = server.two_people(race=True)
    finish_hand(ann, bob)
    result, position = ann.state["results"][0], ann.state["position"]
    assert ann.state["events"][-1]["action"] == position["top"]
    assert position["hands"][result["winners"][0]] == []
    assert position["scores"] == result["gains"]
    ann.send({"type": "next", "turn": ann.state["turn"]})
    bob.until(lambda state: any(seat["ready"] for seat in state["seats"]))
    bob = server.resume(bob)
    assert (bob.state["phase"], bob.state["position"]) == ("result", position)
    assert bob.next_hand()["events"][0]["kind"] == "deal"


def test_a_finished_match_can_be_played_again(server):
    player = server.create("Easy", race=False)
    assert player.finish_hand()["winners"]
    state = player.next_hand()
    assert (state["position"]["scores"], state["results"], state["winners"]) == ([0, 0], [], [])


def test_a_record_holds_finished_hands_only():
    with serving(rules={2: Rules(target=10_000)}) as server:
        player = server.create("Easy")
        assert "until a hand has ended" in player.ask({"type": "record"})["message"]
        for hands in (1, 2):
            player.finish_hand()
            text = player.ask({"type": "record"})["text"]
            player.next_hand()
            player.until(lambda state: player.legal)
            player.move()
            assert player.ask({"type": "record"})["text"] == text
            (record,) = records.read(io.BytesIO(text.encode()))
            assert len(json.loads(text)["hands"]) == hands
            assert record.results == game_at(server, player).results
            assert (record.players, record.done) == (("Ann", "Easy"), False)
            assert record.rules == game_at(server, player).rules
            replayed = fetch(server, "/api/replay", "POST", text).json()
            assert (len(replayed["hands"]), replayed["winners"]) == (hands, [])


# People and bots that go missing


def test_a_bot_stands_in_for_a_dropped_friend_until_they_return():
    with serving(absence=0.05, rules={2: Rules(target=10_000)}) as server:
        gone, stays = server.two_people()
        gone.close()
        stays.finish_hand()
        assert stays.next_hand()["seats"][gone.state["you"]]["agent"] == "Normal"
        back = server.resume(gone).state
        assert back["you"] == gone.state["you"]
        assert back["seats"][back["you"]]["agent"] is None


def test_a_bot_stands_in_for_a_silent_friend_but_nobody_hurries_a_lone_player():
    with serving(silence=0.05) as server:
        alone = server.create("Easy")
        alone.until(lambda state: alone.legal)
        silent, other = server.two_people()
        other.finish_hand()
        you = silent.until(lambda state: state["phase"] == "result")["you"]
        assert silent.state["seats"][you]["agent"] == "Normal"
        silent.send({"type": "back"})
        silent.until(lambda state: state["seats"][you]["agent"] is None)
        assert server.resume(alone).state["turn"] == alone.state["turn"]


def test_whoever_returns_is_told_that_a_bot_moved_and_the_record_says_so():
    with serving(absence=0.05, rules={2: Rules(target=10_000)}) as server:
        gone, stays = server.two_people()
        gone.close()
        stays.finish_hand()
        you = gone.state["you"]
        moves = sum(move.seat == you for move in game_at(server, stays)._logs[0].moves)
        back = server.resume(gone)
        assert f"{moves} moves for you" in back.heard[1]["message"]
        assert [message["type"] for message in server.resume(gone).heard] == ["seated", "state"]
        names = json.loads(stays.ask({"type": "record"})["text"])["players"]
        assert names[you] == f"{gone.state['seats'][you]['name']} ({moves} moves by Normal)"


def test_a_winner_who_leaves_keeps_the_credit_until_the_next_match(server):
    players = server.two_people(race=False)
    finish_hand(*players)
    winner, other = sorted(players, key=lambda player: player.state["you"] not in player.state["winners"])
    server.leave(winner)
    assert json.loads(other.ask({"type": "record"})["text"])["players"] == ["Ann", "Bob"]
    assert [seat["name"] for seat in other.state["seats"]] == ["Ann", "Bob"]
    assert other.next_hand()["seats"][winner.state["you"]]["name"] == "Normal"


def test_a_finished_match_waits_for_a_reader_but_not_for_someone_who_has_gone():
    with serving(absence=0) as server:
        reader, eager = server.two_people(race=False)
        finish_hand(reader, eager)
        table = server.registry.tables[reader.code]
        eager.send({"type": "next", "turn": eager.state["turn"]})
        eager.until(lambda state: state["seats"][state["you"]]["ready"])
        table.waiting_since -= 10 * server.registry.limits.silence
        wake(table, eager)
        assert (table.phase, table.seats[reader.state["you"]].agent) == ("result", None)
        reader.close()
        eager.until(lambda state: state["phase"] == "play")
        assert "won the last match" in server.resume(reader).heard[1]["message"]


def wake(table, player):
    """Have the table look at its clocks, and wait until it has."""
    table.changed.set()
    for _ in range(2):
        player.ask({"type": "ping"})
    assert not table.changed.is_set()


def test_a_host_who_drops_stays_host_for_a_while(server):
    ann = server.create(None)
    bob, table = server.join(ann.code), server.registry.tables[ann.code]
    ann.close()
    assert bob.until(lambda state: not state["seats"][0]["connected"])["host"] == 0
    assert "Only the host" in bob.ask({"type": "start"})["message"]
    table.seats[0].gone_since = table.waiting_since = (
        table.waiting_since - server.registry.limits.host_absence
    )
    wake(table, bob)
    assert bob.state["host"] == 1


def test_only_the_host_frees_a_seat_and_only_in_the_lobby(server):
    ann = server.create(None)
    bob = server.join(ann.code)
    assert "Only the host" in bob.ask({"type": "free", "name": "Ann"})["message"]
    assert "Nobody else" in ann.ask({"type": "free", "name": "Ann"})["message"]
    ann.send({"type": "free", "name": "Bob"})
    assert bob.ask()["reason"] == "freed"
    assert "no seat" in server.refusal({"type": "resume", "code": bob.code, "token": bob.token})
    server.join(ann.code, "Cy")
    ann.send({"type": "start"})
    assert "already started" in ann.ask({"type": "free", "name": "Cy"})["message"]


def test_leaving_gives_the_seat_to_a_bot_and_the_last_to_leave_closes_the_table(server):
    leaves, stays = server.two_people()
    server.leave(leaves)
    assert not stays.finish_hand()["seats"][leaves.state["you"]]["person"]
    assert "no seat" in server.refusal({"type": "resume", "code": leaves.code, "token": leaves.token})
    server.leave(stays)
    wait_until(lambda: stays.code not in server.registry.tables)


def bot(act):
    return type("Bot", (), {"act": staticmethod(act), "remembers": False})


@pytest.mark.parametrize(
    "maker",
    [
        bot(lambda view: {}[f"secret {view.hand}"]),
        bot(lambda view: sys.exit("secret")),
        bot(lambda view: "secret"),
        bot(lambda view: None),
        bot(lambda view: 58),
        lambda: load("secret.py:Missing"),
    ],
)
def test_a_failed_bot_is_replaced_and_only_the_log_says_why(maker, caplog):
    with serving({"Mine": maker}) as server:
        player = server.create("Mine")
        seat = player.finish_hand()["seats"][1]
    assert seat["agent"] == "Easy"
    assert "Mine failed" in seat["note"]
    assert "Mine failed" in caplog.text
    assert "secret" not in json.dumps(player.heard)


def test_a_users_bot_has_an_instance_for_each_seat_and_match_which_is_reset_and_sees_its_history():
    lives = []

    class Remembering:
        def reset(self, seed):
            lives.append(seats := set())
            self.seats = seats

        def act(self, view):
            assert view.history[0].kind == "deal"
            self.seats.add(view.seat)
            return view.legal_actions[0]

    Remembering.side_by_side = True
    with serving({"Mine": Remembering}) as server:
        player = server.create("Mine", "Mine", race=False)
        player.finish_hand()
        player.next_hand()
        assert not any(seat["note"] for seat in player.finish_hand()["seats"])
    assert sorted(map(list, lives)) == [[1], [1], [2], [2]]


def test_bots_that_share_a_memory_play_at_tables_side_by_side_as_each_would_alone(tmp_path):
    (tmp_path / "sharing.py").write_text(SHARING)
    specs = [f"{tmp_path}/sharing.py:Sharing(pick={pick})" for pick in (0, 1)]
    catalog = make_catalog(specs, {2: Rules(max_moves=30)}, 2, allow_pickle=False)
    names = [name for name in catalog.agents if name.startswith("Sharing")]
    agents, offer = {name: catalog.agents[name] for name in names}, {"locks": catalog.locks}
    with serving(agents, catalog.rules, offer=offer) as server, ThreadPoolExecutor(4) as pool:
        ends = list(pool.map(lambda name: server.create(name).finish_hand(), names * 2))
    assert [state["seats"][1]["agent"] for state in ends] == names * 2  # so none has failed


def test_stuck_bots_hold_up_no_other_table():
    release, stuck = threading.Event(), []
    with serving({"Stuck": bot(lambda view: stuck.append(view) or release.wait())}) as server:
        tables = 40  # more than a default pool has threads
        for _ in range(tables):
            player = server.create("Stuck")
            player.until(lambda state: state["phase"] == "play")
            while player.legal:
                player.move()
        wait_until(lambda: len(stuck) == tables)
        assert server.create("Easy").finish_hand()["results"]
    release.set()


def test_a_bot_that_overruns_is_replaced_and_closed():
    release, closed = threading.Event(), threading.Event()
    slow = bot(lambda view: release.wait())
    slow.close = staticmethod(closed.set)
    with serving({"Slow": slow}, bot_move=2) as server:
        assert server.create("Slow").finish_hand()["seats"][1]["agent"] == "Easy"
    release.set()
    assert closed.wait(PATIENCE)


# Limits


def test_abandoned_lobbies_make_room_at_once_and_can_still_be_returned_to():
    with serving(tables=2) as server:
        abandoned = []
        for _ in range(4):
            abandoned.append(server.create(None))
            abandoned[-1].close()
            wait_until(lambda: server.registry.tables[abandoned[-1].code].seats[0].connection is None)
        assert server.resume(abandoned[0]).state["phase"] == "lobby"
        server.create("Easy")
        assert "limit of 2 tables" in server.refusal(creation("Easy"))


def test_a_full_server_unloads_a_table_whose_people_do_nothing():
    with serving(tables=1, idle_table_when_full=0) as server:
        first = server.create(None)
        server.create(None)
        assert first.ask()["reason"] == "paused"


def test_one_address_can_open_only_so_many_tables_but_can_still_join_and_return():
    with serving(new_tables_by_address=((2, 3600),), proxies=["127.0.0.1"]) as server:
        assert "not on offer" in server.refusal(creation("Nobody"))  # which is not counted
        first, _ = server.create(None), server.create(None)
        assert "Too many tables" in server.refusal(creation("Easy"))
        assert server.join(first.code).token != server.resume(first).token
        assert server.connect(additional_headers={"X-Forwarded-For": "192.0.2.1"}).sit(creation("Easy")).token


def test_sockets_count_towards_the_limit_of_connections():
    with serving(connections=10) as server:
        seated = [server.create(None) for _ in range(9)]
        assert server.connect().receive()["reason"] == "busy"
        seated[0].close()
        wait_until(lambda: server.registry.tables[seated[0].code].seats[0].connection is None)
        assert server.resume(seated[0]).token


def test_an_expiring_table_tells_its_players():
    with serving(idle_table=0.05) as server:
        assert "idle" in server.create(None).ask()["message"]


def test_an_oversized_message_drops_the_connection_but_keeps_the_seat(server):
    player = server.create(None)
    with pytest.raises(ConnectionClosed, match="1009"):
        player.ask("x" * (server.registry.limits.message_bytes + 1))
    assert server.resume(player).state["you"] == 0


def test_a_connection_that_takes_no_seat_is_closed():
    with serving(first_message=0.05) as server, pytest.raises(ConnectionClosed):
        server.connect().receive()


# Replays


def played(rules, moves=10**9):
    game, agent = Game(rules, seed=3), load("easy", seed=0)
    while not game.done and (moves := moves - 1) >= 0:
        game.step(agent.act(game.view()))
    return game


@pytest.mark.parametrize(
    "rules", [Rules(players=8), Rules(hand_size=20, empty_stock="end", target=500), Rules(target=None)]
)
def test_a_replay_shows_every_move_and_how_each_hand_was_left(server, rules):
    game = played(rules)
    match = fetch(server, "/api/replay", "POST", records.Record.from_game(game).to_text()).json()
    assert [len(steps) - 1 for steps in match["hands"]] == [result.moves for result in game.results]
    for steps, log in zip(match["hands"], game._logs, strict=True):
        held = [list(hand) for hand in log.hands]
        for step, move in zip(steps[1:], log.moves, strict=True):
            held[move.seat] = sorted([*held[move.seat], *move.cards])
            if move.kind == "play":
                held[move.seat].remove(move.action)
            assert step["position"]["hands"] == held
    assert match["hands"][-1][-1]["position"]["scores"] == list(game.scores)


def test_a_replay_copies_the_game_for_each_hand_and_not_for_each_move(monkeypatch):
    game, copies, copy = played(Rules()), [], Game.copy
    text = records.Record.from_game(game).to_text()
    monkeypatch.setattr(Game, "copy", lambda game: copies.append(game) or copy(game))
    replay_as_json(text.encode(), 20_000)
    assert len(copies) <= len(game.results) + 1


def test_a_forfeited_match_replays(server):
    game = played(Rules(), moves=3)
    game.forfeit()
    match = fetch(server, "/api/replay", "POST", records.Record.from_game(game).to_text()).json()
    assert match["hands"][0][-1]["event"]["kind"] == match["results"][0]["ending"] == "forfeit"


def test_bad_uploads_name_the_cause():
    text = records.Record.from_game(played(Rules(), moves=6)).to_text()
    with serving(upload_bytes=2000, replay_moves=5) as server:
        for content, status, cause in [
            (b"", 400, "no match"),
            (b"\x89PNG", 400, "line 1"),
            (text[:100], 400, "cut short"),
            (text, 400, "5 moves"),
        ]:
            response = fetch(server, "/api/replay", "POST", content)
            assert response.status_code == status
            assert cause in response.json()["message"]
        assert fetch(server, "/api/replay", "POST", iter([b" " * 1500] * 2)).status_code == 413
