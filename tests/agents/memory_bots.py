"""One strategy, with its memory in every sort of place. It counts its moves of the match, and plays by the count."""

import json
import os
import sys
from pathlib import Path

COUNT = 0


def pick(legal, count):
    cards = [action for action in legal if action not in (52, "draw")] or legal
    return cards[count % len(cards)]


def is_first_turn(view):
    return view.hand_number == 0 and all(event.seat != view.seat for event in view.history[1:])


class InInstance:
    """It has no `reset`, so it must be made anew for each match."""

    count = 0

    def act(self, view):
        self.count += 1
        return pick(view.legal_actions, self.count)


class InHelper:
    def __init__(self):
        self.notes = {"count": 0}

    def reset(self, seed):
        self.notes["count"] = 0

    def act(self, view):
        self.notes["count"] += 1
        return pick(view.legal_actions, self.notes["count"])


class InClass(InHelper):
    notes = {"count": 0}  # noqa: RUF012

    def __init__(self):
        pass


class InModule:
    def reset(self, seed):
        global COUNT
        COUNT = 0

    def act(self, view):
        global COUNT
        COUNT += 1
        return pick(view.legal_actions, COUNT)


class InFile:
    """The count is the file's size."""

    def reset(self, seed):
        Path(os.environ["COUNT_FILE"]).unlink(missing_ok=True)

    def act(self, view):
        with Path(os.environ["COUNT_FILE"]).open("ab") as file:
            file.write(b".")
            return pick(view.legal_actions, file.tell())


def in_closure():
    count = 0

    def act(view):
        nonlocal count
        count = 1 if is_first_turn(view) else count + 1
        return pick(view.legal_actions, count)

    return act


class InHistory:
    """In a single hand, the history holds the count."""

    def act(self, view):
        return pick(view.legal_actions, 1 + sum(event.seat == view.seat for event in view.history[1:]))


class DeclaresNoMemory(InHistory):
    remembers = False


class DeclaresOwnMemory(InHelper):
    side_by_side = True


class FalselyDeclaresNoMemory(InHelper):
    remembers = False


class FalselyDeclaresOwnMemory(InModule):
    side_by_side = True


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        COUNT = COUNT + 1 if message["type"] == "move" else 0
        if message["type"] == "hello":
            print(json.dumps({"protocol": 1}), flush=True)
        elif message["type"] == "move":
            print(json.dumps({"id": message["id"], "action": pick(message["legal"], COUNT)}), flush=True)
