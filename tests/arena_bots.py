"""Bots, good and bad, that the arena's tests load by file or use as objects."""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

FILE = Path(__file__)


def spec(name):
    return f"{FILE}:{name}"


def command(manner):
    return f'cmd:"{sys.executable}" -S "{FILE}" {manner}'


def assert_all_end(pids):
    import psutil

    def running(pid):
        try:
            return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 20
    while any(map(running, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert pids
    assert not any(map(running, pids))


class First:
    def act(self, view):
        return view.legal_actions[0]


class FirstInBatches(First):
    def act_batch(self, observations, masks):
        return masks.argmax(axis=1)

    def reset(self, seed):
        pass


class Chatty:
    """Prints, and leans on the global generator."""

    def act(self, view):
        print("thinking \x1b[2J")
        os.write(1, b"hard\n")
        return random.choice([action for action in view.legal_actions if action != 52] or [52])


class Historian:
    """Its move depends on all that a view holds."""

    def act(self, view):
        state = repr((view.history, view.hand, view.scores, view.discards, view.rules)).encode()
        cards = [action for action in view.legal_actions if action != 52] or [52]
        return cards[(sum(state) + int(view.observation.sum()) + int(view.action_mask.sum())) % len(cards)]


class Forgetful(First):
    """Has no reset, and fails if it is kept for a second match."""

    seat = None

    def act(self, view):
        now = view.seat, view.hand_number, len(view.history)
        assert self.seat is None or (now[0] == self.seat and now > self.last)
        self.seat, self.last = view.seat, now
        return super().act(view)


class BadInSeatZero(First):
    """Fails in the way that the environment says, in half of its games."""

    def act(self, view):
        return (
            super().act(view) if view.seat else misbehave(os.environ["ARENA_TEST_FAULT"], view.legal_actions)
        )


class Raises:
    def act(self, view):
        return {}["oops"]


class BatchesBadly(FirstInBatches):
    """Fails whenever it holds the two of clubs and the two of diamonds."""

    def act(self, view):
        return self.act_batch(view.observation[None], view.action_mask[None])[0]

    def act_batch(self, observations, masks):
        assert not observations[:, :2].all(axis=1).any()
        return masks.argmax(axis=1)


class NoAct:
    pass


class NeedsArguments(First):
    def __init__(self, depth):
        pass


class ForgotSelf:
    def act(view):
        return 52


def misbehave(fault, legal):
    if fault == "spawn":
        child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(120)"])
        with Path(os.environ["ARENA_TEST_PIDS"]).open("a") as file:
            file.write(f"{os.getpid()} {child.pid}\n")
    if fault in ("hang", "spawn"):
        time.sleep(120)
    if fault == "crash":
        os._exit(3)
    if fault == "quit":
        sys.exit(4)
    if fault == "input":
        input()
    while fault == "flood":
        print("x" * 1000, end="")
    while fault == "flood-stderr":
        print("x" * 1000, file=sys.stderr)
    if fault == "prose":
        print("let me think")
    return {"illegal": "call", "nothing": None}.get(fault, legal[0])


def speak(manner):
    """The `cmd:` protocol, misbehaving in seat 0."""
    seen = []
    for line in sys.stdin:
        message = json.loads(line)
        if message["type"] == "hello":
            answer = {"protocol": 2 if manner == "future" else 1, "observation": manner == "spy"}
        elif message["type"] == "move":
            action = message["legal"][0] if message["seat"] else misbehave(manner, message["legal"])
            answer = {"id": message["id"] - (manner == "stale" and not message["seat"]), "action": action}
        seen.append(message)
        if manner == "spy":
            Path(os.environ["ARENA_TEST_LOG"]).write_text(json.dumps(seen))
        if message["type"] != "start":
            print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    speak(sys.argv[1])
