"""Reading one observation in compiled code. Any bytes are safe: no index leaves the observation."""

from eights_agents._bots.batched import Bytes
from eights_env._engine.api import AT, FULL_RANK_ROOM, jitable, wild_rank


@jitable
def which(seen: Bytes, start: int, count: int) -> int:
    """The position of the 1 in a one-hot part."""
    position = 0
    for index in range(count):
        position = index if seen[start + index] else position
    return position


@jitable
def players_in(seen: Bytes) -> int:
    return min(max(int(seen[AT.players]), 2), 8)


@jitable
def place_after(seen: Bytes, turns: int) -> int:
    """Where, in the per-seat parts, is the player who moves so many turns after the observer."""
    players = players_in(seen)
    return (-turns if seen[AT.reversed] else turns) % players


@jitable
def fewest_cards(seen: Bytes) -> int:
    """In any other hand."""
    fewest = 127
    for place in range(1, players_in(seen)):
        fewest = min(fewest, seen[AT.hand_sizes + place])
    return fewest


@jitable
def rank_room(seen: Bytes, place: int, rank: int) -> int:
    room = seen[AT.rank_room + 13 * place + rank]
    return int(seen[AT.hand_sizes + place] if room == FULL_RANK_ROOM else room)


@jitable
def suit_length(seen: Bytes, start: int, suit: int) -> int:
    """The cards of a suit, wild cards aside, in the part that begins at `start`."""
    length = -int(seen[start + 4 * wild_rank(seen) + suit])
    for rank in range(13):
        length += seen[start + 4 * rank + suit]
    return length
