"""The NumPy executor: each rule runs on many games at once.

`compiled` has the same functions. Where those take records, these take a `working_copy` and `unpacked` rules.
"""

from collections.abc import Iterator
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from eights_env._engine import dealing, observing, scoring, turn
from eights_env._engine.cardsets import has
from eights_env._engine.chance import random_bit, random_word
from eights_env._engine.columns import NO_CARDS
from eights_env._engine.primitives import PackedRules, State
from eights_env._engine.state import PACKED_RULES, Observed, Stepped, Vector, pack_rules
from eights_env._rules import Rules

# Rows handled in one go. More would push the temporaries out of the cache.
_CHUNK = 4096


def _chunks(rows: int) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in range(0, rows, _CHUNK))


@lru_cache(maxsize=256)
def unpacked(rules: Rules, for_working_copy: bool = False) -> PackedRules:
    """Return the `rules` argument of a rule for these `Rules`. It is shared: never write it."""
    fields = dict(zip(PACKED_RULES.names or (), pack_rules(rules).item(0), strict=True))
    return SimpleNamespace(**fields | ({"pack2": NO_CARDS} if for_working_copy and rules.decks == 1 else {}))


def start_matches(states: State, rules: PackedRules, rows: Vector, seeds: Vector) -> None:
    for part in _chunks(len(rows)):
        dealing.start_match(states[rows[part]], rules, seeds[part])


def first_illegal(states: State, actions: Vector) -> int:
    # A shift by less than 0 or more than 63 gives 0.
    refused = (actions != -1) & ~has(states.legal, actions)
    return int(refused.argmax()) if refused.any() else -1


def step(
    states: State, rules: PackedRules, actions: Vector, mode: tuple[int, bool], results: Stepped, out: Any
) -> None:
    moves, (kind, autoreset), (rewards, done, endings) = actions >= 0, mode, results
    for part in _chunks(len(states)):
        (moving,) = moves[part].nonzero()
        turn.act(states[part].narrowed(moving), rules, actions[part].take(moving))
    rewards[:], done[:], endings[:] = 0, states.winners != 0, states.ending * moves
    (ended,) = endings.nonzero()
    if ended.size:
        g = states[ended]
        for seat in range(rules.players):
            rewards[ended, seat] = scoring.reward(g, rules, seat, kind)
        dealing.deal_on(g, rules, autoreset)
    if out is not None:
        observe(states, rules, states.rows, states.rows[:0], out)


def observe(states: State, rules: PackedRules, rows: Vector, seats: Vector, out: Observed) -> None:
    every_row = np.array_equal(rows, states.rows)
    for part in _chunks(len(rows)):
        g = states[part if every_row else rows[part]]
        observing.observe(g, rules, seats[part] if len(seats) else g.current, out[0][part], out[1][part])


def random_actions(states: State, key: int, first: int, actions: Vector) -> None:
    legal = states.legal
    words = random_word(np.int64(key), np.arange(first, first + len(states)))
    actions[:] = np.where(legal != 0, random_bit(words, legal), -1)
