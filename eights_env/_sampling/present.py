"""The puzzle of the cards hidden now, for a seat that has not seen the whole hand played.

A hand's places are in order of arrival, newest first, as the rooms of `counting` are.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_env._engine.cardsets import (
    ALL_CARDS,
    EIGHTS,
    RANK_CARDS,
    SUIT_CARDS,
    cards_in,
    minus,
    plus,
    without,
)
from eights_env._engine.counting import FULL_RANK_ROOM
from eights_env._engine.state import FREE, NEVER, Records
from eights_env._events import Event
from eights_env._rules import Rules
from eights_env._sampling.clues import clues_in, fitting_cards, unpacked
from eights_env._sampling.puzzle import DOUBT, PLACE, STOCK, TOKEN, Puzzle, first_order
from eights_env.cards import RANKS, SUITS

Flags = NDArray[np.bool_]

_SUITS, _RANKS = np.arange(len(SUITS)), np.arange(len(RANKS))
_OF_SUIT, _OF_RANK = SUIT_CARDS << _SUITS & ~EIGHTS, RANK_CARDS << 4 * _RANKS


def puzzle_for(
    rules: Rules,
    known: Records,
    seat: int,
    history: Sequence[Event],
    weighted: bool,
    rng: np.random.Generator,
) -> Puzzle:
    """For `seat`, whose known state this is. `history` is any number of the latest events."""
    g: dict[str, Any] = dict(zip(known.dtype.names or (), known.item(0), strict=True))
    packed = unpacked(rules)
    sizes = (np.bitwise_count(g["hand"]) + np.bitwise_count(g["hand2"])).tolist()
    tokens, in_pool, maybe_old = _tokens(g, packed.pack2, seat)

    def among(masks: Any) -> Flags:
        """(places in hands, tokens), from a set of cards for each place."""
        flags: Flags = np.asarray(masks, np.int64).reshape(-1, 1) >> tokens["card"] & 1 != 0
        return flags

    others = [other for other in range(rules.players) if other != seat]
    owners = np.array([other for other in others for _ in range(sizes[other])], np.int64)
    ages = np.array([age for other in others for age in range(sizes[other])], np.int64)
    places, hands = np.zeros(len(tokens), PLACE), slice(len(owners))
    places["owner"] = STOCK
    places["owner"][hands] = owners
    places["fresh"][hands] = ages < g["fresh"][owners]

    needed = 0
    if g["current"] != seat and not (g["winners"] or g["naming"]):
        fitting = fitting_cards(rules.finish_on_eight, g["top"], g["suit"], sizes[g["current"]])
        places["fitting"][hands] = fitting * ((owners == g["current"]) & (ages < g["drawn"]))
        needed = g["called"] * (packed.draw_two_cards if g["penalty"] else fitting)

    lacks = _lacks(rules, g, sizes, history)
    unlikely = among(_without_room(g, owners, ages))
    ruled_out = among([cards for other in others for cards in lacks[other]])
    out_of_reach = ~among(g["may_hold"][owners]) | ~(places["fresh"][hands, None] | maybe_old)
    # From the most that is known to the least: a typed position need not be one that play can reach.
    for forbidden, in_stock in (
        (out_of_reach | ruled_out | unlikely & (packed.voluntary_draw == NEVER), in_pool),
        (out_of_reach, in_pool),
        (False, in_pool),
        (False, True),
    ):
        weights = np.empty((len(tokens), len(tokens)))
        weights[hands] = np.where(unlikely & weighted, DOUBT[g["bluffs"][owners], None], 1) * np.logical_not(
            forbidden
        )
        weights[len(owners) :] = in_stock
        order, faults = first_order(weights, rng)
        if not faults:
            break
    return Puzzle(weights, tokens, places, order, needed)


def _tokens(g: dict[str, Any], pack2: int, seat: int) -> tuple[Records, Flags, Flags]:
    """The unseen cards; which may be in the stock; and which may predate the last reshuffle in a hand."""
    hand = int(g["hand"][seat]), int(g["hand2"][seat])
    pile = plus(g["discards"], g["discards2"], 1 << g["top"])
    unseen = without(*without(ALL_CARDS, pack2, *pile), *hand)
    old = without(*unseen, *minus(g["pool"], g["pool2"], int(g["took"][seat])))
    cards = cards_in(*old), cards_in(*without(*unseen, *old))
    tokens = np.zeros(len(cards[0]) + len(cards[1]), TOKEN)
    in_pool = np.arange(len(tokens)) >= len(cards[0])
    tokens["card"], tokens["hidden"], tokens["pooled"] = (
        cards[0] + cards[1],
        True,
        in_pool & (g["reshuffles"] > 0),
    )
    # If the pool had one copy of two and one has been played, there is no telling which.
    either = pack2 & pile[0] & ~g["pool2"]
    return tokens, in_pool, ~in_pool | (either >> tokens["card"] & 1 != 0)


def _without_room(g: dict[str, Any], owners: NDArray[np.int64], ages: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each place, the cards that are not there if its owner draws only when stuck."""
    suit_rooms = g["suit_room"][owners, None] >> 8 * _SUITS & 0xFF
    rank_rooms = g["rank_room"][owners, None] >> 4 * _RANKS & 0xF
    full_ranks = (rank_rooms <= ages[:, None]) & (rank_rooms != FULL_RANK_ROOM)
    cards: NDArray[np.int64] = (suit_rooms <= ages[:, None]) @ _OF_SUIT | full_ranks @ _OF_RANK
    return cards


def _lacks(rules: Rules, g: dict[str, Any], sizes: list[int], history: Sequence[Event]) -> list[list[int]]:
    """For each seat and place, the cards that the rules say cannot be there."""
    packed = unpacked(rules)
    moves = [event for event in history if event.kind != "deal"]
    before = sizes.copy()
    for move in moves:
        before[move.seat] -= move.drew - (move.kind == "play")
    changed = any(move.kind in ("play", "suit") for move in moves) or packed.draw_two_cards >> g["top"] & 1
    lacks = [[0] * size for size in before]
    for move, clue in zip(
        moves, clues_in(rules, moves, before, -1 if changed else g["top"], g["suit"], False), strict=True
    ):
        hand = lacks[move.seat]
        hand[: clue.misses] = [cards | clue.playable for cards in hand[: clue.misses]]
        if move.kind == "play":
            _forget_one(hand, move.action)
        hand[:0] = [0] * move.drew

    if packed.voluntary_draw != FREE and not (g["winners"] or g["naming"]):
        # The position itself shows a little: this turn's draws but the last, and the run of idle passes.
        for turns_ago in range(g["passes"] + 1):
            mover = (g["current"] - turns_ago * g["direction"]) % rules.players
            fitting = fitting_cards(rules.finish_on_eight, g["top"], g["suit"], sizes[mover])
            for age in range(sizes[mover]) if turns_ago else range(1, min(g["drawn"], sizes[mover])):
                lacks[mover][age] |= fitting
    return lacks


def _forget_one(hand: list[int], card: int) -> None:
    """A card has left some place that could hold it. Keep only what is true whichever that was."""
    sources = [age for age, lacks in enumerate(hand) if not lacks >> card & 1] or [0, len(hand) - 1]
    for age in range(sources[0], sources[-1]):
        hand[age] &= hand[age + 1]
    del hand[sources[-1]]
