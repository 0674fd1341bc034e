"""A game that waits between hands, so that people can see how each one ended."""

import itertools
from collections.abc import Sequence

from eights_app._table import frames
from eights_env import Game, Rules
from eights_env.records import Record

_DEALS = itertools.count()


class Match:
    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        self.game = Game(rules, seed)
        self.shown = self.game  # between hands, the table as the last move left it
        self.finished: Game | None = None  # the match up to the end of its latest finished hand
        self.deal = next(_DEALS)  # differs for every hand shown

    @property
    def between_hands(self) -> bool:
        return self.shown is not self.game

    def step(self, action: int | str) -> None:
        before = self.game.copy()
        self.game.step(action)
        if len(self.game.results) > len(before.results):
            self.shown = self.finished = frames.table_as_left(before, self.game)

    def show_next_hand(self) -> None:
        self.shown, self.deal = self.game, next(_DEALS)

    def record_text(self, names: Sequence[str]) -> str:
        assert self.finished is not None
        return Record.from_game(self.finished, names).to_text()

    def seen_from(self, seat: int, events_known: int) -> frames.Json:
        view = self.shown.view(seat)
        seen: frames.Json = {
            "position": frames.position(view),
            "events_from": events_known,
            "events": [frames.event(event) for event in view.history[events_known:]],
            "winners": self.game.winners,
        }
        if self.between_hands:
            seen["position"]["hands"] = frames.all_hands(self.shown)
        if self.between_hands or not events_known:
            seen["results"] = [frames.result(result) for result in self.game.results]
        return seen
