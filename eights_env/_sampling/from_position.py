"""The weights of the cards hidden now, for a seat that has not seen the whole hand played.

A hand's places are in order of arrival, newest first, as the rooms of `counting` are.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_env._engine.cardsets import RANK_CARDS, SUIT_CARDS, cards_in, minus, without
from eights_env._engine.clues import clues_in, playable_cards
from eights_env._engine.counting import FULL_RANK_ROOM
from eights_env._engine.state import FREE, NEVER, Records
from eights_env._sampling.knowledge import Knowledge
from eights_env._sampling.matching import COPY, HOLD_BACK_WEIGHT, PLACE, STOCK, Matching, first_order
from eights_env.cards import RANKS, SUITS

Flags = NDArray[np.bool_]

_SUITS, _RANKS = np.arange(len(SUITS)), np.arange(len(RANKS))
_OF_SUIT, _OF_RANK = SUIT_CARDS << _SUITS, RANK_CARDS << 4 * _RANKS


def matching_for(known: Knowledge, weighted: bool, rng: np.random.Generator) -> Matching:
    """Return a matching of the unseen cards to the other hands and the stock."""
    g, rules, seat, sizes = known.g, known.rules, known.seat, known.sizes
    copies, in_pool, maybe_old = _unseen_copies(known)

    def among(masks: Any) -> Flags:
        """Return flags (places in hands, copies), from a set of cards for each place."""
        flags: Flags = np.asarray(masks, np.int64).reshape(-1, 1) >> copies["card"] & 1 != 0
        return flags

    others = [other for other in range(rules.players) if other != seat]
    owners = np.array([other for other in others for _ in range(sizes[other])], np.int64)
    ages = np.array([age for other in others for age in range(sizes[other])], np.int64)
    places, hands = np.zeros(len(copies), PLACE), slice(len(owners))
    places["owner"] = STOCK
    places["owner"][hands] = owners
    places["fresh"][hands] = ages < g.fresh[owners]

    needed = 0
    if g.current != seat and not (g.winners or g.naming):
        fitting = playable_cards(rules, g.top, g.suit, sizes[g.current])
        places["fitting"][hands] = fitting * ((owners == g.current) & (ages < g.drawn))
        needed = g.called * playable_cards(rules, g.top, g.suit, sizes[g.current], g.penalty)

    lacks = _lacks(known)
    unlikely = among(_without_room(known, owners, ages))
    ruled_out = among([cards for other in others for cards in lacks[other]])
    out_of_reach = ~among(g.may_hold[owners]) | ~(places["fresh"][hands, None] | maybe_old)
    likelihood = np.where(unlikely & weighted, HOLD_BACK_WEIGHT[g.bluffs[owners], None], 1)
    # From the most that is known to the least: a typed position need not be one that play can reach.
    for forbidden, in_stock in (
        (out_of_reach | ruled_out | unlikely & (known.packed.voluntary_draw == NEVER), in_pool),
        (out_of_reach, in_pool),
        (False, in_pool),
        (False, True),
    ):
        weights = np.empty((len(copies), len(copies)))
        weights[hands] = np.where(forbidden, 0, likelihood)
        weights[len(owners) :] = in_stock
        order, faults = first_order(weights, rng)
        if not faults:
            break
    return Matching(weights, copies, places, order, needed)


def _unseen_copies(known: Knowledge) -> tuple[Records, Flags, Flags]:
    """Return the unseen cards, which may be in the stock, and which may have been held since before a reshuffle."""
    g, unseen = known.g, known.unseen
    old = without(*unseen, *minus(g.pool, g.pool2, g.took[known.seat]))
    cards = cards_in(*old), cards_in(*without(*unseen, *old))
    copies = np.zeros(len(cards[0]) + len(cards[1]), COPY)
    in_pool = np.arange(len(copies)) >= len(cards[0])
    copies["card"], copies["hidden"] = cards[0] + cards[1], True
    copies["pooled"] = in_pool & (g.reshuffles > 0)
    # If the pool had one copy of two and one has been played, there is no telling which.
    either = known.packed.pack2 & (g.discards | 1 << g.top) & ~g.pool2
    return copies, in_pool, ~in_pool | (either >> copies["card"] & 1 != 0)


def _without_room(known: Knowledge, owners: NDArray[np.int64], ages: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return, for each place, the cards that are not there if its owner draws only when stuck."""
    g, of_suit = known.g, _OF_SUIT & ~known.packed.wild_cards
    suit_rooms = g.suit_room[owners, None] >> 8 * _SUITS & 0xFF
    rank_rooms = g.rank_room[owners, None] >> 4 * _RANKS & 0xF
    full_ranks = (rank_rooms <= ages[:, None]) & (rank_rooms != FULL_RANK_ROOM)
    cards: NDArray[np.int64] = (suit_rooms <= ages[:, None]) @ of_suit | full_ranks @ _OF_RANK
    return cards


def _lacks(known: Knowledge) -> list[list[int]]:
    """Return, for each seat and place, the cards that the rules say cannot be there."""
    g, rules, packed, sizes = known.g, known.rules, known.packed, known.sizes
    moves = [event for event in known.history if event.kind != "deal"]
    before = sizes.copy()
    for move in moves:
        before[move.seat] -= move.drew - (move.kind == "play")
    changed = any(move.kind in ("play", "suit") for move in moves) or packed.penalties[g.top]
    lacks = [[0] * size for size in before]
    clues = clues_in(rules, moves, before, -1 if changed else g.top, g.suit)
    for move, (playable, misses, _) in zip(moves, clues, strict=True):
        hand = lacks[move.seat]
        hand[:misses] = [cards | playable for cards in hand[:misses]]
        if move.kind == "play":
            _forget_one(hand, move.action)
        hand[:0] = [0] * move.drew

    if packed.voluntary_draw != FREE and not (g.winners or g.naming):
        # The position itself shows a little: this turn's draws but the last, and the run of idle passes.
        for turns_ago in range(g.passes + 1):
            mover = (g.current - turns_ago * g.direction) % rules.players
            fitting = playable_cards(rules, g.top, g.suit, sizes[mover])
            for age in range(sizes[mover]) if turns_ago else range(1, min(g.drawn, sizes[mover])):
                lacks[mover][age] |= fitting
    return lacks


def _forget_one(hand: list[int], card: int) -> None:
    """Remove the place of a played card. It may have been any that could hold it, so keep only what holds for all."""
    sources = [age for age, lacks in enumerate(hand) if not lacks >> card & 1] or [0, len(hand) - 1]
    for age in range(sources[0], sources[-1]):
        hand[age] &= hand[age + 1]
    del hand[sources[-1]]
