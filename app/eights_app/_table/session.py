"""Handles the messages on a page's WebSocket."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import partial

from fastapi import WebSocket, WebSocketDisconnect

from eights_app._table.match import TableMatch
from eights_app._table.messages import Free, Json, Message, Move, Request, parse
from eights_app._table.refusals import SIGNED_OUT, Refusal, SignedOut
from eights_app._table.registry import Registry
from eights_app._table.seats import Connection
from eights_app._table.store import log
from eights_env import Game
from eights_env._support import InputError


class Session:
    """One connection to one seat."""

    def __init__(self, registry: Registry, hello: Message, connection: Connection) -> None:
        self.registry, self.connection = registry, connection
        self.table, self.seat = registry.admit(hello, connection)
        self._questions: dict[str, asyncio.Task[None]] = {}  # for the coach, by kind
        self._advised: set[tuple[int, int]] = set()  # the turn and the move of each piece of advice

    async def serve_next(self, socket: WebSocket) -> None:
        """Wait for a message, and act on it or tell the page why not."""
        try:
            await self._handle(await _next_message(socket))
        except SignedOut:
            raise
        except InputError as refusal:
            self.connection.send({"type": "refused", "message": str(refusal)})

    async def _handle(self, message: Message) -> None:
        table, seat = self.table, self.seat
        if seat.connection is not self.connection:
            return  # the seat has been left, or opened elsewhere
        if not self.registry.identify(self.connection.token).opens(seat.saved):
            raise SignedOut(SIGNED_OUT)
        match message:
            case Request(type="ping"):
                self.connection.send({"type": "pong"})
                return  # the page is there, but its person may not be
            case Move():
                coached = (message.turn, message.action) in self._advised
                table.move(seat, message.turn, message.action, coached)
                self._withdraw("advice")
            case Request(type="next"):
                table.make_ready(seat, message.turn)
            case Request(type="advice"):
                self._ask_for_advice(message)
            case Request(type="review"):
                self._ask_for_review()
            case Free():
                table.free(seat, message.name)
            case Request(type="start"):
                table.start(seat)
            case Request(type="back"):
                if seat.agent is not None:  # or else it would only put off the seat's deadline
                    table.come_back(seat)
            case Request(type="record"):
                text = await asyncio.to_thread(table.saved().record_text, self._last_hand()[1])
                self.connection.send({"type": "record", "text": text})
            case _:
                raise Refusal("You already have a seat.")
        table.last_heard = time.monotonic()

    def close(self) -> None:
        self.table.disconnect(self.seat, self.connection)
        for question in self._questions.values():
            question.cancel()

    def _last_hand(self) -> tuple[TableMatch, Game]:
        match = self.table.match
        if match is None or (ended := match.game.last_hand()) is None:
            raise Refusal("That would show every card, so it must wait until a hand has ended.")
        return match, ended

    def _ask_for_advice(self, asked: Request) -> None:
        about = {"type": "advice", "turn": asked.turn, "expert": asked.expert}
        try:
            view = self.table.match_on_turn(self.seat, asked.turn).game.view()
        except Refusal as refusal:  # a quick move overtook it, and must not seem to be the one refused
            self.connection.send(about | {"fault": str(refusal)})
        else:
            self._consult(about, partial(self.registry.coach.advice, view, asked.expert))

    def _ask_for_review(self) -> None:
        (match, ended), seat = self._last_hand(), self.table.seats.index(self.seat)
        stood_in = any((each.hand, each.seat) == (ended.hand_number, seat) for each in match.saved.stand_ins)
        about = {"type": "review", "hand_number": ended.hand_number, "stood_in": stood_in}
        self._consult(about, partial(self.registry.coach.review, ended, seat, set(match.saved.coached)))

    def _consult(self, about: Json, ask: Callable[[], Awaitable[Json]]) -> None:
        """Ask the coach in the background, so that no move waits. This replaces the last question of its kind."""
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
        if "move" in answer:
            self._advised.add((about["turn"], answer["move"]))
        self.connection.send(about | answer)


async def converse(socket: WebSocket, connection: Connection, registry: Registry) -> None:
    """Pass messages both ways until the page goes or the connection is closed."""
    await socket.accept()
    listening = asyncio.create_task(_listen(socket, connection, registry))
    try:
        with suppress(WebSocketDisconnect, RuntimeError):  # the page has gone
            while (text := await connection.outbox.get()) is not None:
                await socket.send_text(text)
            await socket.close()
    finally:
        listening.cancel()


async def _listen(socket: WebSocket, connection: Connection, registry: Registry) -> None:
    limits = registry.limits
    try:
        hello = await asyncio.wait_for(_next_message(socket), limits.first_message)
        if connection.open:
            with closing(Session(registry, hello, connection)) as session:
                while True:
                    await session.serve_next(socket)
                    await asyncio.sleep(limits.between_messages)  # so that no page can crowd out the rest
    except InputError as refusal:
        connection.close_with(refusal)
    except (WebSocketDisconnect, TimeoutError):
        pass
    except Exception:  # nothing awaits this task, so nothing else would report it
        log.exception("A connection failed")
    finally:
        connection.close()


async def _next_message(socket: WebSocket) -> Message:
    received = await socket.receive()
    if received["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    return parse(received.get("text") or "")
