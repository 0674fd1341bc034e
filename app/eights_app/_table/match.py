"""A table's match, and a table as the store holds it.

The fields of the saved models are part of the store's format, so a change to them needs a new version.
"""

import itertools
import time
from collections import Counter
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from eights_app._table.limits import FULL_SKILL
from eights_app._table.messages import Json, RowId, Skill
from eights_app._table.positions import Effects, position
from eights_env import Game, Rules
from eights_env._support import counted, seed_or_random
from eights_env.records import Record

_DEALS = itertools.count()


class _Saved(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class SavedSeat(_Saved):
    """A seat, which is a person's (with a token or a player), a bot's (with an agent), or free (with none of these)."""

    name: str = ""
    digest: str | None = None  # of a guest's token
    player: RowId | None = None
    tab: str | None = None  # the browser tab in which its person last chose to play
    own_agent: str | None = None  # the bot that was given the seat
    skill: Skill = FULL_SKILL  # of that bot
    agent: str | None = None  # the bot that moves now; any but `own_agent` is standing in
    ready: bool = False  # for the next deal
    note: str = ""  # for everyone
    missed_moves: int = 0  # made by a stand-in since the person was last here
    missed_result: str = ""  # of a match that was cleared away meanwhile

    @property
    def person(self) -> bool:
        return self.digest is not None or self.player is not None


class StandIn(_Saved):
    """The moves that a bot made for somebody else in one hand."""

    hand: int
    seat: int
    agent: str
    moves: int


class SavedMatch(_Saved):
    seed: int  # a seed keeps its cards in every release
    actions: str = ""  # two hexadecimal digits each; the bots' too, so no bot need ever choose as it once did
    between_hands: bool = False
    stand_ins: list[StandIn] = []
    coached: list[int] = []  # the moves, counted from 1, that followed the coach
    ended: float | None = None  # when the match was won
    # What the actions lead to, for lists and as a check.
    hand_number: int = 0
    scores: list[int]
    winners: list[int] = []

    def stand_ins_in_words(self, hands: int) -> list[str]:
        """Say for each seat who stood in during the first `hands`, as in "12 moves by Normal", or say nothing."""
        moves = [Counter[str]() for _ in self.scores]
        for each in self.stand_ins:
            if each.hand < hands:
                moves[each.seat][each.agent] += each.moves
        return [", ".join(f"{counted(own[agent], 'move')} by {agent}" for agent in own) for own in moves]


class SavedTable(_Saved):
    rules: dict[str, Any]
    seats: Annotated[list[SavedSeat], Field(min_length=2)]
    host: int = 0
    turn: int = 0
    match: SavedMatch | None = None

    def seat_of(self, player: int) -> int:
        return [seat.player for seat in self.seats].index(player)

    def names(self, hands: int) -> list[str]:
        """Return the seats' names, each with the bots that stood in for it during the first `hands`."""
        notes = zip(self.seats, self.match.stand_ins_in_words(hands) if self.match else (), strict=True)
        return [f"{seat.name} ({note})" if note else seat.name for seat, note in notes]

    def record_text(self, game: Game | None = None) -> str:
        """Return a record of the match, or of `game`, which is a part of it."""
        game = game or TableMatch(Rules(**self.rules), self.match).game
        return Record.from_game(game, self.names(len(game.results))).to_text()


class TableMatch:
    """A game that waits between hands, so that people can see how each one ended."""

    def __init__(self, rules: Rules, saved: SavedMatch | None = None) -> None:
        """Deal a new match, or play a saved one again. Raise ValueError if that is damaged."""
        self.saved = saved = saved or SavedMatch(seed=seed_or_random(None), scores=[0] * rules.players)
        self.game, self.deal, self._effects = Game(rules, saved.seed), next(_DEALS), Effects(rules)
        shown = saved.hand_number - (saved.between_hands and not saved.winners)
        for action in (None, *bytes.fromhex(saved.actions)):
            if action is not None:
                self.game.step(action)
            if self.game.hand_number == shown:
                self._effects.watch(self.game.view())
        if self._progress() != (saved.hand_number, saved.scores, saved.winners):
            raise ValueError("its moves do not lead to its scores")
        # Between hands, this is the table as the last move left it.
        self.ended = self.game.last_hand() if saved.between_hands or self.game.done else None

    def _progress(self) -> tuple[int, list[int], list[int]]:
        return self.game.hand_number, [*self.game.scores], [*self.game.winners]

    def step(self, action: int, stand_in: str | None = None, coached: bool = False) -> None:
        game, saved, hand = self.game, self.saved, self.game.hand_number
        if stand_in is not None:
            self._tally(hand, game.current, stand_in).moves += 1
        game.step(action)
        saved.actions += f"{action:02x}"
        saved.hand_number, saved.scores, saved.winners = self._progress()
        if coached:
            saved.coached.append(len(saved.actions) // 2)
        if game.done:
            saved.ended = time.time()
        if game.done or game.hand_number > hand:
            self.ended, saved.between_hands = game.last_hand(), True
        else:
            self._effects.watch(game.view())

    def _tally(self, hand: int, seat: int, agent: str) -> StandIn:
        for each in reversed(self.saved.stand_ins):
            if (each.hand, each.seat, each.agent) == (hand, seat, agent):
                return each
        self.saved.stand_ins.append(tally := StandIn(hand=hand, seat=seat, agent=agent, moves=0))
        return tally

    def show_next_hand(self) -> None:
        self.ended, self.saved.between_hands, self._effects = None, False, Effects(self.game.rules)
        self.deal = next(_DEALS)  # differs for every hand shown
        self._effects.watch(self.game.view())

    def state_for(self, seat: int, events_known: int) -> Json:
        """Return what a seat's page shows, without the events that it already has."""
        view = (self.ended or self.game).view(seat)
        state: Json = {
            "position": position(view),
            "events_from": events_known,
            "events": self._effects.annotated(view.history, events_known),
            "winners": self.game.winners,
        }
        if self.ended:
            state["position"]["hands"] = self.ended.hands
        if self.ended or not events_known:
            state["results"] = [result._asdict() for result in self.game.results]
            state["stand_ins"] = self.saved.stand_ins_in_words(len(self.game.results))
        return state
