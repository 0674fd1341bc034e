"""All the tables, and what each message from a page does."""

import asyncio
import secrets
import time
from dataclasses import dataclass

from eights_agents._analysis import move_probabilities
from eights_app._table.bots import Bot, BotPool
from eights_app._table.catalog import Catalog
from eights_app._table.limits import Limits
from eights_app._table.messages import AboutTurn, Create, Join, Message, Move, Refusal, Request, Resume
from eights_app._table.seats import Connection, Seat
from eights_app._table.table import Table, log
from eights_env import View
from eights_env._agent import BotFault
from eights_env.records import Record

# No vowels, so no words; and nothing that is easily misread.
CODE_LETTERS = "BCDFGHJKMNPQRSTVWXZ23456789"
CODE_LENGTH = 8


class Registry:
    def __init__(self, catalog: Catalog, limits: Limits) -> None:
        self.catalog, self.limits = catalog, limits
        self.bots = BotPool(catalog, limits.bot_move)
        self.tables: dict[str, Table] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def admit(self, hello: Message, connection: Connection) -> "Session":
        """Seat a page by its first message."""
        if isinstance(hello, Create):
            table, seat = self._create(hello)
        elif isinstance(hello, Join):
            table = self._find(hello.code)
            seat = table.join(hello.name)
        elif isinstance(hello, Resume):
            table = self._find(hello.code)
            held = [seat for seat in table.seats if seat.admits(hello.token)]
            if not held:
                raise Refusal("You have no seat at that table.")
            seat = held[0]
        else:
            raise Refusal("Take a seat first.")
        table.last_heard = time.monotonic()
        table.connect(seat, connection)
        if isinstance(hello, Create) and None not in hello.others:
            table.start(seat)
        return Session(self, table, seat, connection)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _find(self, code: str) -> Table:
        if code not in self.tables:
            raise Refusal("No table has that code. It may have closed.")
        return self.tables[code]

    def _create(self, request: Create) -> tuple[Table, Seat]:
        rules = self.catalog.rules_for(request)
        if len(self.tables) >= self.limits.tables:
            raise Refusal(f"This server has reached its limit of {self.limits.tables} tables. Try later.")
        code = ""
        while not code or code in self.tables:
            code = "".join(secrets.choice(CODE_LETTERS) for _ in range(CODE_LENGTH))
        table = self.tables[code] = Table(code, rules, [None, *request.others], self.bots, self.limits)
        seat = table.join(request.name)
        task = asyncio.create_task(self._keep(table))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return table, seat

    async def _keep(self, table: Table) -> None:
        farewell = "The server has stopped."
        try:
            await table.run()
            farewell = "This table was idle for too long, and has closed."
        except Exception:
            log.exception("A table stopped")
            farewell = "This table stopped because of a fault in the server."
        finally:
            del self.tables[table.code]
            table.close(farewell)


@dataclass
class Session:
    """One connection to one seat."""

    registry: Registry
    table: Table
    seat: Seat
    connection: Connection
    _coach: Bot | None = None
    _advising: asyncio.Task[None] | None = None

    async def handle(self, message: Message) -> None:
        table, seat = self.table, self.seat
        if seat.connection is not self.connection:
            return  # the seat has been left, or opened elsewhere
        match message:
            case Move():
                table.move(seat, message.turn, message.action)
            case AboutTurn(type="next"):
                table.make_ready(seat, message.turn)
            case AboutTurn(type="advice"):
                self._ask_coach(table.view_on_turn(seat, message.turn), message.turn)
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
        ended = self.table.match.game.last_hand() if self.table.match else None
        if ended is None:
            raise Refusal("A record shows every card, so there is none until a hand has ended.")
        names = [seat.name for seat in self.table.seats]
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
