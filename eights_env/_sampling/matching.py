"""Random matchings of cards to places, each as likely as the product of its weights."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eights_env._engine.cardsets import has, plus
from eights_env._engine.chance import below, random_word
from eights_env._engine.jit import kernel
from eights_env._engine.primitives import jitable
from eights_env._engine.state import Records, Vector
from eights_env._engine.turn import legal_actions
from eights_env._rules import MAX_PLAYERS

Weights = NDArray[np.float64]

STOCK = MAX_PLAYERS  # as the owner of a place
# One copy of a card. It is `hidden` if the viewer cannot see it now, and `pooled` if the last reshuffle may
# have put it in the stock.
COPY = np.dtype([("card", "i8"), ("hidden", "?"), ("pooled", "?")], align=True)
# `fitting` has the cards that fitted, if the mover drew this one in this turn. A `fresh` place may have been
# filled since the last reshuffle. The stock's places come last.
PLACE = np.dtype([("owner", "i8"), ("fitting", "i8"), ("fresh", "?")], align=True)

# By a seat's bluffs so far: the weight of a card that it would have had to hold while drawing or passing.
HOLD_BACK_WEIGHT = np.array([0.03, 0.35, 0.55, 0.7, 0.8, 0.8, 0.8, 0.8])

_FORBIDDEN = 1e6  # a cost above that of any matching without a weight of zero
_FIRST_SWEEPS = 40
_MOST_TRIES = 2000


def new_key(rng: np.random.Generator) -> int:
    return int(rng.bit_generator.random_raw()) >> 1


@dataclass
class Matching:
    """Which copy of a card is in which place, and the weights by which other matchings are drawn."""

    weights: Weights  # (places, copies), square; zero where the card cannot be
    copies: Records  # (n,) COPY
    places: Records  # (n,) PLACE
    order: Vector  # (n,) the copy in each place
    needed: int = 0  # if not zero, the mover holds one of these cards

    @property
    def affects_state(self) -> bool:
        """Whether this matching decides anything now. That of an old stock, whose cards are all seen, does not."""
        return bool((self.copies["hidden"] | self.copies["pooled"]).any() or self.places["fitting"].any())

    def bottleneck(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Return, when no matching is allowed, the copies with too few places and the places with too few copies."""
        allowed = self.weights[:, self.order] > 0  # each place's own copy is on the diagonal
        crowded = vacant = ~allowed.diagonal()
        while (more := allowed @ crowded & ~crowded).any():
            crowded = crowded | more
        while (more := vacant @ allowed & ~vacant).any():
            vacant = vacant | more
        return crowded[self.order.argsort()], vacant

    def deal(self, states: Records, sweeps: int, rng: np.random.Generator) -> None:
        """Add a random matching to each row's hands and stock. `order` is left as the last of them."""
        cycle, key = np.empty_like(self.order), new_key(rng)
        _deal(states, self.weights, self.copies, self.places, self.order, cycle, self.needed, sweeps, key)


def first_order(weights: Weights, rng: np.random.Generator) -> tuple[Vector, int]:
    """Return a likely matching, and how many of its pairs are forbidden: none, if that is possible."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    costs = np.where(weights > 0, rng.random(weights.shape) - np.log(weights + 1e-300), _FORBIDDEN)
    places, order = linear_sum_assignment(costs)
    return order.astype(np.int64), int(np.count_nonzero(weights[places, order] == 0))


@jitable
def _sweep(weights: Weights, order: Vector, cycle: Vector, in_hands: int, key: int) -> None:
    """Offer each place in a hand a Metropolis move: its card and some others move round a cycle.

    Most cycles are swaps, but swaps alone cannot reach every matching.
    """
    size = len(order)
    for first in range(in_hands):
        word = random_word(key, first)
        cycle[0], cycle[1], length = first, (word & 0xFFFFFF) * size >> 24, 2
        chance, distinct = (word >> 24 & 0xFFFFFF) / 0x1000000, cycle[1] != first
        while word >> 48 & 3 == 0 and length < size and distinct:
            word = random_word(word, length)
            cycle[length] = below(word, size)
            for earlier in range(length):
                distinct = distinct and cycle[earlier] != cycle[length]
            length += 1
        if not distinct:
            continue
        before, after, moving = 1.0, 1.0, order[cycle[length - 1]]
        for index in range(length):
            place = cycle[index]
            before *= weights[place, order[place]]
            after *= weights[place, moving]
            moving = order[place]
        if chance * before < after:
            for index in range(length):
                order[cycle[index]], moving = moving, order[cycle[index]]


@jitable
def _holds_any(copies: Records, places: Records, order: Vector, seat: int, cards: int) -> bool:
    found = False
    for place in range(len(order)):
        found = found or (places[place].owner == seat and has(cards, copies[order[place]].card))
    return found


@kernel
def _deal(
    states: Records,
    weights: Weights,
    copies: Records,
    places: Records,
    order: Vector,
    cycle: Vector,
    needed: int,
    sweeps: int,
    key: int,
) -> None:
    in_hands, swept = 0, 0
    while in_hands < len(order) and places[in_hands].owner != STOCK:
        in_hands += 1
    for row in range(len(states)):
        g, due, tries = states[row], sweeps if row else _FIRST_SWEEPS, 0
        while tries < due or (needed and not _holds_any(copies, places, order, g.current, needed)):
            if len(order) > 1:
                _sweep(weights, order, cycle, in_hands, random_word(key, swept))
            swept, tries = swept + 1, tries + 1
            needed = needed if tries < _MOST_TRIES else 0  # a typed position may ask for the impossible

        for index in range(len(order)):
            place, copy = places[index], copies[order[index]]
            seat, card = place.owner, 1 << copy.card
            if seat == STOCK:
                g.stock, g.stock2 = plus(g.stock, g.stock2, card)
                continue
            if copy.hidden:
                g.hand[seat], g.hand2[seat] = plus(g.hand[seat], g.hand2[seat], card)
            if copy.pooled and place.fresh:
                g.took[seat] |= card
            g.fitted |= place.fitting & card != 0


@kernel
def make_playable(states: Records, packed: Records, seat: int, key: int) -> None:
    """Give each dealt row a seed and key of its own, and its mover's legal actions."""
    for row in range(len(states)):
        g = states[row]
        g.seed, g.key = random_word(key, 2 * row), random_word(key, 2 * row + 1)
        if g.winners == 0 and g.current != seat:
            g.legal = legal_actions(g, packed[0])
