"""Where the unseen cards probably are, from one observation. Compiled; the network's features build on it."""

from typing import NamedTuple

from eights_agents._bots.batched import Bytes
from eights_env._engine.api import AT, FULL_RANK_ROOM, RANK_CARDS, Vector, jitable
from eights_env._engine.api import decoding as read
from eights_env._engine.api import vectors as v
from eights_env.cards import NUM_CARDS


class Beliefs(NamedTuple):
    """The copies of each card, counted or expected, in four places."""

    mine: Vector
    unseen: Vector
    theirs: Vector  # in the hand of whoever moves next
    draw: Vector  # where a draw would come from: the stock or, failing that, the discards


@jitable
def _room(obs: Bytes, place: int) -> Vector:
    """Return, for each card, how many of a seat's cards could be that one if it draws only when stuck."""
    ranks = v.load(obs, AT.rank_room + 13 * place, 13)
    for_rank = v.per_card(v.select(v.above(ranks, FULL_RANK_ROOM - 1), obs[AT.hand_sizes + place], ranks))
    for_suit = v.per_card(v.load(obs, AT.suit_room + 4 * place, 4))
    return v.select(RANK_CARDS << 4 * read.wild_rank(obs), for_rank, v.minimum(for_rank, for_suit))


@jitable
def beliefs_in(obs: Bytes) -> Beliefs:
    """Spread the next player's hand over the unseen cards, by the room that it has for each.

    The steps in float64 matter: features compare the result with 0.5, which it can equal exactly.
    """
    place = read.place_after(obs, 1)
    size, in_hands = max(int(obs[AT.hand_sizes + place]), 1), 0
    for other in range(1, read.players_in(obs)):
        in_hands += obs[AT.hand_sizes + other]
    mine, discards = v.load(obs, AT.hand, NUM_CARDS), v.load(obs, AT.discards, NUM_CARDS)
    unseen = (
        v.select(read.pack_in(obs), obs[AT.decks], 0)
        - mine
        - discards
        - v.select(1 << read.top_card(obs), 1, 0)
    )

    # `held` is known to be in other hands, and `holder` says in whose, where that is known too.
    held, holder = v.load(obs, AT.held, NUM_CARDS), v.load(obs, AT.holder, NUM_CARDS)
    surely_theirs, loose = v.select(v.nonzero(holder - place), 0, held), unseen - held
    loose_in_hands = max(in_hands - v.total(held), 0.0) / max(v.total(loose), 1.0)
    candidates = v.select(v.nonzero(holder), 0, held) + v.double(loose) * loose_in_hands

    trust = 0.97 / (1 + obs[AT.bluffs + place])  # a seat caught drawing on purpose says less by its draws
    weights = v.double(v.single(candidates * (1 - trust + v.double(_room(obs, place)) * (trust / size))))
    scale = max(size - v.total(surely_theirs), 0.0) / (1e-9 + v.total(weights))
    theirs = v.minimum(v.single(weights * scale + surely_theirs), unseen)
    in_stock = v.maximum(unseen - v.maximum(held, theirs), 0)
    return Beliefs(mine, unseen, theirs, in_stock if obs[AT.stock_size] else discards)
