"""A real table server on loopback, and a player that speaks to it as the page does."""

import json
import re
import select
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, nullcontext, suppress

import httpx
from command_helpers import hear_ctrl_c
from websockets.sync.client import connect

from eights_agents import load
from eights_app._table.catalog import Catalog
from eights_app._table.launch import listen_on, make_server
from eights_app._table.limits import Limits
from eights_app._table.match import TableMatch
from eights_app._table.server import make_app
from eights_app._table.store import claimed
from eights_env import Game, Rules
from eights_env._rules import goal_in_words, rules_in_words

PATIENCE = 60  # seconds, for a loaded machine


class Server:
    def __init__(self, port, registry):
        self.port, self.registry = port, registry
        self.url = f"http://127.0.0.1:{port}"
        self.players, self.http = [], httpx.Client(timeout=PATIENCE, trust_env=False, verify=False)

    def connect(self, **options):
        self.players.append(Player(f"ws://127.0.0.1:{self.port}/api/socket", **options))
        return self.players[-1]

    def post(self, route, headers=None, **body):
        return self.http.post(f"{self.url}/api/{route}", json=body, headers=headers)

    def new_player(self, name, pin="1234", **more):
        return self.post("player/create", name=name, pin=pin, **more).json()["key"]

    def close(self):
        for player in self.players:
            player.close()
        self.http.close()

    def create(self, *others, name="Ann", **choices):
        return self.connect().sit(creation(*others, name=name) | choices)

    def join(self, code, name="Bob", key=None):
        return self.connect().sit({"type": "join", "code": code, "name": name, "key": key})

    def resume(self, player):
        return self.connect().sit({"type": "resume", "code": player.code, "token": player.token})

    def leave(self, player):
        self.post("leave", code=player.code, token=player.token).raise_for_status()
        return player.ask()

    def refusal(self, hello):
        """Why this first message gets no seat."""
        player = self.connect()
        player.send(hello)
        answer = player.receive()
        assert answer["type"] == "closed"
        return answer["message"]

    def two_people(self, **choices):
        """Two people at a match that has started, the one to move first."""
        ann = self.create(None, **choices)
        bob = self.join(ann.code)
        ann.send({"type": "start"})
        for player in (ann, bob):
            player.until(lambda state: state["phase"] == "play")
        return (ann, bob) if ann.legal else (bob, ann)


def creation(*others, name="Ann"):
    choices = {"race": True, "draw_limit": None, "action_cards": False}
    return {"type": "create", "name": name, "others": list(others), **choices}


@contextmanager
def serving(
    agents=None, rules=None, names=(), any_address=False, data=None, port=0, proxies=(), offer=None, **limits
):
    """The three levels are all played by Easy, whose strength no test here depends on.

    `offer` has more fields for the Catalog.
    """
    makers = dict.fromkeys(("Easy", "Normal", "Hard"), lambda: load("easy", seed=0)) | (agents or {})
    game = Game(Rules(target=None, max_moves=1), seed=0)
    game.step(makers["Easy"]().act(game.view()))  # compile now, as the command does, and not on the clock
    catalog = Catalog(makers, rules or {size: Rules(players=size) for size in range(2, 7)}, **offer or {})
    limits = Limits(
        **{"between_messages": 0} | dict.fromkeys(("first_message", "bot_move", "absence"), PATIENCE) | limits
    )
    with listen_on("127.0.0.1", port) as listener, claimed(data) if data else nullcontext() as store:
        app = make_app(catalog, limits, names, any_address, store)
        running = make_server(app, limits, proxies)
        server = Server(listener.getsockname()[1], app.state.registry)
        thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield server
        finally:
            server.close()
            running.should_exit = True
            thread.join(PATIENCE)


@contextmanager
def serving_command(*arguments, before=hear_ctrl_c):
    """`eights serve` in a process of its own, which is the server's `process`."""
    command = [sys.executable, "-m", "eights_app", "serve", "--port=0", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, preexec_fn=before, **pipes) as process:
        try:
            found = re.search(r"http://127\.0\.0\.1:(\d+)/", process.stdout.readline())
            assert found, process.stderr.read()
            server = Server(int(found[1]), None)
            server.process = process
            yield server
            server.close()
        finally:
            process.kill()


class Relay:
    """Passes bytes to a server and back. It loses the next answer that holds `lose`, and all while `down`."""

    def __init__(self, server):
        self._target, self._listener = server.port, socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.lose, self.down = None, False
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.down = True
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._pass_on, args=self._listener.accept()[:1], daemon=True).start()

    def _pass_on(self, page):
        with suppress(OSError), page, socket.create_connection(("127.0.0.1", self._target)) as server:
            while not self.down:
                for source in select.select([page, server], [], [], 0.05)[0]:
                    if not (data := source.recv(65536)) or self.down:
                        return
                    if source is server and self.lose and self.lose in data:
                        self.lose = None
                        page.sendall(b"\xff")  # after a clean close, Chromium would repeat a request itself
                        return
                    (page if source is server else server).sendall(data)


def seed_deals(monkeypatch, seed):
    monkeypatch.setattr("eights_app._table.bots.seed_or_random", lambda _: 0)
    monkeypatch.setattr("eights_app._table.match.seed_or_random", lambda _: seed)


def deal_position(monkeypatch, text):
    """Every new match starts from this position."""

    def dealt(rules):
        match = TableMatch(rules)
        match.game = Game.from_text(f"{text}; moves: 0", rules, seed=0)
        match.show_next_hand()
        return match

    seed_deals(monkeypatch, 0)
    monkeypatch.setattr("eights_app._table.table.TableMatch", dealt)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Player:
    def __init__(self, url, **options):
        self._opening = connect(url, proxy=None, open_timeout=PATIENCE, max_queue=None, **options)
        self.socket = self._opening.__enter__()
        self.heard, self.state = [], None

    def close(self):
        self._opening.__exit__(None, None, None)

    def sit(self, hello):
        self.send(hello)
        seated = self.receive()
        assert seated["type"] == "seated", seated
        self.code, self.token = seated["code"], seated["token"]
        while self.receive()["type"] != "state":
            pass
        return self

    def send(self, message):
        self.socket.send(message if isinstance(message, str | bytes) else json.dumps(message))

    def receive(self):
        message = json.loads(self.socket.recv(PATIENCE))
        self.heard.append(message)
        if message["type"] == "state":
            self.state = message
        return message

    def until(self, wanted):
        while not wanted(self.state):
            self.receive()
        return self.state

    def ask(self, message=None):
        """The next message that is not a state."""
        if message is not None:
            self.send(message)
        while (answer := self.receive())["type"] == "state":
            pass
        return answer

    @property
    def legal(self):
        return self.state.get("position", {}).get("legal", [])

    def move(self, action=None):
        """Make this move or the first legal one, wait for its answer, and return the message sent."""
        action = self.legal[0] if action is None else action
        message = {"type": "move", "turn": self.state["turn"], "action": action}
        self.send(message)
        self.until(lambda state: state["turn"] > message["turn"])
        return message

    def finish_hand(self):
        while self.until(lambda state: state["phase"] == "result" or self.legal)["phase"] != "result":
            self.move()
        return self.state

    def next_hand(self):
        self.send({"type": "next", "turn": self.state["turn"]})
        return self.until(lambda state: state["phase"] == "play")


def finish_hand(*players):
    """Play the hand out with everyone in step."""
    while players[0].state["phase"] == "play":
        turn = next(player for player in players if player.legal).move()["turn"]
        for player in players:
            player.until(lambda state, turn=turn: state["turn"] > turn)


def assert_only_own_cards(messages, game):
    """Check every message to one seat against `game`, the server's own match, field by field."""
    logs, checked = game._logs, 0
    for message in messages:
        if message["type"] != "state":
            fields = {
                "seated": {"code", "token"},
                "advice": {"turn", "expert", "move", "sentence"},
                "refused": {"message"},
                "pong": (),
            }
            assert set(message) == {"type", *fields[message["type"]]}
            continue
        assert set(message) <= {
            *("type", "code", "turn", "phase", "rules", "goal", "help", "seats", "you", "host"),
            *("position", "events_from", "events", "winners", "results", "stand_ins", "saved", "expert"),
            "long_hand",
        }
        assert message["rules"] == game.rules.to_dict()
        assert message["goal"] == goal_in_words(game.rules)
        assert tuple(message["help"]) == rules_in_words(game.rules)
        for seat in message["seats"]:
            assert set(seat) == {"name", "person", "agent", "standing_in", "connected", "ready", "note"}
        if message["phase"] == "lobby":
            assert "position" not in message
            continue
        you, position = message["you"], message["position"]
        assert set(position) == {
            *("hand_number", "hands", "hand_sizes", "top", "suit", "stock_size", "scores"),
            *("current", "dealer", "direction", "penalty", "legal", "moves_left"),
        }
        log = logs[position["hand_number"]]
        moves = log.moves[: message["events_from"] + len(message["events"]) - 1]
        held = [list(hand) for hand in log.hands]
        for move in moves:
            held[move.seat] += move.cards
            if move.kind == "play":
                held[move.seat].remove(move.action)
        ended = message["phase"] == "result"
        if ended:
            assert len(moves) == game.results[position["hand_number"]].moves
        shown = [sorted(hand) if ended or seat == you else None for seat, hand in enumerate(held)]
        assert position["hands"] == shown
        assert {action for action in position["legal"] if action < 52} <= set(held[you])
        assert not position["legal"] or position["current"] == you
        for event in message["events"]:
            assert set(event) == {"kind", "seat", "action", "drew", "cards", "reshuffled", "effects"}
            if event["kind"] == "deal":
                assert event["cards"] == list(log.hands[you])
            elif event["seat"] != you:
                assert event["cards"] == []
        checked += 1
    assert checked
