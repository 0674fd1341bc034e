"""Positions and events as the page draws them. They are made from views alone, so they hold no hidden card."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from eights_app._table.messages import Json
from eights_env import Event, Rules, View, observation
from eights_env._engine.api import is_wild


def position(view: View) -> Json:
    return {
        "hand_number": view.hand_number,
        "hands": [view.hand if seat == view.seat else None for seat in range(view.rules.players)],
        "hand_sizes": view.hand_sizes,
        "top": view.top,
        "suit": view.suit,
        "stock_size": view.stock_size,
        "scores": view.scores,
        "current": view.current,
        "dealer": view.dealer,
        "direction": view.direction,
        "penalty": view.penalty,
        "legal": view.legal_actions,
        "moves_left": int(observation.read(view.observation, "moves_left")),
    }


class _Turn(NamedTuple):
    current: int
    direction: int
    penalty: int


class Effects:
    """What the cards of one hand did. It watches the engine, and so need not know which cards act."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._turns: list[_Turn] = []  # after each event, but for one that ends the hand

    def watch(self, after: View) -> None:
        """Give it any seat's view after the deal, and after every move."""
        if not after.done:
            self._turns.append(_Turn(after.current, after.direction, after.penalty))

    def told(self, events: Sequence[Event], first: int = 0) -> list[Json]:
        """The hand's events from the `first` on, each with its effects."""
        return [
            event._asdict() | {"effects": list(self._of(event, number))}
            for number, event in enumerate(events[first:], first)
        ]

    def _of(self, event: Event, number: int) -> Iterator[Json]:
        if event.kind not in ("deal", "play") or number >= len(self._turns):
            return
        if is_wild(self._rules, event.action):
            return  # its player is still to name a suit
        after, players = self._turns[number], self._rules.players
        if players > 2 and after.direction != (self._turns[number - 1].direction if number else 1):
            yield {"kind": "reverse", "direction": after.direction}
        if after.current != (neighbour := (event.seat + after.direction) % players):
            yield {"kind": "skip", "seat": neighbour}
        if after.penalty:
            yield {"kind": "penalty", "seat": after.current, "cards": after.penalty}
