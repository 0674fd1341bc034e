"""What a player knows of a node, as OpenSpiel's strings and tensors."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from eights_env import history, observation
from eights_env._adapters.spiel.nodes import Node
from eights_env._events import Event
from eights_env._rules import Rules
from eights_env.cards import NUM_CARDS, action_text, cards_text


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
        node: Node = state._node
        return (
            information_state(node, player)
            if self._recalls or node.deal
            else node.game.view(int(player)).to_text()
        )
