"""Reading the rules and the table from one observation of any version, in compiled code.

No bytes can take an index outside it.
"""

from typing import NamedTuple

import numpy as np

from eights_env._engine import vectors as v
from eights_env._engine.cardsets import RANK_CARDS, SUIT_CARDS, lowest_bit
from eights_env._engine.observing import AT
from eights_env._engine.primitives import Bytes, jitable
from eights_env._engine.scoring import FACE_POINTS
from eights_env._engine.state import pack_rules
from eights_env._rules import Rules
from eights_env.cards import NUM_CARDS, RANKS

# What an observation means by having no place for these.
_USUAL_WILD_RANK, _USUAL_PACK = RANKS.index(Rules.wild_rank), int(pack_rules(Rules())["pack"][0])
_CARD_POINTS = np.repeat(np.array(FACE_POINTS, np.float32), 4)


class Roles(NamedTuple):
    """The part of the packed rules that `roles` needs to say which cards act."""

    players: int
    penalty_cards: int
    skip_cards: int
    reverse_cards: int


@jitable
def number(obs: Bytes, start: int, digits: int) -> int:
    """Return the number whose octal digits begin at `start`."""
    value = 0
    for digit in range(digits):
        value = 8 * value + obs[start + digit]
    return value


@jitable
def _cards_of_rank(code: int) -> int:
    return RANK_CARDS << 4 * (code - 1) if 1 <= code <= 13 else 0


@jitable
def pack_in(obs: Bytes) -> int:
    """Return the mask of the cards of one deck."""
    if len(obs) <= AT.suits:
        return _USUAL_PACK
    ranks = v.nonzero(v.per_card(v.load(obs, AT.ranks, 13)))
    return ranks & SUIT_CARDS * ((1 << min(max(int(obs[AT.suits]), 1), 4)) - 1)


@jitable
def penalties_in(obs: Bytes) -> v.Vector:
    """Return, for each card, how many cards the next player must draw for it."""
    penalties = v.select(_cards_of_rank(obs[AT.draw_two_rank]), 2, 0)
    if len(obs) <= AT.penalty_cards:
        return penalties
    listed = v.load(obs, AT.penalty_cards, NUM_CARDS)
    return v.select(v.nonzero(listed), listed, penalties)


@jitable
def stacks_in(obs: Bytes) -> bool:
    return len(obs) <= AT.stacking or bool(obs[AT.stacking])


@jitable
def roles_in(obs: Bytes) -> Roles:
    skips, reverses = _cards_of_rank(obs[AT.skip_rank]), _cards_of_rank(obs[AT.reverse_rank])
    return Roles(int(obs[AT.players]), v.nonzero(penalties_in(obs)), skips, reverses)


@jitable
def wild_rank(obs: Bytes) -> int:
    return min(max(int(obs[AT.wild_rank]) - 1, 0), 12) if len(obs) > AT.wild_rank else _USUAL_WILD_RANK


@jitable
def rank_points(obs: Bytes, rank: int) -> int:
    return number(obs, AT.eight_points, 3) if rank == wild_rank(obs) else FACE_POINTS[rank]


@jitable
def card_points(obs: Bytes) -> v.Vector:
    wild_cards = RANK_CARDS << 4 * wild_rank(obs)
    return v.select(wild_cards, number(obs, AT.eight_points, 3), v.load(_CARD_POINTS, 0, NUM_CARDS))


@jitable
def top_card(obs: Bytes) -> int:
    rank = lowest_bit(v.nonzero(v.load(obs, AT.top_rank, 13)) | 1 << 12)
    return int(4 * rank + lowest_bit(v.nonzero(v.load(obs, AT.top_suit, 4)) | 1 << 3))


@jitable
def suit_in_force(obs: Bytes) -> int:
    return int(lowest_bit(v.nonzero(v.load(obs, AT.suit, 4)) | 1 << 3))


@jitable
def players_in(obs: Bytes) -> int:
    return min(max(int(obs[AT.players]), 2), 8)


@jitable
def place_after(obs: Bytes, turns: int) -> int:
    """Return the index, in the per-seat parts, of whoever moves `turns` (-2 to 2) turns after the observer."""
    players, place = players_in(obs), -turns if obs[AT.reversed] else turns
    return place + players * (int(place < 0) - int(place >= players))


@jitable
def fewest_cards(obs: Bytes) -> int:
    """Return the size of the smallest hand besides the observer's."""
    fewest = 127
    for place in range(1, players_in(obs)):
        fewest = min(fewest, obs[AT.hand_sizes + place])
    return fewest


@jitable
def suit_length(obs: Bytes, suit: int) -> int:
    """Return how many cards of a suit the observer holds, wild cards aside."""
    length = -int(obs[AT.hand + 4 * wild_rank(obs) + suit])
    for rank in range(13):
        length += obs[AT.hand + 4 * rank + suit]
    return length
