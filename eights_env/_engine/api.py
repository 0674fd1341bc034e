"""All that other packages may use of the engine, mostly to write kernels of their own."""

from eights_env._engine.cardsets import (
    ALL_CARDS,
    EIGHT,
    EIGHTS,
    RANK_CARDS,
    SUIT_CARDS,
    count,
    hand_size,
    has,
    set_bits,
)
from eights_env._engine.chance import below, random_word
from eights_env._engine.counting import FULL_RANK_ROOM
from eights_env._engine.jit import kernel
from eights_env._engine.observing import AT
from eights_env._engine.primitives import PackedRules, State, jitable, nth_bit, popcount
from eights_env._engine.reasons import is_wild
from eights_env._engine.scoring import FACE_POINTS, end_hand, points_held, points_of
from eights_env._engine.state import (
    BLOCKED,
    COLLECT,
    ENDINGS,
    FORFEIT,
    OUT,
    PENALTY,
    STALLED,
    WINS,
    Records,
    pack_rules,
)
from eights_env._engine.turn import act, fitting_cards, legal_actions, seat_after

__all__ = [
    "ALL_CARDS",
    "AT",
    "BLOCKED",
    "COLLECT",
    "EIGHT",
    "EIGHTS",
    "ENDINGS",
    "FACE_POINTS",
    "FORFEIT",
    "FULL_RANK_ROOM",
    "OUT",
    "PENALTY",
    "RANK_CARDS",
    "STALLED",
    "SUIT_CARDS",
    "WINS",
    "PackedRules",
    "Records",
    "State",
    "act",
    "below",
    "count",
    "end_hand",
    "fitting_cards",
    "hand_size",
    "has",
    "is_wild",
    "jitable",
    "kernel",
    "legal_actions",
    "nth_bit",
    "pack_rules",
    "points_held",
    "points_of",
    "popcount",
    "random_word",
    "seat_after",
    "set_bits",
]
