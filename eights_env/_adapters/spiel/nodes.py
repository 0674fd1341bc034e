"""A match whose cards the caller chooses, and what each player knows of it. Player 0 is left of the first dealer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from eights_env import history, observation
from eights_env._engine.cardsets import cards_in
from eights_env._events import Event
from eights_env._game import Game
from eights_env._illegal import IllegalAction, refusal
from eights_env._rules import Rules
from eights_env._tree.branching import draws_of
from eights_env._tree.odds import Deal, Odds, Pick, cards_of
from eights_env.cards import NUM_CARDS, action_text, cards_text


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
        if (self.deal or self.drawing) and action not in dict(self.odds()):
            raise IllegalAction(f"{action} is not one of this state's chance outcomes")
        if self.deal:
            if (deal := self.deal.then(action)).starter is None:
                return Node(self.game, deal)
            game = self.game.copy()
            game._stack_deal(game.dealer, deal.hands, deal.starter)
            return Node(game)
        if self.drawing:
            drawing = self.drawing._replace(pick=self.drawing.pick.then(action))
            if drawing.pick.done:
                return self._stepped(drawing.action, drawing.certain + cards_of(drawing.pick.taken))
            return Node(self.game, drawing=drawing)
        if action not in self.game.legal_actions:
            raise refusal(action, self.game.current, self.game._legal)
        g, row = self.game._state, np.zeros(1, np.int64)
        once, twice, size, reshuffles = draws_of(self.game.rules, g, row, np.array([action]))[:, 0].tolist()
        if not size:
            return self._stepped(action, ())
        certain = cards_in(g["stock"][0], g["stock2"][0]) if reshuffles else ()
        return Node(self.game, drawing=Drawing(action, certain, Pick((once, twice), size)))

    def _stepped(self, action: int, cards: tuple[int, ...]) -> "Node":
        game = self.game.copy()
        if cards:
            game._stack_step(action, cards)
        else:
            game.step(action)
        deals_again = len(game._results) > len(self.game._results) and not game.done
        return Node(game, Deal.begin(game.rules) if deals_again else None)


def information_state(node: Node, player: int) -> str:
    """Return, as text, all that the player has seen of this hand. Earlier hands count through the scores."""
    game = node.game
    text = f"player {player}"
    if game.rules.target is not None:
        text += f", hand {game.hand_number}, scores {' '.join(map(str, game.scores))}"
    if node.deal:
        hands = node.deal.hands
        return f"{text}: being dealt {cards_text(hands[player]) if player < len(hands) else ''}".rstrip()
    text += f": {' '.join(map(_event_text, game._histories[player]))}"
    return f"{text} {game.current}:{action_text(node.drawing.action)}" if node.drawing else text


@lru_cache(maxsize=4096)
def _event_text(event: Event) -> str:
    if event.kind == "deal":
        return f"[{cards_text(event.cards)}] {action_text(event.action)}"
    taken = f"[{cards_text(event.cards) or event.drew}]" if event.drew else ""
    return f"{event.seat}:{action_text(event.action)}{taken}"


class Observer:
    """OpenSpiel's Python observer. `dict` has named parts of `tensor`, all from 0 to 1, and zero during a deal."""

    def __init__(self, rules: Rules, perfect_recall: bool, events: int) -> None:
        self._recalls, self._events, self._decks = perfect_recall, events, rules.decks
        shapes: dict[str, tuple[int, ...]] = {"observation": (observation.layout_for(rules).size,)}
        if perfect_recall:
            shapes |= {"dealt": (NUM_CARDS,)} | ({"history": (events, len(history.FIELDS))} if events else {})
        ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
        self.tensor = np.zeros(ends[-1], np.float32)
        parts = zip(shapes.items(), np.split(self.tensor, ends[:-1]), strict=True)
        self.dict = {name: part.reshape(shape) for (name, shape), part in parts}

    def set_from(self, state: Any, player: int) -> None:
        node: Node = state._node
        if node.deal:
            self.tensor.fill(0)
            return
        view = node.game.view(int(player))
        self.dict["observation"][:] = observation.scaled(view.observation)
        if self._recalls:
            self.dict["dealt"][:] = np.bincount(view._log[0].cards, minlength=NUM_CARDS) / self._decks
        if "history" in self.dict:
            self.dict["history"][:] = history.from_view(view, self._events) / history.HIGH

    def string_from(self, state: Any, player: int) -> str:
        if self._recalls or state._node.deal:
            return information_state(state._node, player)
        return str(state._node.game.view(int(player)).to_text())
