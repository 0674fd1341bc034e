"""What one seat knows, and how to get that back from its observation."""

from collections.abc import Sequence
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_env import observation
from eights_env._engine.cardsets import count, face_down, plus, without
from eights_env._engine.counting import unseen_by
from eights_env._engine.roles import pack_of
from eights_env._engine.state import STATE, Records, copy_states
from eights_env._engine.vectorised import unpacked
from eights_env._events import Event
from eights_env._rules import MAX_PLAYERS, Rules
from eights_env._support import InputError
from eights_env.cards import NUM_CARDS

_BITS = 1 << np.arange(NUM_CARDS)
_COPIED = ("current", "dealer", "naming", "penalty", "drawn", "fitted", "called", "passes", "reshuffles")


class Knowledge:
    """A seat's (1,) STATE without secrets, and any number of the latest events that it saw."""

    def __init__(self, rules: Rules, state: Records, seat: int, history: Sequence[Event] = ()) -> None:
        self.rules, self.state, self.seat, self.history = rules, state, seat, history
        self.packed = unpacked(rules)
        self.g = g = SimpleNamespace(**dict(zip(STATE.names or (), state.item(0), strict=True)))
        self.sizes: list[int] = count(g.hand, g.hand2)[: rules.players].tolist()
        self.unseen = unseen_by(g, self.packed, seat)  # the pile that is in the stock or in other hands

    def emptied(self, size: int) -> Records:
        """Return (size,) copies of the state, without its face-down cards."""
        state, others = copy_states(self.state), np.arange(MAX_PLAYERS) != self.seat
        state["hand"][0, others] = state["hand2"][0, others] = state["stock"] = state["stock2"] = 0
        return np.tile(state.view(np.int64), size).view(STATE)


@lru_cache(maxsize=256)
def _rules_in(part: bytes) -> Rules:
    obs = np.zeros(observation.RULES_PART.start + len(part), observation.DTYPE)
    obs[observation.RULES_PART] = np.frombuffer(part, observation.DTYPE)
    return observation.read_rules(obs)


def _pile(copies: NDArray[Any]) -> tuple[int, int]:
    return int((copies > 0) @ _BITS), int((copies > 1) @ _BITS)


def knowledge_in(obs: NDArray[np.int8], actions: NDArray[np.int64]) -> Knowledge:
    """Return seat 0's knowledge from its observation and actions. Raise InputError if no game in progress fits."""

    def read(name: str) -> NDArray[np.int32]:
        return observation.read(obs, name)

    _require(((obs >= 0) & (obs <= observation.NEWEST.high[: len(obs)])).all(), "a number is out of range")
    rules, state = _rules_in(obs[observation.RULES_PART].tobytes()), np.zeros(1, STATE)
    g, pack = state[0], pack_of(unpacked(rules))
    for name in _COPIED:
        g[name] = obs[observation.SLICES[name].start]
    top = int(4 * read("top_rank").argmax() + read("top_suit").argmax())
    g["top"], g["suit"], g["direction"] = top, read("suit").argmax(), 1 - 2 * read("reversed")
    g["moves"] = rules.max_moves - read("moves_left")
    g["hand_number"] = rules.max_hands - 1 - read("hands_left")
    g["score"], g["fresh"], g["bluffs"] = read("scores"), read("fresh"), read("bluffs")
    g["suit_room"] = read("suit_room") @ (1 << 8 * np.arange(4))
    g["rank_room"] = read("rank_room") @ (1 << 4 * np.arange(13))
    g["legal"] = (1 << actions).sum()

    sizes, stock_size = read("hand_sizes").astype(np.int64), int(read("stock_size"))
    hand, discards = _pile(read("hand")), _pile(read("discards"))
    g["hand"], g["hand2"] = face_down(sizes)
    g["hand"][0], g["hand2"][0] = hand
    g["stock"], g["stock2"] = face_down(stock_size)
    g["discards"], g["discards2"] = discards

    # The pool is not observed, but it has every unseen card that is not known to be held.
    unseen = without(*without(*pack, *plus(*discards, 1 << top)), *hand)
    g["pool"], g["pool2"] = without(*unseen, *_pile(read("held"))) if g["reshuffles"] else pack
    holder = read("holder")
    g["may_hold"] = ((holder == 0) | (holder == np.arange(len(sizes))[:, None])) @ _BITS

    hidden = sizes[1:].sum() + stock_size
    _require(sizes[: rules.players].all() and not sizes[rules.players :].any(), "a hand's size is impossible")
    _require(count(*unseen) == hidden and count(*hand) == sizes[0], "its cards do not add up")
    _require(g["current"] == 0 and g["dealer"] < rules.players, "it is not the observer's turn")
    _require(g["moves"] >= 0 and g["hand_number"] >= 0, "its counts of moves and hands are impossible")
    return Knowledge(rules, state, 0)


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise InputError(f"the observation is not of a game in progress: {otherwise}")
