"""The puzzles of a hand seen from its deal: which card was each one that was dealt or drawn?

Places are numbered in the order in which they were filled, and the stock's come last. Each stock, the first
and one for every reshuffle, is a puzzle of its own. Every card of a stock has a *fate*: the viewer drew it,
another seat played it, or it is still hidden. A fate allows only some places, such as those filled earlier.

Two things are not a matter of matching, and are guessed and then repaired: with two decks, which copy of a
card met which fate; and which card justified a call that no play followed.
"""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eights_env._engine.cardsets import ALL_CARDS, cards_in, minus, pile_of, set_bits, without
from eights_env._events import Event
from eights_env._sampling.clues import WHOLE_HAND, clues_in, unpacked
from eights_env._sampling.puzzle import DOUBT, PLACE, STOCK, TOKEN, Puzzle, Vector, Weights, first_order
from eights_env._view import View
from eights_env.cards import NUM_CARDS

_NEVER = 1 << 40  # beyond every place and time
_OWNERS = STOCK + 1
_FATE = np.dtype(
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
_SETBACK_CHANCE = 0.02  # of keeping a repair that makes things worse
_STRAY_CHANCE = 0.1  # of trying one that does not look promising


class _Call(NamedTuple):
    seat: int
    time: int
    stop: int  # places filled by then
    playable: int


def read(view: View, weighted: bool) -> "Story | None":
    """None unless the view's history leads from a fresh deal to its position."""
    history, rules = view.history, view.rules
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
    told = tuple(sizes), tuple(sorted(pile[:-1])), pile[-1], reshuffles
    if told != (view.hand_sizes, view.discards, view.top, view._field("reshuffles")):
        return None
    if view._field("moves") != len(history) - 1:
        return None
    return Story(view, weighted)


class Story:
    def __init__(self, view: View, weighted: bool) -> None:
        self._view, self._history = view, view.history
        self._doubt = np.ones(_OWNERS)
        if weighted:
            self._doubt[:STOCK] = DOUBT[view._known["bluffs"][0]]
        self.repairs = 0  # tried so far
        self._stocks: list[tuple[int, ...]] = []
        self._calls: list[_Call] = []
        self._follow()
        self._bounds = np.cumsum([0, *map(len, self._stocks)]).tolist()
        self._copies: dict[int, list[int]] = defaultdict(list)  # by card: the stock of each copy, in order
        for index, stock in enumerate(self._stocks):
            for card in stock:
                self._copies[card].append(index)

    @property
    def is_ambiguous(self) -> bool:
        return bool(self._calls) or (self._view.rules.decks == 2 and len(self._stocks) > 1)

    def _follow(self) -> None:
        """Go through the history, noting every stock, place, fate and call."""
        view, (deal, *moves) = self._view, self._history
        rules, packed, me = view.rules, unpacked(view.rules), view.seat
        owners = [seat for seat in range(rules.players) for _ in range(deal.drew)]
        lacks, this_turn = [0] * len(owners), dict[int, int]()
        start, likely = np.zeros((2, NUM_CARDS, _OWNERS), np.int64)
        only = np.where(np.eye(_OWNERS, dtype=bool), 0, _NEVER)  # added to `start`, shuts out other owners
        fates = [(card, 0, True, only[me], only[me], len(owners)) for card in deal.cards]
        pile = [deal.action]
        self._stocks.append(cards_in(*minus(ALL_CARDS, packed.pack2, 1 << deal.action)))

        penalised = bool((packed.acting_starters & packed.draw_two_cards) >> deal.action & 1)
        clues = clues_in(rules, moves, [deal.drew] * rules.players, deal.action, deal.action & 3, penalised)
        for time, (move, clue) in enumerate(zip(moves, clues, strict=True), 1):
            seat, filled, card = move.seat, len(owners), move.action
            if move.kind == "play":
                pile.append(card)
            if move.reshuffled:
                self._stocks.append(tuple(pile[:-1]))
                del pile[:-1]
            if seat == me:
                fates += [
                    (own, time, True, only[me] + filled, only[me], filled + move.drew) for own in move.cards
                ]
            elif move.kind == "play":
                fates.append((card, time, False, start[card] + only[seat], likely[card].copy(), filled))
            elif move.kind == "call":
                if time == len(moves) or moves[time].kind != "play":
                    self._calls.append(_Call(seat, time, filled, clue.playable))
            elif clue.playable:
                cards = list(set_bits(clue.playable))
                likely[cards, seat] = filled
                if clue.misses == WHOLE_HAND:
                    start[cards, seat] = filled
                elif clue.misses:
                    lacks[-1] |= clue.playable  # the turn's earlier draws have been marked already
                if move.kind == "draw" and clue.fitting:
                    this_turn[filled] = clue.fitting
            owners += [seat] * move.drew
            lacks += [0] * move.drew

        owners += [STOCK] * view.stock_size
        in_stock, _ = minus(view._field("pool"), view._field("pool2"), view._by_seat("took")[me])
        lacks += [ALL_CARDS & ~in_stock] * view.stock_size
        start[:, me] = _NEVER
        unseen = without(*without(ALL_CARDS, packed.pack2, *pile_of(pile)), *pile_of(view.hand))
        fates += [(card, _NEVER, False, start[card], likely[card], _NEVER) for card in cards_in(*unseen)]

        self._fates, self._lacks = np.array(fates, _FATE), np.array(lacks, np.int64)
        self._places = np.zeros(len(owners), PLACE)
        self._places["owner"], self._places["fresh"] = owners, True
        if view.current != me and (drawn := view._field("drawn")):
            for place in list(this_turn)[-drawn:]:
                self._places["fitting"][place] = this_turn[place]

    def _weights(self, stock: int, fates: Vector, witnesses: list[int]) -> Weights:
        """(the stock's places, fates). `witnesses` has the fate that justifies each call."""
        numbers = np.arange(self._bounds[stock], self._bounds[stock + 1])
        owners, chosen = self._places["owner"][numbers], self._fates[fates]
        column = numbers[:, None]
        allowed = (chosen["start"].T[owners] <= column) & (column < chosen["stop"])
        allowed &= self._lacks[column] >> chosen["card"] & 1 == 0
        for found, index in zip(*(fates[:, None] == witnesses).nonzero(), strict=True):
            call = self._calls[index]
            allowed[:, found] &= (owners == call.seat) & (numbers < call.stop)
        suspect = (column < chosen["likely"].T[owners]) & ~chosen["own"]
        return np.ascontiguousarray(allowed * np.where(suspect, self._doubt[owners, None], 1.0))

    def _guess_stocks(self, rng: np.random.Generator) -> Vector:
        """The stock that each fate's card came from, by how much room there is for it in each."""
        left = {card: stocks[::-1] for card, stocks in self._copies.items()}
        origins = np.empty(len(self._fates), np.int64)
        two_decks = self._view.rules.decks == 2
        for fate, (card, stop) in enumerate(self._fates[["card", "stop"]].tolist()):
            stocks = left[card]
            if two_decks and len(stocks) > 1 and stocks[-1] != stocks[-2] and self._bounds[stocks[-2]] < stop:
                newer, older = (self._weights(stock, np.array([fate]), []).mean() for stock in stocks[-2:])
                if rng.random() * (newer + older) < newer:
                    stocks[-2:] = stocks[-1], stocks[-2]
            origins[fate] = stocks.pop()
        return origins

    def _guess_witness(self, call: _Call, origins: Vector, rng: np.random.Generator) -> int:
        """A fate whose card the caller may have held and could have played; -1 if there is none."""
        fates = self._fates
        playable = (call.playable >> fates["card"] & 1 != 0) & (fates["time"] > call.time)
        room = np.zeros(len(fates))
        for stock in np.unique(origins[playable]).tolist():
            if (low := self._bounds[stock]) < call.stop:
                (chosen,) = (playable & (origins == stock)).nonzero()
                weights = self._weights(stock, chosen, [])
                held = self._places["owner"][low : min(call.stop, self._bounds[stock + 1])] == call.seat
                room[chosen] = weights[: len(held)][held].sum(axis=0) / (weights.sum(axis=0) + 1e-12)
        return int(rng.choice(len(room), p=room / room.sum())) if room.any() else -1

    def _puzzle(
        self, stock: int, origins: Vector, witnesses: list[int], rng: np.random.Generator
    ) -> tuple[Puzzle, int]:
        """A stock's puzzle, and how many of its cards cannot be placed."""
        (fates,) = (origins == stock).nonzero()
        tokens = np.zeros(len(fates), TOKEN)
        tokens["card"], tokens["hidden"] = self._fates["card"][fates], self._fates["time"][fates] == _NEVER
        tokens["pooled"] = ~self._fates["own"][fates] & (0 < stock == len(self._stocks) - 1)
        weights = self._weights(stock, fates, witnesses)
        order, faults = first_order(weights, rng)
        return Puzzle(
            weights, tokens, self._places[self._bounds[stock] : self._bounds[stock + 1]], order
        ), faults

    def _twins(self, own: Vector, stock: int, origins: Vector) -> tuple[Vector, Vector]:
        """Pairs of fates whose copies of a card could change roles. The first is one of `own`."""
        cards, stops = self._fates["card"], self._fates["stop"]
        begins = np.array(self._bounds)[origins]
        (near,) = ((origins != stock) & (self._bounds[stock] < stops) & (begins < stops[own].max())).nonzero()
        first, second = ((cards[own, None] == cards[near]) & (begins[near] < stops[own, None])).nonzero()
        return own[first], near[second]

    def puzzles(self, rng: np.random.Generator) -> list[Puzzle]:
        """A solvable puzzle for each stock, in order; or none at all, if no consistent reading was found."""
        origins = self._guess_stocks(rng)
        witnesses = [self._guess_witness(call, origins, rng) for call in self._calls]
        solved = {stock: self._puzzle(stock, origins, witnesses, rng) for stock in range(len(self._stocks))}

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
                solved[stock] = self._puzzle(stock, origins, witnesses, rng)
            if faults() > before and rng.random() > _SETBACK_CHANCE:
                origins, witnesses, solved = kept
        return [] if faults() else [each for each, _ in solved.values()]

    def _vary(
        self, stock: int, unsolved: Puzzle, origins: Vector, witnesses: list[int], rng: np.random.Generator
    ) -> set[int]:
        """Change one guess, mostly one that is to blame for a stock's faults. Return the stocks affected."""
        (own,) = (origins == stock).nonzero()
        crowded, vacant = unsolved.bottleneck()
        own = own[crowded] if crowded.any() and rng.random() > _STRAY_CHANCE else own
        first, second = self._twins(own, stock, origins)
        helpful = self._weights(stock, second, witnesses)[vacant].any(axis=0)
        if helpful.any() and rng.random() > _STRAY_CHANCE:
            first, second = first[helpful], second[helpful]
        calls = [index for index, fate in enumerate(witnesses) if fate < 0 or fate in own]
        choice = int(rng.integers(len(calls) + len(first) or 1))
        if choice < len(calls):
            index = calls[choice]
            changed = [witnesses[index], self._guess_witness(self._calls[index], origins, rng)]
            witnesses[index] = changed[1]
        else:
            changed = [first[choice - len(calls)], second[choice - len(calls)]] if len(first) else []
            origins[changed] = origins[changed[::-1]]
        return {int(origins[fate]) for fate in changed if fate >= 0}

    def retold(self, puzzles: list[Puzzle]) -> tuple[Event, tuple[tuple[int, ...], ...], list[Event]]:
        """The deal, the hands dealt, and the moves with every card shown, as the puzzles now stand."""
        cards = [card for each in puzzles for card in each.tokens["card"][each.order].tolist()]
        (deal, *moves), players = self._history, self._view.rules.players
        ends = np.cumsum([0, *[deal.drew] * players, *(move.drew for move in moves)]).tolist()
        taken = [tuple(sorted(cards[low:high])) for low, high in pairwise(ends)]
        shown = [move._replace(cards=own) for move, own in zip(moves, taken[players:], strict=True)]
        return deal, tuple(taken[:players]), shown
