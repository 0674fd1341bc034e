"""Reading one observation in compiled code. No bytes can take an index outside it."""

from eights_agents._bots.batched import Bytes
from eights_env._engine.api import AT, jitable, popcount, wild_rank
from eights_env._engine.api import vectors as v


@jitable
def lowest_bit(mask: int) -> int:
    """Return the position of the lowest set bit of a mask that is not zero."""
    return int(popcount(~mask & mask - 1))


@jitable
def top_card(obs: Bytes) -> int:
    rank = lowest_bit(v.nonzero(v.load(obs, AT.top_rank, 13)) | 1 << 12)
    return 4 * rank + lowest_bit(v.nonzero(v.load(obs, AT.top_suit, 4)) | 1 << 3)


@jitable
def suit_in_force(obs: Bytes) -> int:
    return lowest_bit(v.nonzero(v.load(obs, AT.suit, 4)) | 1 << 3)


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
