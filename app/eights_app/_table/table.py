"""One table: what its people may ask of it. Every change is saved before any page hears of it."""

import asyncio
import time

from eights_app._table.catalog import Catalog
from eights_app._table.connection import Connection
from eights_app._table.match import Match
from eights_app._table.messages import Json
from eights_app._table.refusals import Refusal, Unavailable
from eights_app._table.saved import SavedTable
from eights_app._table.seats import Identity, Seat, Seating
from eights_app._table.table_store import TableStore
from eights_env import Rules, View
from eights_env._rules import goal_in_words, rules_in_words, stored_fields
from eights_env.rendering._text import with_symbols


class Table:
    """Everything here runs on the event loop and never awaits, so no request sees half of another."""

    def __init__(self, code: str, saved: SavedTable, catalog: Catalog, table_store: TableStore) -> None:
        self.code, self.rules, self._catalog, self._table_store = (
            code,
            Rules(**saved.rules),
            catalog,
            table_store,
        )
        if len(saved.seats) != self.rules.players:
            raise ValueError("its seats do not fit its rules")
        self.seats = Seating(saved.seats, saved.host)
        self.match = Match.restored(self.rules, saved.match) if saved.match else None
        self.turn = saved.turn  # counts every change of position
        self.last_heard = self.waiting_since = time.monotonic()
        self.changed = asyncio.Event()
        self.unsaved = False
        for seat in self.seats:
            if seat.agent is not None and not catalog.able(seat.agent, self.rules):
                self._replace_withdrawn_bot(seat)

    @property
    def phase(self) -> str:
        if self.match is None:
            return "lobby"
        return "result" if self.match.ended else "play"

    def _replace_withdrawn_bot(self, seat: Seat) -> None:
        filler = self._catalog.filler
        if self.match is None:
            self.seats.seat_bot(seat, filler)
        else:
            seat.hand_to(filler, f"{seat.agent} is no longer on offer here, so {filler} plays that seat.")

    # Coming and going

    def join(self, name: str, identity: Identity) -> Seat:
        if seat := self.seats.opened_by(identity):
            return seat
        if self.match is not None:
            raise Refusal("That table has already started.")
        return self.seats.seat_person(name, identity)

    def connect(self, seat: Seat, connection: Connection, token: str) -> None:
        seat.hang_up("elsewhere", "This seat was opened in another window.")
        seat.connection = connection
        connection.seat_at(self.code, token)
        self._take_back(seat)

    def disconnect(self, seat: Seat, connection: Connection) -> None:
        if seat.connection is connection:
            seat.connection, seat.gone_since = None, time.monotonic()
            self.announce()

    def come_back(self, seat: Seat) -> None:
        if seat.agent is not None:
            self._take_back(seat)

    def leave(self, seat: Seat) -> None:
        seat.hang_up("left", "You have left the table.")
        self.seats.vacate(seat, stand_in=self._catalog.filler if self.match else None)
        self.announce()

    def free(self, asker: Seat, name: str) -> None:
        self._check_host(asker, "free a seat")
        seat = next((seat for seat in self.seats.people if seat.name == name and seat is not asker), None)
        if seat is None:
            raise Refusal("Nobody else of that name is seated.")
        seat.hang_up("freed", "The host has freed your seat.")
        self.leave(seat)

    def close(self, farewell: str | None) -> None:
        """Without a farewell, pages are told nothing, and so keep trying to reconnect."""
        for seat in self.seats:
            seat.close_bot()
            if farewell is not None:
                seat.hang_up("paused", farewell)
            seat.connection = None

    def _take_back(self, seat: Seat) -> None:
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

    def view_on_turn(self, seat: Seat, turn: int) -> View:
        return self._match_on_turn(seat, turn).game.view()

    def move(self, seat: Seat, turn: int, action: int) -> None:
        match = self._match_on_turn(seat, turn)
        if action not in match.game.legal_actions:
            raise Refusal(with_symbols(f"{match.game.view().why_illegal(action)}."))
        match.step(action)
        seat.take_back()
        self.next_turn()

    def make_ready(self, seat: Seat, turn: int) -> None:
        if self.phase != "result" or turn != self.turn or seat.saved.ready:
            raise Refusal("There is no deal to ask for.")
        seat.saved.ready = True
        self._take_back(seat)

    def deal(self, match: Match) -> None:
        winners = " and ".join(self.seats[number].name for number in match.game.winners)
        for seat in self.seats.people:
            if winners and not seat.saved.ready:
                seat.saved.missed_result = f"{winners} won the last match."
            seat.saved.ready = False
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
                self.seats.seat_bot(seat, seat.agent or self._catalog.filler)
        self.match = Match(self.rules)
        self.next_turn()

    def _match_on_turn(self, seat: Seat, turn: int) -> Match:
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
            host=self.seats.number_of(self.seats.host),
            turn=self.turn,
            match=self.match.saved() if self.match else None,
        )

    def save(self) -> bool:
        """On a full disk play goes on, and the next save that succeeds catches up."""
        try:
            self._table_store.save(self.code, self.saved())
        except Unavailable:
            self.unsaved = True
        else:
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
            "expert": self._catalog.coach if self._catalog.able(self._catalog.coach, self.rules) else None,
            "seats": [seat.describe() for seat in self.seats],
            "host": self.seats.number_of(self.seats.host),
        }
        for number, seat in enumerate(self.seats):
            if (connection := seat.connection) is None:
                continue
            state: Json = common | {"you": number}
            if self.match is not None:
                known = connection.events if connection.deal == self.match.deal else 0
                state |= self.match.seen_from(number, known)
                connection.deal, connection.events = self.match.deal, known + len(state["events"])
            connection.send(state)
        self.changed.set()
