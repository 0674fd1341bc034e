"""Positions as a game maker would describe them, and a way to put them to an exported module."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest

from eights_agents import load
from eights_env import Game
from eights_env.cards import SUIT_NAMES, action_text

_ASK = """
import { readFileSync } from "node:fs";
import { Bot, observe } from "./eights.js";
const [input, plain] = [JSON.parse(readFileSync(0)), (_, value) => (ArrayBuffer.isView(value) ? [...value] : value)];
const attempt = (act) => { try { return act(); } catch ({ field, message }) { return { field, message }; } };
console.log(JSON.stringify(%s, plain));
"""


def need_node():
    if not shutil.which("node"):
        (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)("node is not on PATH")


def in_node(folder, expression, given=None):
    """The value of an expression in `Bot`, `observe`, `attempt` and `input`, which is `given`."""
    need_node()
    words = ["node", "--input-type=module", "-e", _ASK % expression]
    return json.loads(subprocess.check_output(words, input=json.dumps(given).encode(), cwd=folder))


def texts(actions):
    return [action_text(action) for action in actions]


def facts_of(view, extras=True):
    events = [
        each._asdict() | {"action": action_text(each.action), "cards": texts(each.cards)}
        for each in view.history
    ]
    facts = {
        "rules": view.rules.to_dict(),
        "seat": view.seat,
        "hand": texts(view.hand),
        "top": action_text(view.top),
    }
    facts |= {"suit": SUIT_NAMES[view.suit], "legal": texts(view.legal_actions), "events": events}
    facts |= {name: getattr(view, name) for name in ("hand_sizes", "scores", "hand_number")}
    if extras:  # which follow from the events
        facts |= {name: getattr(view, name) for name in ("stock_size", "direction", "penalty", "dealer")}
        facts["discards"] = texts(view.discards)
    return facts


def views_of(rules, count, seed=0):
    """Positions from matches that are played in turn by a careful bot, by a hoarder, and at random."""
    rng, views = np.random.default_rng(seed), []
    bots = [load(name, seed) for name in ("watcher", "hard", "uniform")]
    while len(views) < count:
        game, bot = Game(rules, seed=int(rng.integers(2**31))), bots[0]
        bots = [*bots[1:], bot]
        for _ in range(2 * count):
            view = game.view()
            if rng.random() < 0.17:
                views.append(view)
            game.step(bot.act(view))
            if game.done:
                break
    return views[:count]
