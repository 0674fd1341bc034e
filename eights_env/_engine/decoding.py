"""Reading the rules from one observation of any version, in compiled code. No bytes can take an index outside it."""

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
    ranks = 0
    for rank in range(13):
        ranks |= RANK_CARDS * (obs[AT.ranks + rank] != 0) << 4 * rank
    return ranks & SUIT_CARDS * ((1 << min(max(int(obs[AT.suits]), 1), 4)) - 1)


@jitable
def penalty_in(obs: Bytes, card: int) -> int:
    """Return how many cards the next player must draw for a card of the pack."""
    if len(obs) > AT.penalty_cards and obs[AT.penalty_cards + card]:
        return int(obs[AT.penalty_cards + card])
    return 2 * int((card >> 2) + 1 == obs[AT.draw_two_rank])


@jitable
def stacks_in(obs: Bytes) -> bool:
    return len(obs) <= AT.stacking or bool(obs[AT.stacking])


@jitable
def roles_in(obs: Bytes) -> Roles:
    penalty_cards = _cards_of_rank(obs[AT.draw_two_rank])
    if len(obs) > AT.penalty_cards:
        for card in range(NUM_CARDS):
            penalty_cards |= int(obs[AT.penalty_cards + card] != 0) << card
    skips, reverses = _cards_of_rank(obs[AT.skip_rank]), _cards_of_rank(obs[AT.reverse_rank])
    return Roles(int(obs[AT.players]), penalty_cards, skips, reverses)


@jitable
def wild_rank(obs: Bytes) -> int:
    return min(max(int(obs[AT.wild_rank]) - 1, 0), 12) if len(obs) > AT.wild_rank else _USUAL_WILD_RANK


@jitable
def rank_points(obs: Bytes, rank: int) -> int:
    return number(obs, AT.eight_points, 3) if rank == wild_rank(obs) else FACE_POINTS[rank]


@jitable
def copies_in_pack(obs: Bytes, cards: int) -> int:
    return int(popcount(cards & pack_in(obs)) * obs[AT.decks])
