"""The weights for matching cards to places, for a seat that has seen the hand from its deal.

Places are numbered in the order in which they were filled, and the stock's come last. Each stock, the first
and one for every reshuffle, has a matching of its own. Every card of a stock has a *sighting*: when the viewer
drew it, when another seat played it, or never. That allows only some places, such as those filled earlier.

Two things are not a matter of matching, and are guessed and then repaired: with two decks, which copy of a
card was the one sighted; and which card justified a call that no play followed.
"""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eights_env._engine.cardsets import ALL_CARDS, cards_in, count, minus, pile_of, set_bits
from eights_env._engine.clues import WHOLE_HAND, clues_in
from eights_env._engine.roles import pack_of
from eights_env._engine.state import Vector
from eights_env._events import HandLog
from eights_env._sampling.knowledge import Knowledge
from eights_env._sampling.matching import COPY, HOLD_BACK_WEIGHT, PLACE, STOCK, Matching, Weights, first_order
from eights_env.cards import NUM_CARDS

_NEVER = 1 << 40  # beyond every place and time
_OWNERS = STOCK + 1
_SIGHTING = np.dtype(
    [
        ("card", "i8"),
        ("time", "i8"),  # the index of the event; _NEVER if still hidden
        ("own", "?"),  # the viewer drew it
        ("start", "i8", _OWNERS),  # by owner: the first place that can have had it
        ("likely", "i8", _OWNERS),  # and the first that can, if the owner draws only when stuck
        ("stop", "i8"),
    ]
)
_REPAIRS_PER_FAULT, _MOST_REPAIRS = 200, 10_000
_ACCEPT_WORSE_CHANCE = 0.02  # of keeping a repair that makes things worse
_EXPLORE_CHANCE = 0.1  # of trying one that does not look promising


class _Call(NamedTuple):
    seat: int
    time: int
    stop: int  # places filled by then
    playable: int


def reconstruction_of(known: Knowledge, weighted: bool) -> "Reconstruction | None":
    """Return the hand's reconstruction, or None unless the history leads from a fresh deal to the position."""
    history, rules, g = known.history, known.rules, known.g
    if not history or history[0].kind != "deal":
        return None
    sizes, pile = [history[0].drew] * rules.players, [history[0].action]
    for move in history[1:]:
        sizes[move.seat] += move.drew - (move.kind == "play")
        if move.kind == "play":
            pile.append(move.action)
        if move.reshuffled:
            del pile[:-1]
    reshuffles = sum(move.reshuffled for move in history)
    implied = sizes, pile_of(pile[:-1]), pile[-1], reshuffles, len(history) - 1
    if implied != (known.sizes, (g.discards, g.discards2), g.top, g.reshuffles, g.moves):
        return None
    return Reconstruction(known, weighted)


class Reconstruction:
    """The constraints that a hand's history puts on which card was dealt or drawn when."""

    def __init__(self, known: Knowledge, weighted: bool) -> None:
        self._known = known
        self._hold_back = np.ones(_OWNERS)
        if weighted:
            self._hold_back[:STOCK] = HOLD_BACK_WEIGHT[known.g.bluffs]
        self.repairs = 0  # tried so far
        self._stocks: list[tuple[int, ...]] = []
        self._calls: list[_Call] = []
        self._follow()
        self._bounds = np.cumsum([0, *map(len, self._stocks)]).tolist()
        self._stocks_with = defaultdict[int, list[int]](list)  # by card: the stock of each copy, in order
        for index, stock in enumerate(self._stocks):
            for card in stock:
                self._stocks_with[card].append(index)

    @property
    def is_ambiguous(self) -> bool:
        return bool(self._calls) or (self._known.rules.decks == 2 and len(self._stocks) > 1)

    def _follow(self) -> None:
        """Go through the history, noting every stock, place, sighting and call."""
        known, (deal, *moves) = self._known, self._known.history
        g, rules, me = known.g, known.rules, known.seat
        owners = [seat for seat in range(rules.players) for _ in range(deal.drew)]
        lacks, this_turn = [0] * len(owners), dict[int, int]()
        start, likely = np.zeros((2, NUM_CARDS, _OWNERS), np.int64)
        only = np.where(np.eye(_OWNERS, dtype=bool), 0, _NEVER)  # added to `start`, shuts out other owners
        sightings = [(card, 0, True, only[me], only[me], len(owners)) for card in deal.cards]
        pile = [deal.action]
        self._stocks.append(cards_in(*minus(*pack_of(known.packed), 1 << deal.action)))

        clues = clues_in(rules, moves, [deal.drew] * rules.players, deal.action, deal.action & 3)
        for time, (move, (playable, misses, fitting)) in enumerate(zip(moves, clues, strict=True), 1):
            seat, filled, card = move.seat, len(owners), move.action
            if move.kind == "play":
                pile.append(card)
            if move.reshuffled:
                self._stocks.append(tuple(pile[:-1]))
                del pile[:-1]
            if seat == me:
                earliest, stop = only[me] + filled, filled + move.drew
                sightings += [(own, time, True, earliest, only[me], stop) for own in move.cards]
            elif move.kind == "play":
                sightings.append((card, time, False, start[card] + only[seat], likely[card].copy(), filled))
            elif move.kind == "call":
                if time == len(moves) or moves[time].kind != "play":
                    self._calls.append(_Call(seat, time, filled, playable))
            elif playable:
                cards = list(set_bits(playable))
                likely[cards, seat] = filled
                if misses == WHOLE_HAND:
                    start[cards, seat] = filled
                elif misses:
                    lacks[-1] |= playable  # the turn's earlier draws have been marked already
                if move.kind == "draw" and fitting:
                    this_turn[filled] = fitting
            owners += [seat] * move.drew
            lacks += [0] * move.drew

        stock_size = count(g.stock, g.stock2)
        owners += [STOCK] * stock_size
        in_stock, _ = minus(g.pool, g.pool2, int(g.took[me]))
        lacks += [ALL_CARDS & ~in_stock] * stock_size
        start[:, me] = _NEVER
        sightings += [
            (card, _NEVER, False, start[card], likely[card], _NEVER) for card in cards_in(*known.unseen)
        ]

        self._sightings, self._lacks = np.array(sightings, _SIGHTING), np.array(lacks, np.int64)
        self._places = np.zeros(len(owners), PLACE)
        self._places["owner"], self._places["fresh"] = owners, True
        if g.current != me and g.drawn:
            for place in list(this_turn)[-g.drawn :]:
                self._places["fitting"][place] = this_turn[place]

    def _weights(self, stock: int, sightings: Vector, witnesses: list[int]) -> Weights:
        """Return the weights (the stock's places, sightings). `witnesses` has the sighting behind each call."""
        numbers = np.arange(self._bounds[stock], self._bounds[stock + 1])
        owners, chosen = self._places["owner"][numbers], self._sightings[sightings]
        column = numbers[:, None]
        allowed = (chosen["start"].T[owners] <= column) & (column < chosen["stop"])
        allowed &= self._lacks[column] >> chosen["card"] & 1 == 0
        for found, index in zip(*(sightings[:, None] == witnesses).nonzero(), strict=True):
            call = self._calls[index]
            allowed[:, found] &= (owners == call.seat) & (numbers < call.stop)
        suspect = (column < chosen["likely"].T[owners]) & ~chosen["own"]
        return np.ascontiguousarray(allowed * np.where(suspect, self._hold_back[owners, None], 1.0))

    def _guess_stocks(self, rng: np.random.Generator) -> Vector:
        """Guess the stock that each sighted card came from, by how many of its places the card could have filled."""
        left = {card: stocks[::-1] for card, stocks in self._stocks_with.items()}
        origins = np.empty(len(self._sightings), np.int64)
        two_decks = self._known.rules.decks == 2
        for sighting, (card, stop) in enumerate(self._sightings[["card", "stop"]].tolist()):
            stocks = left[card]
            if two_decks and len(stocks) > 1 and stocks[-1] != stocks[-2] and self._bounds[stocks[-2]] < stop:
                newer, older = (
                    self._weights(stock, np.array([sighting]), []).mean() for stock in stocks[-2:]
                )
                if rng.random() * (newer + older) < newer:
                    stocks[-2:] = stocks[-1], stocks[-2]
            origins[sighting] = stocks.pop()
        return origins

    def _guess_witness(self, call: _Call, origins: Vector, rng: np.random.Generator) -> int:
        """Return a sighting whose card the caller may have held and could have played; -1 if there is none."""
        sightings = self._sightings
        playable = (call.playable >> sightings["card"] & 1 != 0) & (sightings["time"] > call.time)
        chances = np.zeros(len(sightings))
        for stock in np.unique(origins[playable]).tolist():
            if (low := self._bounds[stock]) < call.stop:
                (chosen,) = (playable & (origins == stock)).nonzero()
                weights = self._weights(stock, chosen, [])
                held = self._places["owner"][low : min(call.stop, self._bounds[stock + 1])] == call.seat
                chances[chosen] = weights[: len(held)][held].sum(axis=0) / (weights.sum(axis=0) + 1e-12)
        return int(rng.choice(len(chances), p=chances / chances.sum())) if chances.any() else -1

    def _matching(
        self, stock: int, origins: Vector, witnesses: list[int], rng: np.random.Generator
    ) -> tuple[Matching, int]:
        """Return a stock's matching, and how many of its cards cannot be placed."""
        (sightings,) = (origins == stock).nonzero()
        copies = np.zeros(len(sightings), COPY)
        chosen = self._sightings[sightings]
        copies["card"], copies["hidden"] = chosen["card"], chosen["time"] == _NEVER
        copies["pooled"] = ~chosen["own"] & (0 < stock == len(self._stocks) - 1)
        weights = self._weights(stock, sightings, witnesses)
        order, faults = first_order(weights, rng)
        places = self._places[self._bounds[stock] : self._bounds[stock + 1]]
        return Matching(weights, copies, places, order), faults

    def _swappable_copies(self, own: Vector, stock: int, origins: Vector) -> tuple[Vector, Vector]:
        """Return the pairs of sightings whose copies of a card could change roles. The first is one of `own`."""
        cards, stops = self._sightings["card"], self._sightings["stop"]
        begins = np.array(self._bounds)[origins]
        (near,) = ((origins != stock) & (self._bounds[stock] < stops) & (begins < stops[own].max())).nonzero()
        first, second = ((cards[own, None] == cards[near]) & (begins[near] < stops[own, None])).nonzero()
        return own[first], near[second]

    def matchings(self, rng: np.random.Generator) -> list[Matching]:
        """Return an allowed matching for each stock, in order; or none at all, if no consistent ones were found."""
        origins = self._guess_stocks(rng)
        witnesses = [self._guess_witness(call, origins, rng) for call in self._calls]
        solved = {stock: self._matching(stock, origins, witnesses, rng) for stock in range(len(self._stocks))}

        def faults() -> int:
            return sum(count for _, count in solved.values()) + witnesses.count(-1)

        for _ in range(min(_REPAIRS_PER_FAULT * faults(), _MOST_REPAIRS) if self.is_ambiguous else 0):
            if not (before := faults()):
                break
            kept = origins.copy(), witnesses.copy(), solved.copy()
            faulty = [stock for stock, (_, count) in solved.items() if count] or list(solved)
            chosen = faulty[rng.integers(len(faulty))]
            self.repairs += 1
            for stock in self._vary(chosen, solved[chosen][0], origins, witnesses, rng):
                solved[stock] = self._matching(stock, origins, witnesses, rng)
            if faults() > before and rng.random() > _ACCEPT_WORSE_CHANCE:
                origins, witnesses, solved = kept
        return [] if faults() else [each for each, _ in solved.values()]

    def _vary(
        self, stock: int, unsolved: Matching, origins: Vector, witnesses: list[int], rng: np.random.Generator
    ) -> set[int]:
        """Change one guess, mostly one that is to blame for a stock's faults. Return the stocks affected."""
        (own,) = (origins == stock).nonzero()
        crowded, vacant = unsolved.bottleneck()
        own = own[crowded] if crowded.any() and rng.random() > _EXPLORE_CHANCE else own
        first, second = self._swappable_copies(own, stock, origins)
        helpful = self._weights(stock, second, witnesses)[vacant].any(axis=0)
        if helpful.any() and rng.random() > _EXPLORE_CHANCE:
            first, second = first[helpful], second[helpful]
        calls = [index for index, sighting in enumerate(witnesses) if sighting < 0 or sighting in own]
        choice = int(rng.integers(len(calls) + len(first) or 1))
        if choice < len(calls):
            index = calls[choice]
            changed = [witnesses[index], self._guess_witness(self._calls[index], origins, rng)]
            witnesses[index] = changed[1]
        else:
            changed = [first[choice - len(calls)], second[choice - len(calls)]] if len(first) else []
            origins[changed] = origins[changed[::-1]]
        return {int(origins[sighting]) for sighting in changed if sighting >= 0}

    def hand_log(self, matchings: list[Matching]) -> HandLog:
        """Return the hand's log, with the cards that these matchings put in each deal and draw."""
        cards = [card for each in matchings for card in each.copies["card"][each.order].tolist()]
        (deal, *moves), players = self._known.history, self._known.rules.players
        ends = np.cumsum([0, *[deal.drew] * players, *(move.drew for move in moves)]).tolist()
        taken = [tuple(sorted(cards[low:high])) for low, high in pairwise(ends)]
        shown = [move._replace(cards=own) for move, own in zip(moves, taken[players:], strict=True)]
        return HandLog(deal.seat, tuple(taken[:players]), deal.action, shown)
