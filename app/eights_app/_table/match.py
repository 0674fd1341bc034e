"""A game that waits between hands, so that people can see how each one ended."""

import itertools

from eights_app._table.messages import Json
from eights_env import Game, Rules, View

_DEALS = itertools.count()


class Match:
    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        self.game = Game(rules, seed)
        self.ended: Game | None = None  # between hands, the table as the last move left it
        self.deal = next(_DEALS)  # differs for every hand shown

    def step(self, action: int) -> None:
        hand = self.game.hand_number
        self.game.step(action)
        if self.game.done or self.game.hand_number > hand:
            self.ended = self.game.last_hand()

    def show_next_hand(self) -> None:
        self.ended, self.deal = None, next(_DEALS)

    def seen_from(self, seat: int, events_known: int) -> Json:
        view = (self.ended or self.game).view(seat)
        seen: Json = {
            "position": position(view),
            "events_from": events_known,
            "events": [event._asdict() for event in view.history[events_known:]],
            "winners": self.game.winners,
        }
        if self.ended:
            seen["position"]["hands"] = self.ended.hands
        if self.ended or not events_known:
            seen["results"] = [result._asdict() for result in self.game.results]
        return seen


def position(view: View) -> Json:
    """What one seat sees, as the page draws it. It is made from a view alone, so it can hold no hidden card."""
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
    }
