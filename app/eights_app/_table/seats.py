"""Who sits where, and who hosts."""

import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from eights_app._table.bots import Bot
from eights_app._table.connection import Connection
from eights_app._table.limits import FULL_SKILL
from eights_app._table.messages import Json, folded
from eights_app._table.refusals import Refusal
from eights_app._table.saved import SavedSeat
from eights_env._support import counted


class Identity(NamedTuple):
    """What a page's secret proves: that it is this guest, or this player."""

    digest: str
    player: int | None

    def opens(self, seat: SavedSeat) -> bool:
        return seat.digest == self.digest if self.player is None else seat.player == self.player


@dataclass(eq=False)
class Seat:
    saved: SavedSeat = field(default_factory=SavedSeat)  # all that outlasts the server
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
    def skill(self) -> int:
        """Of the bot that moves now. A stand-in plays at its best."""
        return self.saved.skill if self.agent == self.saved.own_agent else FULL_SKILL

    @property
    def free(self) -> bool:
        return not self.saved.person and self.agent is None

    @property
    def attentive(self) -> bool:
        """A person who is connected, and playing their own cards."""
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

    def hang_up(self, reason: str, text: str) -> None:
        if self.connection is not None:
            self.connection.close_with(reason, text)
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


class Seating:
    """A table's seats, in order."""

    def __init__(self, seats: Sequence[SavedSeat], host: int) -> None:
        self._seats = [Seat(seat) for seat in seats]
        self.host = self._seats[host]

    def __iter__(self) -> Iterator[Seat]:
        return iter(self._seats)

    def __getitem__(self, number: int) -> Seat:
        return self._seats[number]

    def number_of(self, seat: Seat) -> int:
        return self._seats.index(seat)

    @property
    def people(self) -> list[Seat]:
        return [seat for seat in self if seat.saved.person]

    def opened_by(self, identity: Identity) -> Seat | None:
        return next((seat for seat in self if identity.opens(seat.saved)), None)

    def seat_person(self, name: str, identity: Identity) -> Seat:
        seat = next((seat for seat in self if seat.free), None)
        if seat is None:
            raise Refusal("That table is full.")
        # A player's seat has no token of its own, so signing out leaves nothing behind that opens it.
        digest = identity.digest if identity.player is None else None
        seat.saved = SavedSeat(name=self._unused(name), digest=digest, player=identity.player)
        return seat

    def seat_bot(self, seat: Seat, agent: str, skill: int = FULL_SKILL) -> None:
        seat.close_bot()
        seat.saved = SavedSeat()
        name = self._unused(agent if skill == FULL_SKILL else f"{agent} {skill}%")
        seat.saved = SavedSeat(name=name, own_agent=agent, skill=skill, agent=agent)

    def vacate(self, seat: Seat, stand_in: str | None) -> None:
        """With a stand-in the seat keeps its name, so that the match is credited to who played it."""
        name, seat.saved = seat.name, SavedSeat()
        if stand_in is not None:
            seat.saved.name = name
            seat.hand_to(stand_in, f"{name} has left, so {stand_in} plays that seat.")
        if seat is self.host:
            self.pass_host_on()

    def pass_host_on(self) -> None:
        self.host = min(self.people, key=lambda seat: seat.connection is None, default=self.host)

    def _unused(self, name: str) -> str:
        taken = {folded(seat.name) for seat in self}
        names = itertools.chain([name], (f"{name} {number}" for number in itertools.count(2)))
        return next(each for each in names if folded(each) not in taken)
