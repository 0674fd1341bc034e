"""The rules in one observation of any version, for compiled code. Any bytes are safe: no index leaves it."""

from typing import NamedTuple

from eights_env._engine.cardsets import RANK_CARDS, SUIT_CARDS
from eights_env._engine.observing import AT
from eights_env._engine.primitives import Bytes, jitable, popcount
from eights_env._engine.scoring import FACE_POINTS
from eights_env._engine.state import pack_rules
from eights_env._rules import Rules
from eights_env.cards import NUM_CARDS, RANKS

# What an observation means by having no place for these.
_USUAL_WILD_RANK, _USUAL_PACK = RANKS.index(Rules.wild_rank), int(pack_rules(Rules())["pack"][0])


class Roles(NamedTuple):
    """As much of the packed rules as `roles` needs to say which cards act."""

    players: int
    penalty_cards: int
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
def pack_in(seen: Bytes) -> int:
    """The cards of one deck, as a mask."""
    if len(seen) <= AT.suits:
        return _USUAL_PACK
    ranks = 0
    for rank in range(13):
        ranks |= RANK_CARDS * (seen[AT.ranks + rank] != 0) << 4 * rank
    return ranks & SUIT_CARDS * ((1 << min(max(int(seen[AT.suits]), 1), 4)) - 1)


@jitable
def penalty_in(seen: Bytes, card: int) -> int:
    """How many cards the next player must draw for a card of the pack."""
    if len(seen) > AT.penalty_cards and seen[AT.penalty_cards + card]:
        return int(seen[AT.penalty_cards + card])
    return 2 * int((card >> 2) + 1 == seen[AT.draw_two_rank])


@jitable
def stacks_in(seen: Bytes) -> bool:
    return len(seen) <= AT.stacking or bool(seen[AT.stacking])


@jitable
def roles_in(seen: Bytes) -> Roles:
    penalty_cards = _cards_of_rank(seen[AT.draw_two_rank])
    if len(seen) > AT.penalty_cards:
        for card in range(NUM_CARDS):
            penalty_cards |= int(seen[AT.penalty_cards + card] != 0) << card
    skips, reverses = _cards_of_rank(seen[AT.skip_rank]), _cards_of_rank(seen[AT.reverse_rank])
    return Roles(int(seen[AT.players]), penalty_cards, skips, reverses)


@jitable
def wild_rank(seen: Bytes) -> int:
    return min(max(int(seen[AT.wild_rank]) - 1, 0), 12) if len(seen) > AT.wild_rank else _USUAL_WILD_RANK


@jitable
def rank_points(seen: Bytes, rank: int) -> int:
    return number(seen, AT.eight_points, 3) if rank == wild_rank(seen) else FACE_POINTS[rank]


@jitable
def copies_in_pack(seen: Bytes, cards: int) -> int:
    return int(popcount(cards & pack_in(seen)) * seen[AT.decks])
