"""Positions and events as the page draws them. In play they are made from views, so they hold no hidden card."""

import io
import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from eights_app._table.messages import Json
from eights_env import Event, Game, Rules, View, observation, records
from eights_env._engine.api import is_wild
from eights_env._rules import goal_in_words
from eights_env._support import InputError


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


class _TurnOrder(NamedTuple):
    current: int
    direction: int
    penalty: int


class Effects:
    """Works out what the cards of one hand did by watching the engine, so it need not know which cards act."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._turns: list[_TurnOrder] = []  # after each event, but for one that ends the hand

    def watch(self, after: View) -> None:
        """Note the position. Call it with any seat's view after the deal, and after every move."""
        if not after.done:
            self._turns.append(_TurnOrder(after.current, after.direction, after.penalty))

    def annotated(self, events: Sequence[Event], first: int = 0) -> list[Json]:
        """Return the hand's events from the `first` on, each with its effects."""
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


def replay_as_json(upload: bytes, most_moves: int) -> str:
    """Return a record's first match, position by position. A damaged or overlong one raises InputError."""
    record = next(records.read(io.BytesIO(upload)), None)
    if record is None:
        raise InputError("There is no match in that file.")
    if sum(record.hand_lengths) > most_moves:
        raise InputError(f"The limit for a replay here is {most_moves:,} moves; `eights replay` has none.")
    hands: list[list[Json]] = []
    positions: list[Json] = []  # of the hand in play
    effects = Effects(record.rules)
    for game in record.replay(copy=False):
        if (game.done or game.hand_number > len(hands)) and (ended := game.last_hand()):
            hands.append(_steps(ended, [*positions, _face_up(ended)], effects))
            positions, effects = [], Effects(record.rules)
        if not game.done:
            positions.append(_face_up(game))
            effects.watch(game.view())
    if positions:
        hands.append(_steps(game, positions, effects))
    match = {
        "names": record.players,
        "goal": goal_in_words(record.rules),
        "wild_rank": record.rules.wild_rank,
        "results": [result._asdict() for result in record.results],
        "winners": record.winners,
        "hands": hands,
    }
    return json.dumps(match, separators=(",", ":"))


def _face_up(game: Game) -> Json:
    return position(game.view()) | {"hands": game.hands}


def _steps(game: Game, positions: list[Json], effects: Effects) -> list[Json]:
    """Return each event of the game's hand, with the position that it led to."""
    steps = zip(effects.annotated(game.history), positions, strict=True)
    return [{"event": event, "position": after} for event, after in steps]
