"""A table's seats: who holds each, their page's connection, and who hosts."""

import asyncio
import itertools
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from eights_app._table.bots import Bot
from eights_app._table.limits import FULL_SKILL
from eights_app._table.match import SavedSeat
from eights_app._table.messages import Json, folded
from eights_app._table.refusals import Refusal
from eights_env._support import counted


class Connection:
    """One page's outgoing messages. A table never waits for a page to read them."""

    def __init__(self, most_unsent: int, address: str) -> None:
        self.address = address
        self.outbox: asyncio.Queue[str | None] = asyncio.Queue()  # None closes the connection
        self.open = True
        self.token = ""  # the secret by which the page holds its seat
        # How much of which deal's history this page has, so that each event is sent once.
        self.deal, self.events = -1, 0
        self._most_unsent = most_unsent

    def send(self, message: Json) -> None:
        if self.outbox.qsize() >= self._most_unsent:
            self.close()
        if self.open:
            self.outbox.put_nowait(json.dumps(message, separators=(",", ":")))

    def seat_at(self, code: str, token: str) -> None:
        self.token = token
        self.send({"type": "seated", "code": code, "token": token})

    def close_with(self, why: Exception) -> None:
        """Close, and tell the page why, so that it knows whether to reconnect."""
        self.send({"type": "closed", "reason": getattr(why, "reason", Refusal.reason), "message": str(why)})
        self.close()

    def close(self) -> None:
        if self.open:
            self.open = False
            self.outbox.put_nowait(None)


class Identity(NamedTuple):
    """The guest or the player that a page's secret proves it to be."""

    digest: str
    player: int | None

    def opens(self, seat: SavedSeat) -> bool:
        return seat.digest == self.digest if self.player is None else seat.player == self.player


@dataclass(eq=False)
class Seat:
    saved: SavedSeat  # all that outlasts the server
    bot: Bot | None = None  # made when first needed
    connection: Connection | None = None
    gone_since: float = field(default_factory=time.monotonic)

    @property
    def name(self) -> str:
        return self.saved.name

    @property
    def agent(self) -> str | None:
        return self.saved.agent

    @property
    def free(self) -> bool:
        return not self.saved.person and self.agent is None

    @property
    def attentive(self) -> bool:
        """Whether a person is connected here, and playing their own cards."""
        return self.connection is not None and self.agent is None

    def hand_to(self, agent: str | None, note: str = "") -> None:
        """Let this agent play the seat; None gives it back to its person."""
        self.saved.agent, self.saved.note = agent, note
        self.close_bot()

    def take_back(self) -> None:
        """Give the seat back to its person, and tell them what they missed."""
        saved = self.saved
        news = [f"A bot made {counted(saved.missed_moves, 'move')} for you."] if saved.missed_moves else []
        news += [saved.missed_result] if saved.missed_result else []
        if news and self.connection is not None:
            self.connection.send({"type": "news", "message": " ".join(["You were away.", *news])})
        saved.missed_moves, saved.missed_result = 0, ""
        self.hand_to(None)

    def close_bot(self) -> None:
        if self.bot is not None:
            self.bot.close()
        self.bot = None

    def hang_up(self, why: Refusal) -> None:
        if self.connection is not None:
            self.connection.close_with(why)
        self.connection = None

    def describe(self) -> Json:
        return {
            "name": self.name,
            "person": self.saved.person,
            "agent": self.agent,
            "standing_in": self.agent != self.saved.own_agent,
            "connected": self.connection is not None,
            "ready": self.saved.ready,
            "note": self.saved.note,
        }


class Seats(list[Seat]):
    """A table's seats, in order."""

    def __init__(self, seats: Sequence[SavedSeat], host: int) -> None:
        super().__init__(map(Seat, seats))
        self.host = self[host]

    @property
    def people(self) -> list[Seat]:
        return [seat for seat in self if seat.saved.person]

    def opened_by(self, identity: Identity) -> Seat | None:
        return next((seat for seat in self if identity.opens(seat.saved)), None)

    def seat_person(self, name: str, identity: Identity) -> Seat:
        """Seat a person, or rename them if they have a seat already."""
        seat = self.opened_by(identity) or next((seat for seat in self if seat.free), None)
        if seat is None:
            raise Refusal("That table is full.")
        # A player's seat has no token of its own, so signing out leaves nothing behind that opens it.
        digest = identity.digest if identity.player is None else None
        seat.saved = SavedSeat(name=self._unused(name, seat), digest=digest, player=identity.player)
        return seat

    def seat_bot(self, seat: Seat, agent: str, skill: int = FULL_SKILL) -> None:
        seat.close_bot()
        name = self._unused(agent if skill == FULL_SKILL else f"{agent} {skill}%", seat)
        seat.saved = SavedSeat(name=name, own_agent=agent, skill=skill, agent=agent)

    def vacate(self, seat: Seat, stand_in: str | None) -> None:
        """Free a seat, or give it to a stand-in. It then keeps its name, to credit the person who played."""
        name, seat.saved = seat.name, SavedSeat()
        if stand_in is not None:
            seat.saved.name = name
            seat.hand_to(stand_in, f"{name} has left, so {stand_in} plays that seat.")
        if seat is self.host:
            self.pass_host_on()

    def pass_host_on(self) -> None:
        self.host = min(self.people, key=lambda seat: seat.connection is None, default=self.host)

    def _unused(self, name: str, own: Seat) -> str:
        taken = {folded(seat.name) for seat in self if seat is not own}
        names = itertools.chain([name], (f"{name} {number}" for number in itertools.count(2)))
        return next(each for each in names if folded(each) not in taken)
