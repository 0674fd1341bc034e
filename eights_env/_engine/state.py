"""The layout of a game's state, and of the rules that games share, as NumPy records."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_env._engine.cardsets import RANK_CARDS
from eights_env._rules import MAX_PLAYERS, OPTIONS, Rules, cards_of, penalties_of
from eights_env._support import InputError
from eights_env.cards import NAME_SUIT, NUM_ACTIONS, RANKS
from eights_env.observation import NEWEST

Records = NDArray[Any]  # (n,) of STATE, or (1,) of PACKED_RULES
Vector = NDArray[np.int64]
Observed = tuple[NDArray[np.int8], NDArray[np.int8]]  # observations (n, size) and masks (n, NUM_ACTIONS)
Stepped = tuple[NDArray[np.float64], NDArray[np.bool_], NDArray[np.int8]]  # rewards, done and endings

STATE_BYTES = 512
FORFEIT = NUM_ACTIONS  # an action that no mask offers

ENDINGS = (None, "out", "blocked", "stalled", "forfeit")
OUT, BLOCKED, STALLED, FORFEITED = range(1, 5)
REWARDS = ("win", "points")
WIN_REWARD, POINTS_REWARD = range(2)
COLLECT, WINS, PENALTY = map(OPTIONS["scoring"].values.encode, ("collect", "wins", "penalty"))
NEVER, LIMITED, FREE = map(OPTIONS["voluntary_draw"].values.encode, ("never", "limited", "free"))
RESHUFFLE, END = map(OPTIONS["empty_stock"].values.encode, ("reshuffle", "end"))
NO_DRAW_LIMIT = 127

_SEATS = (MAX_PLAYERS,)
# Every field is signed, because Numba turns a mix of signed and unsigned integers into floats.
# A pile `x` is two masks: `x` has the cards with at least one copy there, and `x2` those with two.
_FIELDS = [
    ("legal", "i8"),  # bit a is set if the mover may take action a
    ("seed", "i8"),
    ("key", "i8"),  # from the seed and the hand's number; all of this hand's chance comes from it
    ("stock", "i8"),
    ("stock2", "i8"),
    ("discards", "i8"),  # under the top card
    ("discards2", "i8"),
    ("pool", "i8"),  # what the last reshuffle put into the stock; before any, the whole pack
    ("pool2", "i8"),
    ("hand_number", "i4"),
    ("moves", "i4"),  # in this hand
    ("picks", "i4"),  # random cards picked in this hand
    ("reshuffles", "i4"),  # in this hand
    ("winners", "i2"),  # bit per seat; not zero once the match is over
    ("hand_winners", "i2"),  # bit per seat, of the last finished hand
    ("share", "i2"),  # what each of them collected
    ("action", "i1"),  # the one being taken
    ("ending", "i1"),  # index into ENDINGS: how the last action ended a hand
    ("owed", "i1"),  # cards that the mover has yet to take in this action
    ("top", "i1"),
    ("suit", "i1"),
    ("dealer", "i1"),
    ("current", "i1"),
    ("direction", "i1"),  # 1 leftwards, -1 rightwards
    ("naming", "i1"),  # the mover has played a wild card and must name a suit
    ("penalty", "i1"),
    ("drawn", "i1"),  # cards drawn this turn
    ("fitted", "i1"),  # one of them fitted; private to the mover
    ("called", "i1"),
    ("passes", "i1"),  # idle turns in a row
    ("padding", "i1", (4,)),  # to whole cache lines
    ("hand", "i8", _SEATS),
    ("hand2", "i8", _SEATS),
    ("score", "i4", _SEATS),
    # What a card counter remembers: see counting.py.
    ("suit_room", "i4", _SEATS),
    ("rank_room", "i8", _SEATS),
    ("may_hold", "i8", _SEATS),
    ("took", "i8", _SEATS),
    ("fresh", "i1", _SEATS),
    ("bluffs", "i1", _SEATS),
]
STATE = np.dtype(_FIELDS, align=True)
assert STATE.itemsize == STATE_BYTES


def _cards_of_rank(rank: str | None) -> int:
    """Return the mask of a rank's cards in all four suits, whatever the pack."""
    return RANK_CARDS << 4 * RANKS.index(rank) if rank else 0


def _engine_values(rules: Rules) -> dict[str, Any]:
    """Return each option's code under its own name, and the masks that follow from the options."""
    wild, skip, reverse = map(_cards_of_rank, (rules.wild_rank, rules.skip_rank, rules.reverse_rank))
    pack, penalties = sum(1 << card for card in cards_of(rules)), penalties_of(rules)
    penalty_cards = sum(1 << card for card, drawn in enumerate(penalties) if drawn)
    answers = penalty_cards if rules.stacking else 0
    action_cards = penalty_cards | skip | reverse
    return {name: option.values.encode(getattr(rules, name)) for name, option in OPTIONS.items()} | {
        "cards_dealt": rules.cards_dealt,
        "draw_limit": rules.draw_limit or NO_DRAW_LIMIT,
        "wild_cards": wild,
        "suit_actions": (1 << rules.suits) - 1 << NAME_SUIT,
        "penalty_cards": penalty_cards,
        "penalties": penalties,  # by card
        "answers": answers,  # the cards that can pass some penalty on
        "answering_ranks": sum(
            rank for rank in map(_cards_of_rank, rules.ranks) if not rank & pack & ~answers
        ),
        "skip_cards": skip,
        "reverse_cards": reverse,
        "starters": pack & ~wild & ~(action_cards if rules.starter == "bury" else 0),
        "acting_starters": action_cards if rules.starter == "acts" else 0,
        "pack": pack,
        "pack2": pack if rules.decks == 2 else 0,
        # Only in a replay: the hand that the mover is to end up with, which decides what is drawn.
        "stacked": 0,
        "stacked2": 0,
    }


_PACKED_FIELDS = [(name, "i8", np.shape(value)) for name, value in _engine_values(Rules()).items()]
PACKED_RULES = np.dtype([*_PACKED_FIELDS, ("blank", "i1", (NEWEST.size,))], align=True)


@lru_cache(maxsize=256)
def pack_rules(rules: Rules) -> Records:
    """Return the rules as (1,) PACKED_RULES, so that new rules need no compiling. It is shared: never write it."""
    packed = np.zeros(1, PACKED_RULES)
    packed[0] = (*_engine_values(rules).values(), NEWEST.blank(rules))
    return packed


def between_hands(states: Records) -> bool:
    """Return whether any state has ended a hand and not dealt the next, as one from `Game.last_hand` has."""
    return bool(((states["ending"] != 0) & (states["moves"] != 0) & (states["winners"] == 0)).any())


def refuse_between_hands(states: Records) -> None:
    if between_hands(states):
        raise InputError("a game from last_hand() has no next deal, so play cannot go on from it")


def new_states(size: int) -> Records:
    """Return (size,) STATE, zeroed, and starting on a cache line."""
    raw = np.zeros(size * STATE_BYTES + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size * STATE_BYTES].view(STATE)


def words(states: Records) -> Vector:
    """Return an (n, 64) view of states as plain words, which NumPy copies many times faster than records."""
    return states.view(np.int64).reshape(-1, STATE_BYTES // 8)


def copy_states(states: Records, rows: Vector | None = None) -> Records:
    """Return a copy of the states, or of these rows of them."""
    return (states.view(np.int64).copy() if rows is None else words(states)[rows].ravel()).view(STATE)
