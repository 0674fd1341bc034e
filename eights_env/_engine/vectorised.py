"""The NumPy executor: each rule runs on many games at once.

`compiled` has the same functions. Where those take records, these take a `working_copy` of them.
"""

from collections.abc import Iterator
from functools import lru_cache
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from eights_env._engine import dealing, observing, scoring, turn
from eights_env._engine.cardsets import has
from eights_env._engine.chance import random_bit, random_word
from eights_env._engine.columns import NO_CARDS, Vector
from eights_env._engine.primitives import PackedRules, State
from eights_env._engine.state import PACKED_RULES, Records, pack_rules
from eights_env._rules import Rules

# Rows handled in one go. More would push the temporaries out of the cache.
_CHUNK = 4096


def _chunks(rows: int) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in range(0, rows, _CHUNK))


def unpack_rules(packed: Records) -> PackedRules:
    """Turn (1,) PACKED_RULES into the `rules` argument of a rule."""
    return SimpleNamespace(**dict(zip(PACKED_RULES.names or (), packed.item(0), strict=True)))


@lru_cache(maxsize=256)
def unpacked(rules: Rules) -> PackedRules:
    """Return the `rules` argument of a rule for these `Rules`. It is shared: never write it."""
    return unpack_rules(pack_rules(rules))


def _rules_in(packed: Records) -> PackedRules:
    return _rules_from(packed.tobytes())


@lru_cache(maxsize=256)
def _rules_from(packed: bytes) -> PackedRules:
    rules = unpack_rules(np.frombuffer(packed, PACKED_RULES))
    rules.pack2 = rules.pack2 or NO_CARDS
    return rules


def start_matches(states: State, packed: Records, rows: Vector, seeds: Vector) -> None:
    rules = _rules_in(packed)
    for part in _chunks(len(rows)):
        dealing.start_match(states[rows[part]], rules, seeds[part])


def first_illegal(states: State, actions: Vector) -> int:
    # A shift by less than 0 or more than 63 gives 0.
    refused = (actions != -1) & ~has(states.legal, actions)
    return int(refused.argmax()) if refused.any() else -1


def step(
    states: State,
    packed: Records,
    actions: Vector,
    kind: int,
    autoreset: bool,
    rewards: NDArray[np.float64],
    done: NDArray[np.bool_],
    endings: NDArray[np.int8],
) -> None:
    rules, moves = _rules_in(packed), actions >= 0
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


def observe(
    states: State,
    packed: Records,
    rows: Vector,
    seats: Vector,
    observations: NDArray[np.int8],
    masks: NDArray[np.int8],
) -> None:
    rules, every_row = _rules_in(packed), np.array_equal(rows, states.rows)
    for part in _chunks(len(rows)):
        g = states[part if every_row else rows[part]]
        observing.observe(g, rules, seats[part] if len(seats) else g.current, observations[part], masks[part])


def advance(
    states: State,
    packed: Records,
    actions: Vector,
    kind: int,
    autoreset: bool,
    rewards: NDArray[np.float64],
    done: NDArray[np.bool_],
    endings: NDArray[np.int8],
    observations: NDArray[np.int8],
    masks: NDArray[np.int8],
) -> None:
    step(states, packed, actions, kind, autoreset, rewards, done, endings)
    for part in _chunks(len(states)):
        g = states[part]
        observing.observe(g, _rules_in(packed), g.current, observations[part], masks[part])


def random_actions(states: State, key: int, first: int, actions: Vector) -> None:
    legal = states.legal
    words = random_word(np.int64(key), np.arange(first, first + len(states)))
    actions[:] = np.where(legal != 0, random_bit(words, legal), -1)
