"""All that other packages may use of the engine, mostly to write kernels of their own."""

# ruff: noqa: F401

from eights_env._engine import decoding, vectors
from eights_env._engine.cardsets import (
    ALL_CARDS,
    RANK_CARDS,
    SUIT_CARDS,
    count,
    hand_size,
    has,
    lowest_bit,
    set_bits,
    to_bits,
    to_masks,
)
from eights_env._engine.chance import below, random_word
from eights_env._engine.counting import FULL_RANK_ROOM
from eights_env._engine.jit import kernel
from eights_env._engine.observing import AT
from eights_env._engine.primitives import PackedRules, State, jitable, nth_bit, popcount
from eights_env._engine.reasons import is_wild
from eights_env._engine.roles import answers_to, attacking_cards, skipping_cards
from eights_env._engine.scoring import end_hand, points_held, points_of
from eights_env._engine.state import (
    BLOCKED,
    COLLECT,
    END,
    ENDINGS,
    FORFEIT,
    FORFEITED,
    FREE,
    NEVER,
    OUT,
    PENALTY,
    RESHUFFLE,
    STALLED,
    WINS,
    Records,
    pack_rules,
)
from eights_env._engine.turn import act, fitting_cards, legal_actions, seat_after
from eights_env._engine.vectorised import unpacked
from eights_env._engine.vectors import Vector
