"""The rules in one observation, for compiled code. Any bytes are safe: no index leaves the observation."""

from typing import NamedTuple

from eights_env._engine.cardsets import EIGHT, RANK_CARDS
from eights_env._engine.observing import AT
from eights_env._engine.primitives import Bytes, jitable, popcount
from eights_env._engine.scoring import FACE_POINTS


class Roles(NamedTuple):
    """As much of the packed rules as `roles` needs to say what an action card does."""

    players: int
    draw_two_cards: int
    skip_cards: int
    reverse_cards: int


@jitable
def number(seen: Bytes, start: int, digits: int) -> int:
    value = 0
    for digit in range(digits):
        value = 8 * value + seen[start + digit]
    return value


@jitable
def _cards_of_rank(code: int) -> int:
    return RANK_CARDS << 4 * (code - 1) if 1 <= code <= 13 else 0


@jitable
def roles_in(seen: Bytes) -> Roles:
    return Roles(
        int(seen[AT.players]),
        _cards_of_rank(seen[AT.draw_two_rank]),
        _cards_of_rank(seen[AT.skip_rank]),
        _cards_of_rank(seen[AT.reverse_rank]),
    )


@jitable
def wild_rank(seen: Bytes) -> int:
    return EIGHT


@jitable
def rank_points(seen: Bytes, rank: int) -> int:
    return number(seen, AT.eight_points, 3) if rank == wild_rank(seen) else FACE_POINTS[rank]


@jitable
def copies_in_pack(seen: Bytes, cards: int) -> int:
    return int(popcount(cards) * seen[AT.decks])
