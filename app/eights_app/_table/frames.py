"""Positions, events and results in the form that the page draws."""

from typing import Any

from eights_env import Event, Game, HandResult, View
from eights_env._engine.api import pack_rules

Json = dict[str, Any]


def position(view: View) -> Json:
    """What one seat sees. It is made from a view alone, so it can hold no hidden card."""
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


def all_hands(game: Game) -> list[tuple[int, ...]]:
    """For a hand that has ended, or a replay."""
    return [game.view(seat).hand for seat in range(game.rules.players)]


def event(happened: Event) -> Json:
    return happened._asdict()


def result(ended: HandResult) -> Json:
    return ended._asdict()


def last_move(game: Game) -> Event:
    """The latest action as its mover saw it, even if another hand has been dealt since."""
    return (game._logs[-1].moves or game._logs[-2].moves)[-1]


def table_as_left(before: Game, after: Game) -> Game:
    """The position that a hand's last move left, given the games on either side of that move.

    A game deals again at once, which sweeps that position away. So the engine takes the move once more, in a
    copy of `before` whose `max_hands` makes this hand its last. That copy holds no card of the next deal.
    """
    if after.done:
        return after.copy()
    move, ended = last_move(after), before.copy()
    ended._rules = before.rules.replace(max_hands=len(after.results))
    ended._packed = pack_rules(ended._rules)
    ended._stack_step(move.action, move.cards)
    return ended
