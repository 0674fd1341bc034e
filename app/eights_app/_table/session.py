"""What each message from a seated page does."""

import asyncio
import time

from eights_agents._analysis import move_probabilities
from eights_app._table.bots import Bot
from eights_app._table.connection import Connection
from eights_app._table.messages import AboutTurn, Free, Message, Move, Request
from eights_app._table.refusals import Refusal, SignedOut
from eights_app._table.registry import Registry
from eights_app._table.saved import credited
from eights_app._table.store import log
from eights_env import View
from eights_env._agent import BotFault
from eights_env.records import Record


class Session:
    """One connection to one seat."""

    def __init__(self, registry: Registry, hello: Message, connection: Connection) -> None:
        self.registry, self.connection = registry, connection
        self.table, self.seat = registry.admit(hello, connection)
        self._coach: Bot | None = None
        self._advising: asyncio.Task[None] | None = None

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
            case AboutTurn(type="next"):
                table.make_ready(seat, message.turn)
            case AboutTurn(type="advice"):
                self._ask_coach(table.view_on_turn(seat, message.turn), message.turn)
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
        if self._advising is not None:
            self._advising.cancel()
        if self._coach is not None:
            self._coach.close()

    async def _send_record(self) -> None:
        match = self.table.match
        if match is None or (ended := match.game.last_hand()) is None:
            raise Refusal("A record shows every card, so there is none until a hand has ended.")
        names = credited([seat.name for seat in self.table.seats], match.stand_ins, len(ended.results))
        text = await asyncio.to_thread(lambda: Record.from_game(ended, names).to_text())
        self.connection.send({"type": "record", "text": text})

    def _ask_coach(self, view: View, turn: int) -> None:
        """In the background, so that a move need not wait for the coach."""
        if self._advising is not None:
            self._advising.cancel()
        self._advising = asyncio.create_task(self._advise(view, turn))

    async def _advise(self, view: View, turn: int) -> None:
        self._coach = self._coach or self.registry.bots.make(self.registry.bots.catalog.coach)
        try:
            chances = await self._coach.ask(lambda coach: move_probabilities(coach.agent, view))
        except BotFault as error:
            log.warning("The coach failed: %s", error)
            self.connection.send({"type": "refused", "message": "The coach has no advice for this move."})
        else:
            moves = {int(action): round(float(chance), 4) for action, chance in chances.items()}
            self.connection.send({"type": "advice", "turn": turn, "moves": moves})
