"""The odds of the cards, one at a time.

A *copy* is a card's id, plus 52 for the second of a pile that has two. The cards of one hand or one draw come in
rising order of copies, since no seat sees their order.
"""

from collections.abc import Iterable, Iterator
from math import comb
from typing import NamedTuple, Self

from eights_env._engine.cardsets import count, pile_of, set_bits, without
from eights_env._engine.roles import pack_of
from eights_env._engine.vectorised import unpacked
from eights_env._rules import Rules
from eights_env.cards import NUM_CARDS

Pile = tuple[int, int]
Odds = list[tuple[int, float]]  # copies in order, and their probabilities


def copies_in(pile: Pile) -> tuple[int, ...]:
    return set_bits(pile[0] | pile[1] << NUM_CARDS)


def cards_of(copies: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted(copy % NUM_CARDS for copy in copies))


def copies_of(cards: Iterable[int]) -> tuple[int, ...]:
    """Return the copies that stand for these cards, in the order in which they come."""
    return copies_in(pile_of(cards))


class Pick(NamedTuple):
    """Some cards being taken from a pile."""

    pile: Pile
    size: int
    taken: tuple[int, ...] = ()  # copies

    @property
    def done(self) -> bool:
        return len(self.taken) == self.size

    def candidates(self) -> list[int]:
        """Return the copies above the last one taken."""
        return [copy for copy in copies_in(self.pile) if not self.taken or copy > self.taken[-1]]

    def odds(self) -> Odds:
        candidates, later = self.candidates(), self.size - len(self.taken) - 1
        return _normalised(
            (copy, comb(len(candidates) - 1 - at, later)) for at, copy in enumerate(candidates)
        )

    def then(self, copy: int) -> Self:
        return self._replace(taken=(*self.taken, copy))


class Deal(NamedTuple):
    """A deal in progress: each seat's hand in turn, and then the starter."""

    rules: Rules
    hands: tuple[tuple[int, ...], ...]  # those that are whole
    pick: Pick

    @classmethod
    def begin(cls, rules: Rules) -> Self:
        return cls(rules, (), Pick(pack_of(unpacked(rules)), rules.cards_dealt))

    @property
    def starter(self) -> int | None:
        """The card turned up, or None until the deal is over."""
        return self.pick.taken[0] % NUM_CARDS if self.pick.done else None

    def then(self, copy: int) -> Self:
        rules, pick = self.rules, self.pick.then(copy)
        if not pick.done or len(self.hands) == rules.players:
            return self._replace(pick=pick)
        hands = (*self.hands, cards_of(pick.taken))
        once, twice = without(*pick.pile, *pile_of(hands[-1]))
        if len(hands) < rules.players:
            return type(self)(rules, hands, Pick((once, twice), rules.cards_dealt))
        starters = unpacked(rules).starters
        return type(self)(rules, hands, Pick((once & starters, twice & starters), 1))

    def odds(self) -> Odds:
        """Return the odds of the next copy, given that a starter is left. A deal that leaves none is made again."""
        pick, starters = self.pick, unpacked(self.rules).starters
        later_hands = (self.rules.players - len(self.hands) - 1) * self.rules.cards_dealt
        in_pile = count(pick.pile[0] & starters, pick.pile[1] & starters)
        if len(self.hands) == self.rules.players or in_pile > pick.size + later_hands:
            return pick.odds()

        def starts(copy: int) -> int:
            return int(starters >> copy % NUM_CARDS & 1)

        rest, later = count(*pick.pile) - pick.size, pick.size - len(pick.taken) - 1
        in_pile -= sum(map(starts, pick.taken))

        def ways(copy: int, above: list[int]) -> int:
            """Count the ways to finish this hand and the others such that not every starter is in one."""
            total, starting = 0, sum(map(starts, above))
            for more in range(min(later, starting) + 1):
                left = in_pile - starts(copy) - more
                spoilt = comb(rest - left, later_hands - left) if left <= later_hands else 0
                here = comb(starting, more) * comb(len(above) - starting, later - more)
                total += here * (comb(rest, later_hands) - spoilt)
            return total

        candidates = pick.candidates()
        return _normalised((copy, ways(copy, candidates[at + 1 :])) for at, copy in enumerate(candidates))


def every_deal(deal: Deal, probability: float = 1.0) -> Iterator[tuple[Deal, float]]:
    """Yield each way to finish a deal, with its probability. With two decks, the same cards can come in several."""
    if deal.starter is not None:
        yield deal, probability
        return
    for copy, chance in deal.odds():
        yield from every_deal(deal.then(copy), probability * chance)


def _normalised(ways: Iterable[tuple[int, int]]) -> Odds:
    possible = [(copy, number) for copy, number in ways if number]
    total = sum(number for _, number in possible)
    return [(copy, number / total) for copy, number in possible]
