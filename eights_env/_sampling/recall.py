"""From an observation back to the state that its seat knows."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_env import observation
from eights_env._engine.cardsets import ALL_CARDS, count, plus, without
from eights_env._engine.state import STATE, Records
from eights_env._rules import Rules
from eights_env._support import InputError
from eights_env.cards import NUM_CARDS

_RULES = slice(observation.SLICES["players"].start, None)
_BITS = 1 << np.arange(NUM_CARDS)
_COPIED = ("current", "dealer", "naming", "penalty", "drawn", "fitted", "called", "passes", "reshuffles")


@lru_cache(maxsize=256)
def _rules_in(part: bytes) -> Rules:
    seen = np.zeros(observation.SIZE, observation.DTYPE)
    seen[_RULES] = np.frombuffer(part, observation.DTYPE)
    return observation.read_rules(seen)


def _pile(copies: NDArray[Any]) -> tuple[int, int]:
    return int((copies > 0) @ _BITS), int((copies > 1) @ _BITS)


def _face_down(sizes: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    firsts = np.minimum(sizes, NUM_CARDS).astype(np.int64)
    return (1 << firsts) - 1, (1 << sizes - firsts) - 1


def known_state(seen: NDArray[np.int8], actions: NDArray[np.int64]) -> tuple[Rules, Records]:
    """The rules, and a (1,) STATE without secrets in which the observer is seat 0 and may take `actions`.

    Seat 0 observes it as `seen`. Raises InputError if no game in progress could look like that.
    """

    def read(name: str) -> NDArray[np.int32]:
        return observation.read(seen, name)

    _require(seen.min() >= 0 and (seen <= observation.HIGH).all(), "a number is out of range")
    rules, known = _rules_in(seen[_RULES].tobytes()), np.zeros(1, STATE)
    g, pack2 = known[0], ALL_CARDS * (rules.decks - 1)
    for name in _COPIED:
        g[name] = seen[observation.SLICES[name].start]
    top = int(4 * read("top_rank").argmax() + read("top_suit").argmax())
    g["top"], g["suit"], g["direction"] = top, read("suit").argmax(), 1 - 2 * read("reversed")
    g["moves"], g["hand_number"] = (
        rules.max_moves - read("moves_left"),
        rules.max_hands - 1 - read("hands_left"),
    )
    g["score"], g["fresh"], g["bluffs"] = read("scores"), read("fresh"), read("bluffs")
    g["suit_room"] = read("suit_room") @ (1 << 8 * np.arange(4))
    g["rank_room"] = read("rank_room") @ (1 << 4 * np.arange(13))
    g["legal"] = (1 << actions).sum()

    sizes, stock_size = read("hand_sizes"), read("stock_size")
    hand, discards = _pile(read("hand")), _pile(read("discards"))
    g["hand"], g["hand2"] = _face_down(sizes)
    g["hand"][0], g["hand2"][0] = hand
    g["stock"], g["stock2"] = _face_down(stock_size)
    g["discards"], g["discards2"] = discards

    # The pool is not observed, but it has every unseen card that is not known to be held.
    unseen = without(*without(ALL_CARDS, pack2, *plus(*discards, 1 << top)), *hand)
    g["pool"], g["pool2"] = without(*unseen, *_pile(read("held"))) if g["reshuffles"] else (ALL_CARDS, pack2)
    holder = read("holder")
    g["may_hold"] = ((holder == 0) | (holder == np.arange(len(sizes))[:, None])) @ _BITS

    hidden = sizes[1:].sum() + stock_size
    _require(sizes[: rules.players].all() and not sizes[rules.players :].any(), "a hand's size is impossible")
    _require(count(*unseen) == hidden and count(*hand) == sizes[0], "its cards do not add up")
    _require(g["current"] == 0 and g["dealer"] < rules.players, "it is not the observer's turn")
    _require(g["moves"] >= 0 and g["hand_number"] >= 0, "its counts of moves and hands are impossible")
    return rules, known


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise InputError(f"the observation is not of a game in progress: {otherwise}")
