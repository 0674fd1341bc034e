"""One table: what its people may ask of it, and its loop. Every change is saved before any page hears of it."""

import asyncio
import time
from contextlib import suppress

from eights_agents._analysis import LONG_HAND, has_run_long
from eights_app._table.bots import BotPool
from eights_app._table.catalog import EASY, HARD, NORMAL, Catalog
from eights_app._table.limits import FULL_SKILL, Limits
from eights_app._table.match import SavedTable, TableMatch
from eights_app._table.messages import Json
from eights_app._table.refusals import ELSEWHERE, Refusal, Unavailable
from eights_app._table.seats import Connection, Identity, Seat, Seats
from eights_app._table.store import TableStore, log
from eights_env import Rules
from eights_env._agent import BotFault, RunStopped
from eights_env._rules import goal_in_words, rules_in_words, stored_fields
from eights_env.rendering._text import with_symbols


class Table:
    """The seats and their match. Its methods run on the event loop and never await, so each is atomic."""

    def __init__(self, code: str, saved: SavedTable, catalog: Catalog, table_store: TableStore) -> None:
        self.code, self.rules = code, Rules(**saved.rules)
        self._catalog, self._table_store = catalog, table_store
        if len(saved.seats) != self.rules.players:
            raise ValueError("its seats do not fit its rules")
        self.seats = Seats(saved.seats, saved.host)
        self.match = TableMatch(self.rules, saved.match) if saved.match else None
        self.turn = saved.turn  # counts every change of position
        self.last_heard = self.waiting_since = time.monotonic()
        self.changed = asyncio.Event()
        self.unsaved = False
        for seat in self.seats:
            if seat.agent is not None and not catalog.able(seat.agent, self.rules):
                note = f"{seat.agent} is no longer on offer here, so {NORMAL} plays that seat."
                if self.match is None:
                    self.seats.seat_bot(seat, NORMAL)
                else:
                    seat.hand_to(NORMAL, note)

    @property
    def phase(self) -> str:
        if self.match is None:
            return "lobby"
        return "result" if self.match.ended else "play"

    # Coming and going

    def join(self, name: str, identity: Identity) -> Seat:
        if self.match is None:
            return self.seats.seat_person(name, identity)
        if seat := self.seats.opened_by(identity):
            return seat
        raise Refusal("That table has already started.")

    def connect(self, seat: Seat, connection: Connection, token: str, tab: str) -> None:
        seat.hang_up(Refusal(ELSEWHERE, "elsewhere"))
        seat.connection, seat.saved.tab = connection, tab
        connection.seat_at(self.code, token)
        self.come_back(seat)

    def disconnect(self, seat: Seat, connection: Connection) -> None:
        if seat.connection is connection:
            seat.connection, seat.gone_since = None, time.monotonic()
            self.announce()

    def leave(self, seat: Seat) -> None:
        seat.hang_up(Refusal("You have left the table.", "left"))
        self.seats.vacate(seat, stand_in=NORMAL if self.match else None)
        self.announce()

    def free(self, asker: Seat, name: str) -> None:
        self._check_host(asker, "free a seat")
        seat = next((seat for seat in self.seats.people if seat.name == name and seat is not asker), None)
        if seat is None:
            raise Refusal("Nobody else of that name is seated.")
        seat.hang_up(Refusal("The host has freed your seat.", "freed"))
        self.leave(seat)

    def close(self, farewell: str | None) -> None:
        """Close the bots and drop the pages. Without a farewell, the pages keep trying to reconnect."""
        for seat in self.seats:
            seat.close_bot()
            if farewell is not None:
                seat.hang_up(Refusal(farewell, "paused"))
            seat.connection = None

    def come_back(self, seat: Seat) -> None:
        seat.take_back()
        self.waiting_since = time.monotonic()
        self.announce()

    def _check_host(self, seat: Seat, deed: str) -> None:
        if self.match is not None:
            raise Refusal("The match has already started.")
        if seat is not self.seats.host:
            raise Refusal(f"Only the host can {deed}.")

    # Playing

    def start(self, seat: Seat) -> None:
        self._check_host(seat, "start the match")
        self._new_match()

    def move(self, seat: Seat, turn: int, action: int, coached: bool) -> None:
        match = self.match_on_turn(seat, turn)
        if action not in match.game.legal_actions:
            raise Refusal(with_symbols(f"{match.game.view().why_illegal(action)}."))
        match.step(action, coached=coached)
        seat.take_back()
        self.next_turn()

    def make_ready(self, seat: Seat, turn: int) -> None:
        if self.phase != "result" or turn != self.turn or seat.saved.ready:
            raise Refusal("There is no deal to ask for.")
        seat.saved.ready = True
        self.come_back(seat)

    def deal(self, match: TableMatch) -> None:
        winners = " and ".join(self.seats[number].name for number in match.game.winners)
        for seat in self.seats.people:
            if winners and not seat.saved.ready:
                seat.saved.missed_result = f"{winners} won the last match."
            seat.saved.ready = False
        for seat in self.seats:
            if (seat.saved.own_agent, seat.agent) == (HARD, NORMAL) and self._catalog.able(HARD, self.rules):
                seat.hand_to(HARD)  # Normal stood in for one long hand
        if winners:
            self._new_match()
        else:
            match.show_next_hand()
            self.next_turn()

    def next_turn(self) -> None:
        self.turn += 1
        self.waiting_since = time.monotonic()
        self.announce()

    def _new_match(self) -> None:
        for seat in self.seats:
            seat.close_bot()  # each match gets fresh agents
            if seat.free or (not seat.saved.person and seat.agent != seat.saved.own_agent):
                self.seats.seat_bot(seat, seat.agent or NORMAL)
        self.match = TableMatch(self.rules)
        self.next_turn()

    def match_on_turn(self, seat: Seat, turn: int) -> TableMatch:
        match = self.match
        if match is None or match.ended or self.seats[match.game.current] is not seat:
            raise Refusal("It is not your turn.")
        if turn != self.turn:
            raise Refusal("The table has moved on since then.")
        return match

    # Telling the store and the pages

    def saved(self) -> SavedTable:
        return SavedTable(
            rules=stored_fields(self.rules),
            seats=[seat.saved for seat in self.seats],
            host=self.seats.index(self.seats.host),
            turn=self.turn,
            match=self.match.saved if self.match else None,
        )

    def save(self) -> bool:
        """Save the table, and return whether that worked. If not, play goes on, and a later save catches up."""
        self.unsaved = True
        with suppress(Unavailable):
            self._table_store.save(self.code, self.saved())
            self.unsaved = False
        return not self.unsaved

    def announce(self) -> None:
        """Save, send each page its own view, and wake the game loop."""
        common: Json = {
            "type": "state",
            "saved": self.save(),
            "code": self.code,
            "turn": self.turn,
            "phase": self.phase,
            "rules": self.rules.to_dict(),
            "goal": goal_in_words(self.rules),
            "help": rules_in_words(self.rules),
            "expert": HARD if self._catalog.able(HARD, self.rules) else None,
            "long_hand": LONG_HAND,
            "seats": [seat.describe() for seat in self.seats],
            "host": self.seats.index(self.seats.host),
        }
        for number, seat in enumerate(self.seats):
            if (connection := seat.connection) is None:
                continue
            state: Json = common | {"you": number}
            if self.match is not None:
                known = connection.events if connection.deal == self.match.deal else 0
                state |= self.match.state_for(number, known)
                connection.deal, connection.events = self.match.deal, known + len(state["events"])
            connection.send(state)
        self.changed.set()


class GameLoop:
    """Moves a table's bots, deals its hands, and gives stand-ins to people who keep others waiting."""

    def __init__(self, table: Table, bots: BotPool, limits: Limits) -> None:
        self._table, self._seats, self._bots, self._limits = table, table.seats, bots, limits

    async def run(self) -> None:
        """Run until everybody has left the table, or it has been idle too long and is safely saved."""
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
            seat.hand_to(NORMAL, f"{seat.name} is away, so a bot plays that seat for now.")
            self._table.announce()
        return self._deadline(seat)

    def _deadline(self, seat: Seat) -> float:
        if seat.connection is None:
            return seat.gone_since + self._limits.absence
        return self._table.waiting_since + self._limits.silence

    async def _move_bot(self, match: TableMatch, seat: Seat, agent: str) -> None:
        view, hoarders = match.game.view(), [each for each in self._seats if each.agent == HARD]
        if seat in hoarders[1:] and has_run_long(view):
            why = f"Two {HARD} bots could stall this long hand"
            seat.hand_to(NORMAL, f"{why}, so {NORMAL} plays for {seat.name} until it ends.")
            self._table.announce()
            return
        skill = seat.saved.skill if agent == seat.saved.own_agent else FULL_SKILL  # a stand-in plays its best
        bot = seat.bot = seat.bot or self._bots.make(agent, skill)
        try:
            action = await self._bots.move(bot, view)
        except (BotFault, RunStopped) as error:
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
