"""Finds, makes and unloads tables. Those in use are in memory; the others wait in the store until somebody returns."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress

from eights_app._table.bots import BotPool
from eights_app._table.catalog import Catalog
from eights_app._table.coach import Coach
from eights_app._table.limits import Limits
from eights_app._table.match import SavedSeat, SavedTable
from eights_app._table.messages import (
    Create,
    Credentials,
    Join,
    Json,
    Leave,
    Message,
    Resume,
    SeatsQuery,
    folded,
)
from eights_app._table.players import Account, Accounts, RateLimiter, client_network, digest_of
from eights_app._table.refusals import ELSEWHERE, Damaged, Missing, Refusal, Unavailable
from eights_app._table.seats import Connection, Identity, Seat
from eights_app._table.store import Store, TableStore, log, refusing_damage
from eights_app._table.table import GameLoop, Table
from eights_env._rules import stored_fields

# No vowels, so no words; and nothing that is easily misread.
CODE_LETTERS = "BCDFGHJKMNPQRSTVWXZ23456789"
CODE_LENGTH = 8

_IDLE = "This table was idle for a while, so it has been put away as you left it."
_FAULT = "This table stopped because of a fault in the server."


class Registry:
    def __init__(self, catalog: Catalog, limits: Limits, store: Store) -> None:
        self.catalog, self.limits = catalog, limits
        self.bots, self.coach = BotPool(catalog, limits.bot_move), Coach(catalog, limits)
        self._limiter = RateLimiter(store)
        self.accounts, self.table_store = Accounts(store, limits), TableStore(store, limits)
        self.tables: dict[str, Table] = {}  # those in memory
        self._loops: dict[str, asyncio.Task[None]] = {}
        with suppress(Unavailable):
            self.table_store.prune()

    def admit(self, hello: Message, connection: Connection) -> tuple[Table, Seat]:
        """Seat a page by its first message. Repeating that message leads to the same seat."""
        if isinstance(hello, Resume):
            table, token = self._find(hello.code), hello.token
            seat = table.seats.opened_by(self.identify(token))
            if seat is None:
                raise Missing("You have no seat at that table.")
            if hello.automatic and seat.saved.tab not in (None, hello.tab):
                raise Refusal(ELSEWHERE, "elsewhere")
        elif isinstance(hello, Create | Join):
            name = self.accounts.signed_in(hello.key).name if hello.key else hello.name
            table = self._find(hello.code) if isinstance(hello, Join) else self._table_for(hello, connection)
            token = hello.key or hello.token
            seat = table.join(name, self.identify(token))
        else:
            raise Refusal("Take a seat first.")
        self._load(table)
        table.last_heard = time.monotonic()
        table.connect(seat, connection, token, hello.tab)
        if isinstance(hello, Create) and None not in hello.others and table.match is None:
            table.start(seat)
        return table, seat

    def leave(self, asked: Leave) -> None:
        """Give up a seat. A page may ask long after Leave was pressed, so one since opened elsewhere is kept."""
        with suppress(Missing):
            table = self._find(asked.code)
            seat = table.seats.opened_by(self.identify(asked.token))
            if seat is not None and seat.saved.tab in (None, asked.tab):
                table.leave(seat)
                if table.unsaved and table.code not in self.tables:
                    raise Unavailable("The server cannot use its disk just now.")

    def identify(self, secret: str) -> Identity:
        account = self.accounts.find(secret)
        return Identity(digest_of(secret), account.id if account else None)

    def snapshot(self, code: str) -> SavedTable:
        """Return a table's present state, from memory or from the store."""
        saved = self.tables[code].saved() if code in self.tables else self.table_store.load(code)
        if saved is not None and any(seat.person for seat in saved.seats):
            return saved
        if len(code) != CODE_LENGTH:
            raise Missing(f"No table has that code: a code has {CODE_LENGTH} letters and digits.")
        raise Missing("No table has that code. It may be mistyped, or the table may have closed.")

    def invitation(self, code: str) -> Json:
        table = self.snapshot(code)
        free = sum(not seat.name for seat in table.seats)
        return {"host": table.seats[table.host].name, "started": table.match is not None, "free": free}

    def seats_held(self, asked: SeatsQuery) -> Json:
        """Return who a browser is signed in as, the seats that it can open, and its tables that are damaged."""
        account, held = self.accounts.find(asked.key or ""), [(seat.code, seat.token) for seat in asked.seats]
        if account and asked.key:
            held += [(code, asked.key) for code in self.table_store.codes_of(account.id)]
        offers, damaged = dict[tuple[str, str], Json](), set[str]()
        for code, token in held:
            try:
                for offer in self._offers(code, token, account):
                    offers.setdefault((code, offer["name"]), offer)
            except Missing as error:
                damaged |= {code} if isinstance(error, Damaged) else set()
        return {
            "player": account and account.name,
            "seats": list(offers.values()),
            "damaged": sorted(damaged),
        }

    def _offers(self, code: str, token: str, account: Account | None) -> Iterator[Json]:
        table, identity, live = self.snapshot(code), self.identify(token), self.tables.get(code)
        for number, seat in enumerate(table.seats):
            if identity.opens(seat):
                yield {
                    "code": code,
                    "token": token,
                    "name": seat.name,
                    "owned": account is not None and seat.player == account.id,
                    "in_use": live is not None and live.seats[number].connection is not None,
                    "others": [other.name for other in table.seats if other.name and other is not seat],
                    "hand_number": table.match and table.match.hand_number,
                    "over": bool(table.match and table.match.winners),
                }

    def welcome(self, asked: Credentials) -> Json:
        """Give a player who has signed in the seats that they took as a guest. Other names are other people's."""
        account = self.accounts.signed_in(asked.key)
        for held in asked.seats:
            with suppress(Missing):
                table = self._find(held.code)
                seat = table.seats.opened_by(Identity(digest_of(held.token), None))
                seated = any(each.saved.player == account.id for each in table.seats)
                if seat and not seated and folded(seat.name) == folded(account.name):
                    # The guest's token ends here, or it would outlast signing out and a new PIN.
                    seat.saved.player, seat.saved.digest = account.id, None
                    if seat.connection is not None:
                        seat.connection.seat_at(table.code, asked.key)
                    table.announce()
        return {"key": asked.key, "name": account.name}

    async def close(self) -> None:
        self.coach.close()
        loops = list(self._loops.values())
        for table in list(self.tables.values()):
            self._unload(table)
        await asyncio.gather(*loops, return_exceptions=True)

    def _find(self, code: str) -> Table:
        saved = self.snapshot(code)
        with refusing_damage(code):
            return self.tables.get(code) or Table(code, saved, self.catalog, self.table_store)

    def _table_for(self, request: Create, connection: Connection) -> Table:
        """Make a table, or find the one that this request has made already: its token decides the code."""
        number = int(digest_of(f"code {request.token}"), 16)
        base = len(CODE_LETTERS)
        code = "".join(CODE_LETTERS[number // base**place % base] for place in range(CODE_LENGTH))
        if code in self.tables or self.table_store.load(code):
            table = self._find(code)
            if table.seats.opened_by(self.identify(request.key or request.token)) is None:
                raise Refusal("That table could not be opened. Try again.")
            return table
        rules = self.catalog.rules_for(request)
        self._make_room()
        with suppress(Unavailable):  # a full disk keeps nobody from playing
            quotas = {f"tables {client_network(connection.address)}": self.limits.new_tables_by_address}
            self._limiter.count(quotas, "Too many tables have been opened from your address.")
            self.table_store.prune(room=1)
        empty = SavedTable(rules=stored_fields(rules), seats=[SavedSeat() for _ in range(rules.players)])
        table = Table(code, empty, self.catalog, self.table_store)
        for number, (agent, skill) in enumerate(request.seated, 1):
            if agent is not None:
                table.seats.seat_bot(table.seats[number], agent, skill)
        return table

    def _load(self, table: Table) -> None:
        if table.code not in self.tables:
            self._make_room()
            self.tables[table.code] = table
            self._loops[table.code] = asyncio.create_task(self._run_loop(table))

    def _make_room(self) -> None:
        """Unload a table that nobody is at, or else one at which nothing has happened for minutes."""
        if len(self.tables) < self.limits.tables:
            return
        spare = min(
            self.tables.values(), key=lambda table: (table.unsaved, _attended(table), table.last_heard)
        )
        in_use = _attended(spare) and time.monotonic() < spare.last_heard + self.limits.idle_table_when_full
        if in_use or not spare.save():
            raise Unavailable(f"This server has reached its limit of {self.limits.tables} tables. Try later.")
        self._unload(spare, _IDLE)

    def _unload(self, table: Table, farewell: str | None = None) -> None:
        del self.tables[table.code]
        self._loops.pop(table.code).cancel()
        if table.unsaved:
            table.save()
        table.close(farewell)

    async def _run_loop(self, table: Table) -> None:
        try:
            await GameLoop(table, self.bots, self.limits).run()
        except Exception:
            log.exception("A table stopped")
            self._unload(table, _FAULT)
        else:
            self._unload(table, _IDLE)


def _attended(table: Table) -> bool:
    return any(seat.connection is not None for seat in table.seats)
