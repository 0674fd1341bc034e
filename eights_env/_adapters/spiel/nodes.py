"""A match in which the caller chooses the cards. Player 0 is left of the first dealer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from eights_env._engine.cardsets import cards_in
from eights_env._game import Game
from eights_env._illegal import IllegalAction, refusal
from eights_env._rules import Rules
from eights_env._tree.branching import draws_of
from eights_env._tree.odds import Deal, Odds, Pick, cards_of

_FIRST_ROW = np.zeros(1, np.int64)


class Drawing(NamedTuple):
    """An action that waits for its cards."""

    action: int
    certain: tuple[int, ...]  # the rest of the stock, if a reshuffle follows
    pick: Pick


@dataclass(frozen=True, eq=False)
class Node:
    """An immutable point in a match. During a deal, only the scores and the dealer of `game` hold."""

    game: Game
    deal: Deal | None = None
    drawing: Drawing | None = None

    @classmethod
    def before_deal(cls, rules: Rules, hand_number: int = 0, scores: Sequence[int] = ()) -> Self:
        game = Game(rules, seed=0)
        g = game._state
        g["hand_number"], g["dealer"] = hand_number, (hand_number - 1) % rules.players
        g["score"][0, : len(scores)] = scores
        return cls(game, Deal.begin(rules))

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def odds(self) -> Odds:
        """Return the chance outcomes with their probabilities; none unless chance is to move."""
        return self.deal.odds() if self.deal else self.drawing.pick.odds() if self.drawing else []

    def then(self, action: int) -> "Node":
        """Return the node after a player's action or, where chance is to move, after a card."""
        if self.deal or self.drawing:
            if all(action != copy for copy, _ in self.odds()):
                raise IllegalAction(f"{action} is not one of this state's chance outcomes")
        elif action not in self.game.legal_actions:
            raise refusal(action, self.game.current, self.game._legal)
        if self.deal:
            return self._dealt(self.deal.then(action))
        if self.drawing:
            drawing = self.drawing._replace(pick=self.drawing.pick.then(action))
            if drawing.pick.done:
                return self._stepped(drawing.action, drawing.certain + cards_of(drawing.pick.taken))
            return Node(self.game, drawing=drawing)
        g = self.game._state
        once, twice, size, reshuffles = draws_of(self.game.rules, g, _FIRST_ROW, np.array([action]))[
            :, 0
        ].tolist()
        if not size:
            return self._stepped(action, ())
        certain = cards_in(g["stock"][0], g["stock2"][0]) if reshuffles else ()
        return Node(self.game, drawing=Drawing(action, certain, Pick((once, twice), size)))

    def _dealt(self, deal: Deal) -> "Node":
        if deal.starter is None:
            return Node(self.game, deal)
        game = self.game.copy()
        game._stack_deal(game.dealer, deal.hands, deal.starter)
        return Node(game)

    def _stepped(self, action: int, cards: tuple[int, ...]) -> "Node":
        game = self.game.copy()
        if cards:
            game._stack_step(action, cards)
        else:
            game.step(action)
        deals_again = len(game._results) > len(self.game._results) and not game.done
        return Node(game, Deal.begin(game.rules) if deals_again else None)
