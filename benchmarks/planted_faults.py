"""A bot with one bad habit planted in it. The review's tests and its benchmark share these."""

from abc import ABC, abstractmethod

import numpy as np

from eights_agents import load
from eights_env import View
from eights_env._engine.api import is_wild
from eights_env.cards import DRAW, NAME_SUIT, NUM_CARDS
from eights_env.observation import read

POINTS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10, 1)


class Faulty(ABC):
    def __init__(self, base: str) -> None:
        self.base = load(base)
        self.reset(0)

    def reset(self, seed: int) -> None:
        self.base.reset(seed)
        self.rng = np.random.default_rng(seed)

    def act(self, view: View) -> int:
        return self.in_place_of(view, self.base.act(view))

    def in_place_of(self, view: View, move: int) -> int:
        cards = [action for action in view.legal_actions if action < NUM_CARDS]
        plain = [card for card in cards if not is_wild(view.rules, card)]
        return self.instead(view, move, plain, [card for card in cards if card not in plain])

    @abstractmethod
    def instead(self, view: View, move: int, plain: list[int], wild: list[int]) -> int:
        """Its move, given the sound one and the cards that fit."""


class EarlyWild(Faulty):
    """Plays a wild card whenever it holds one."""

    def instead(self, view: View, move: int, plain: list[int], wild: list[int]) -> int:
        return wild[0] if wild else move


class PoorSuit(Faulty):
    """Names the suit that it holds least of."""

    def instead(self, view: View, move: int, plain: list[int], wild: list[int]) -> int:
        if move < NAME_SUIT:
            return move
        return min(
            view.legal_actions, key=lambda name: sum(card % 4 == name - NAME_SUIT for card in view.hand)
        )


class EasyLead(Faulty):
    """Changes suit to the one that the next player is likeliest to hold."""

    def instead(self, view: View, move: int, plain: list[int], wild: list[int]) -> int:
        if move not in plain:
            return move
        room = read(view.observation, "suit_room")[1]
        return max(plain, key=lambda card: (room[card % 4], card == move))


class HighCards(Faulty):
    """Plays the lowest card of the suit that it meant to play."""

    def instead(self, view: View, move: int, plain: list[int], wild: list[int]) -> int:
        if move not in plain:
            return move
        return min((card for card in plain if card % 4 == move % 4), key=lambda card: POINTS[card // 4])


class NeedlessDraw(Faulty):
    """Draws one time in four that it could play."""

    def instead(self, view: View, move: int, plain: list[int], wild: list[int]) -> int:
        return DRAW if DRAW in view.legal_actions and self.rng.random() < 0.25 else move


FAULTS = {
    "early_wild": EarlyWild,
    "poor_suit": PoorSuit,
    "easy_lead": EasyLead,
    "high_cards": HighCards,
    "needless_draw": NeedlessDraw,
}
