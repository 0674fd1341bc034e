"""One table: its seats, its match, and the task that moves its bots and stops waiting for the absent."""

import asyncio
import itertools
import logging
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress

from eights_app._table.bots import BotPool
from eights_app._table.catalog import EASY
from eights_app._table.limits import Limits
from eights_app._table.match import Match
from eights_app._table.messages import Json, Refusal
from eights_app._table.seats import Connection, Seat
from eights_env import IllegalAction, Rules, View
from eights_env._agent import BotFault
from eights_env._rules import goal_in_words, rules_in_words

log = logging.getLogger("eights.table")


class Table:
    """Everything here runs on the event loop, and only `run` awaits, so no request sees half of another."""

    def __init__(
        self, code: str, rules: Rules, agents: Sequence[str | None], bots: BotPool, limits: Limits
    ) -> None:
        self.code, self.rules, self._bots, self._limits = code, rules, bots, limits
        self.seats = [Seat() for _ in agents]
        self.match: Match | None = None
        self.turn = 0  # counts every change of position
        self.last_heard = self._waiting_since = time.monotonic()
        self._changed = asyncio.Event()
        for seat, agent in zip(self.seats, agents, strict=True):
            if agent is not None:
                self._seat_bot(seat, agent)

    @property
    def phase(self) -> str:
        if self.match is None:
            return "lobby"
        return "result" if self.match.ended else "play"

    # Coming and going

    def join(self, name: str) -> Seat:
        if self.match is not None:
            raise Refusal("That table has already started.")
        seat = next((seat for seat in self.seats if seat.free), None)
        if seat is None:
            raise Refusal("That table is full.")
        seat.name, seat.token = self._unused(name), secrets.token_urlsafe(24)
        return seat

    def connect(self, seat: Seat, connection: Connection) -> None:
        if seat.connection is not None:
            seat.connection.close_with("elsewhere", "This seat was opened in another window.")
        seat.connection = connection
        connection.send({"type": "seated", "code": self.code, "token": seat.token})
        self._take_back(seat)

    def disconnect(self, seat: Seat, connection: Connection) -> None:
        if seat.connection is connection:
            seat.connection, seat.gone_since = None, time.monotonic()
            self._announce()

    def come_back(self, seat: Seat) -> None:
        if seat.agent is not None:
            self._take_back(seat)

    def leave(self, seat: Seat) -> None:
        if seat.connection is not None:
            seat.connection.close_with("left", "You have left the table.")
        name, seat.name, seat.token, seat.connection = seat.name, "", None, None
        if self.match is not None:
            self._seat_bot(seat, self._bots.catalog.filler)
            seat.note = f"{name} left, so {seat.name} takes the seat."
        self._announce()

    def _take_back(self, seat: Seat) -> None:
        seat.hand_to(None)
        seat.note = ""
        self._waiting_since = time.monotonic()
        self._announce()

    def _seat_bot(self, seat: Seat, agent: str) -> None:
        seat.name = self._unused(agent)
        seat.hand_to(agent)

    def _unused(self, name: str) -> str:
        taken = {seat.name.casefold() for seat in self.seats}
        names = itertools.chain([name], (f"{name} {number}" for number in itertools.count(2)))
        return next(each for each in names if each.casefold() not in taken)

    # Playing

    def start(self, seat: Seat) -> None:
        if self.match is not None:
            raise Refusal("The match has already started.")
        if seat is not self._host():
            raise Refusal("Only the host can start the match.")
        for each in self.seats:
            if each.free:
                self._seat_bot(each, self._bots.catalog.filler)
        self.match = Match(self.rules)
        self._next_turn()

    def view_on_turn(self, seat: Seat, turn: int) -> View:
        return self._match_on_turn(seat, turn).game.view()

    def move(self, seat: Seat, turn: int, action: int) -> None:
        try:
            self._match_on_turn(seat, turn).step(action)
        except IllegalAction:
            raise Refusal("That move is not allowed now.") from None
        seat.hand_to(None)
        seat.note = ""
        self._next_turn()

    def make_ready(self, seat: Seat, turn: int) -> None:
        if self.phase != "result" or turn != self.turn or seat.ready:
            raise Refusal("There is no deal to ask for.")
        seat.ready = True
        self._take_back(seat)

    def _match_on_turn(self, seat: Seat, turn: int) -> Match:
        match = self.match
        if match is None or match.ended or self.seats[match.game.current] is not seat:
            raise Refusal("It is not your turn.")
        if turn != self.turn:
            raise Refusal("The table has moved on since then.")
        return match

    def _host(self) -> Seat | None:
        return next((seat for seat in self.seats if seat.connection is not None), None)

    def _next_turn(self) -> None:
        self.turn += 1
        self._waiting_since = time.monotonic()
        self._announce()

    def _announce(self) -> None:
        """Send each page its own view, and wake `run`."""
        host = self._host()
        common: Json = {
            "type": "state",
            "code": self.code,
            "turn": self.turn,
            "phase": self.phase,
            "rules": self.rules.to_dict(),
            "goal": goal_in_words(self.rules),
            "help": rules_in_words(self.rules),
            "seats": [seat.describe() for seat in self.seats],
        }
        for number, seat in enumerate(self.seats):
            if (connection := seat.connection) is None:
                continue
            state: Json = common | {"you": number, "host": seat is host}
            if self.match is not None:
                state |= self.match.seen_from(
                    number, connection.events if connection.deal == self.match.deal else 0
                )
                connection.deal, connection.events = (
                    self.match.deal,
                    state["events_from"] + len(state["events"]),
                )
            connection.send(state)
        self._changed.set()

    # What happens unasked

    async def run(self) -> None:
        """Return when the table has been idle too long, or everybody has left it."""
        while any(seat.token for seat in self.seats):
            self._changed.clear()
            expiry = self.last_heard + self._limits.idle_table
            if time.monotonic() >= expiry:
                return
            deadline = await self._advance()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(deadline or expiry, expiry) - time.monotonic()):
                    await self._changed.wait()

    def close(self, text: str) -> None:
        for seat in self.seats:
            seat.close_bot()
            if seat.connection is not None:
                seat.connection.close_with("gone", text)
            seat.connection = None

    async def _advance(self) -> float | None:
        """Do one thing that is due, and return the time at which to look again even if nothing changes."""
        match = self.match
        if match is None or not any(seat.attentive for seat in self.seats):
            return None  # nobody is watching, so the bots rest
        if not match.ended:
            seat = self.seats[match.game.current]
            if seat.agent is None:
                return self._wait_for([seat])
            await self._move_bot(match, seat, seat.agent)
        elif unready := [seat for seat in self.seats if seat.agent is None and not seat.ready]:
            return self._wait_for(unready)
        else:
            self._deal(match)
        return None

    def _wait_for(self, awaited: list[Seat]) -> float | None:
        """Give a stand-in to whoever has kept another person waiting too long."""
        if not any(seat.attentive and seat not in awaited for seat in self.seats):
            return None
        seat = min(awaited, key=self._deadline)
        if time.monotonic() >= self._deadline(seat):
            seat.hand_to(self._bots.catalog.filler)
            seat.note = f"{seat.name} is away, so a bot plays that seat for now."
            self._announce()
        return self._deadline(seat)

    def _deadline(self, seat: Seat) -> float:
        if seat.connection is None:
            return seat.gone_since + self._limits.absence
        return self._waiting_since + self._limits.silence

    def _deal(self, match: Match) -> None:
        for seat in self.seats:
            seat.ready = False
            if match.game.done:
                seat.close_bot()  # each match gets fresh agents
        if match.game.done:
            self.match = Match(self.rules)
        else:
            match.show_next_hand()
        self._next_turn()

    async def _move_bot(self, match: Match, seat: Seat, agent: str) -> None:
        bot = seat.bot = seat.bot or self._bots.make(agent)
        view = match.game.view()
        try:
            action = await bot.ask(lambda player: player.move(view))
            if seat.bot is bot:  # or else its person came back meanwhile
                match.step(action)
                self._next_turn()
        except BotFault as error:
            if agent == EASY:
                raise
            if seat.bot is bot:
                log.warning("%s failed, and %s takes its seat: %s", agent, EASY, error)
                seat.hand_to(EASY)
                seat.note = f"{agent} failed to move, so {EASY} plays that seat."
                self._announce()
