"""A game that waits between hands, so that people can see how each one ended."""

import itertools
from typing import Self

from eights_app._table.messages import Json
from eights_app._table.positions import Effects, position
from eights_app._table.saved import SavedMatch, StandIn, replayed, stand_ins_in_words
from eights_env import Game, Rules
from eights_env._support import seed_or_random

_DEALS = itertools.count()


class Match:
    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        self._seed, self._actions = seed_or_random(seed), bytearray()
        self.game = Game(rules, self._seed)
        self.ended: Game | None = None  # between hands, the table as the last move left it
        self.stand_ins: list[StandIn] = []
        self.show_next_hand()

    @classmethod
    def restored(cls, rules: Rules, saved: SavedMatch) -> Self:
        match, effects = cls(rules, saved.seed), Effects(rules)
        shown = saved.hand_number - (saved.between_hands and not saved.winners)

        def watch(game: Game) -> None:
            if game.hand_number == shown:
                effects.watch(game.view())

        match.game, match._actions = replayed(rules, saved, watch), bytearray.fromhex(saved.actions)
        watch(match.game)
        match.ended = match.game.last_hand() if saved.between_hands or match.game.done else None
        match.stand_ins, match._effects = saved.stand_ins, effects
        return match

    def saved(self) -> SavedMatch:
        return SavedMatch(
            seed=self._seed,
            actions=self._actions.hex(),
            between_hands=self.ended is not None,
            stand_ins=self.stand_ins,
            hand_number=self.game.hand_number,
            scores=list(self.game.scores),
            winners=list(self.game.winners),
        )

    def step(self, action: int, stand_in: str | None = None) -> None:
        hand, seat = self.game.hand_number, self.game.current
        self.game.step(action)
        self._actions.append(action)
        if stand_in is not None:
            self._tally(hand, seat, stand_in).moves += 1
        if self.game.done or self.game.hand_number > hand:
            self.ended = self.game.last_hand()
        else:
            self._effects.watch(self.game.view())

    def _tally(self, hand: int, seat: int, agent: str) -> StandIn:
        for each in reversed(self.stand_ins):
            if (each.hand, each.seat, each.agent) == (hand, seat, agent):
                return each
        self.stand_ins.append(StandIn(hand=hand, seat=seat, agent=agent, moves=0))
        return self.stand_ins[-1]

    def show_next_hand(self) -> None:
        self.ended, self._effects = None, Effects(self.game.rules)
        self.deal = next(_DEALS)  # differs for every hand shown
        self._effects.watch(self.game.view())

    def seen_from(self, seat: int, events_known: int) -> Json:
        view = (self.ended or self.game).view(seat)
        seen: Json = {
            "position": position(view),
            "events_from": events_known,
            "events": self._effects.told(view.history, events_known),
            "winners": self.game.winners,
        }
        if self.ended:
            seen["position"]["hands"] = self.ended.hands
        if self.ended or not events_known:
            seen["results"] = [result._asdict() for result in self.game.results]
            hands, seats = len(seen["results"]), range(self.game.rules.players)
            seen["stand_ins"] = [stand_ins_in_words(self.stand_ins, each, hands) for each in seats]
        return seen
