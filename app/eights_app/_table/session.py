"""What each message from a seated page does."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial

from eights_app._table.connection import Connection
from eights_app._table.messages import Advise, Free, Json, Message, Move, Next, Request
from eights_app._table.refusals import Refusal, SignedOut
from eights_app._table.registry import Registry
from eights_app._table.saved import credited
from eights_app._table.store import log
from eights_env.records import Record


class Session:
    """One connection to one seat."""

    def __init__(self, registry: Registry, hello: Message, connection: Connection) -> None:
        self.registry, self.connection = registry, connection
        self.table, self.seat = registry.admit(hello, connection)
        self._questions: dict[str, asyncio.Task[None]] = {}  # for the coach, by kind

    async def handle(self, message: Message) -> None:
        table, seat = self.table, self.seat
        if seat.connection is not self.connection:
            return  # the seat has been left, or opened elsewhere
        if not self.registry.identify(self.connection.token).opens(seat.saved):
            raise SignedOut
        match message:
            case Request(type="ping"):
                self.connection.send({"type": "pong"})
                return  # the page is there, but its person may not be
            case Move():
                table.move(seat, message.turn, message.action)
                self._withdraw("advice")
            case Next():
                table.make_ready(seat, message.turn)
            case Advise():
                self._ask_for_advice(message)
            case Request(type="review"):
                self._ask_for_review()
            case Free():
                table.free(seat, message.name)
            case Request(type="start"):
                table.start(seat)
            case Request(type="back"):
                table.come_back(seat)
            case Request(type="leave"):
                table.leave(seat)
            case Request(type="record"):
                await self._send_record()
            case _:
                raise Refusal("You already have a seat.")
        table.last_heard = time.monotonic()

    def end(self) -> None:
        self.table.disconnect(self.seat, self.connection)
        for question in self._questions.values():
            question.cancel()

    async def _send_record(self) -> None:
        match = self.table.match
        if match is None or (ended := match.game.last_hand()) is None:
            raise Refusal("A record shows every card, so there is none until a hand has ended.")
        names = credited([seat.name for seat in self.table.seats], match.stand_ins, len(ended.results))
        text = await asyncio.to_thread(lambda: Record.from_game(ended, names).to_text())
        self.connection.send({"type": "record", "text": text})

    def _ask_for_advice(self, asked: Advise) -> None:
        about = {"type": "advice", "turn": asked.turn, "expert": asked.expert}
        try:
            view = self.table.view_on_turn(self.seat, asked.turn)
        except Refusal as refusal:  # a quick move overtook it, and must not seem to be the one refused
            self.connection.send(about | {"fault": str(refusal)})
        else:
            self._consult(about, partial(self.registry.coach.advice, view, asked.expert))

    def _ask_for_review(self) -> None:
        match, seat = self.table.match, self.table.seats.number_of(self.seat)
        if match is None or (ended := match.game.last_hand()) is None:
            raise Refusal("There is nothing to review until a hand has ended.")
        stood_in = any((each.hand, each.seat) == (ended.hand_number, seat) for each in match.stand_ins)
        about = {"type": "review", "hand_number": ended.hand_number, "stood_in": stood_in}
        self._consult(about, partial(self.registry.coach.review, ended, seat))

    def _consult(self, about: Json, ask: Callable[[], Awaitable[Json]]) -> None:
        """In the background, so that a move need not wait. It replaces the last question of its kind."""
        self._withdraw(about["type"])
        self._questions[about["type"]] = asyncio.create_task(self._answer(about, ask))

    def _withdraw(self, kind: str) -> None:
        if question := self._questions.pop(kind, None):
            question.cancel()

    async def _answer(self, about: Json, ask: Callable[[], Awaitable[Json]]) -> None:
        try:
            answer = await ask()
        except Refusal as refusal:
            answer = {"fault": str(refusal)}
        except Exception:  # nothing awaits this task, so nothing else would report it
            log.exception("The coach failed")
            answer = {"fault": "The coach has no answer this time."}
        self.connection.send(about | answer)
