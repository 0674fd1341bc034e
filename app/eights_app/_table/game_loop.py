"""What happens at a table unasked: bots move, hands are dealt, and nobody waits for ever for the absent."""

import asyncio
import time
from contextlib import suppress

from eights_app._table.bots import BotPool
from eights_app._table.catalog import EASY
from eights_app._table.limits import Limits
from eights_app._table.match import Match
from eights_app._table.seats import Seat
from eights_app._table.store import log
from eights_app._table.table import Table
from eights_env._agent import BotFault


class GameLoop:
    def __init__(self, table: Table, bots: BotPool, limits: Limits) -> None:
        self._table, self._seats, self._bots, self._limits = table, table.seats, bots, limits

    async def run(self) -> None:
        """Return when everybody has left the table, or it has been idle too long and is safely saved."""
        table = self._table
        while self._seats.people:
            table.changed.clear()
            if time.monotonic() >= table.last_heard + self._limits.idle_table:
                if table.save():
                    return
                table.last_heard = time.monotonic()
            expiry = table.last_heard + self._limits.idle_table
            deadline = await self._advance()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(deadline or expiry, expiry) - time.monotonic()):
                    await table.changed.wait()

    async def _advance(self) -> float | None:
        """Do one thing that is due, and return the time at which to look again even if nothing changes."""
        match = self._table.match
        if not any(seat.attentive for seat in self._seats):
            return None  # nobody is watching, so the bots rest
        if match is None:
            return self._wait_for_host()
        if not match.ended:
            seat = self._seats[match.game.current]
            if seat.agent is None:
                return self._wait_for([seat])
            await self._move_bot(match, seat, seat.agent)
        elif unready := [seat for seat in self._seats if seat.agent is None and not seat.saved.ready]:
            # A new match would take the last one's sheet from whoever is still reading it.
            return self._wait_for(unready, hurry_readers=not match.game.done)
        else:
            self._table.deal(match)
        return None

    def _wait_for_host(self) -> float | None:
        host = self._seats.host
        if host.connection is not None:
            return None
        deadline = max(host.gone_since, self._table.waiting_since) + self._limits.host_absence
        if time.monotonic() >= deadline:
            self._seats.pass_host_on()
            self._table.announce()
        return deadline

    def _wait_for(self, awaited: list[Seat], hurry_readers: bool = True) -> float | None:
        """Give a stand-in to whoever has kept another person waiting too long."""
        hurried = [seat for seat in awaited if hurry_readers or seat.connection is None]
        if not hurried or not any(seat.attentive and seat not in awaited for seat in self._seats):
            return None
        seat = min(hurried, key=self._deadline)
        if time.monotonic() >= self._deadline(seat):
            seat.hand_to(self._bots.catalog.filler, f"{seat.name} is away, so a bot plays that seat for now.")
            self._table.announce()
        return self._deadline(seat)

    def _deadline(self, seat: Seat) -> float:
        if seat.connection is None:
            return seat.gone_since + self._limits.absence
        return self._table.waiting_since + self._limits.silence

    async def _move_bot(self, match: Match, seat: Seat, agent: str) -> None:
        bot = seat.bot = seat.bot or self._bots.make(agent, seat.skill)
        view = match.game.view()
        try:
            action = await bot.ask(lambda player: player.move(view))
        except BotFault as error:
            if agent == EASY:
                raise
            if seat.bot is bot:
                log.warning("%s failed, and %s takes its seat: %s", agent, EASY, error)
                seat.hand_to(EASY, f"{agent} failed to move, so {EASY} plays that seat.")
                self._table.announce()
            return
        if seat.bot is bot:  # or else its person came back meanwhile
            match.step(action, stand_in=None if agent == seat.saved.own_agent else agent)
            seat.saved.missed_moves += seat.saved.person
            self._table.next_turn()
