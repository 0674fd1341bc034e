"""All the tables. Those in use are in memory; the others wait in the store until somebody returns."""

import asyncio
import secrets
import time
from contextlib import suppress

from eights_app._table.bots import BotPool
from eights_app._table.catalog import Catalog
from eights_app._table.coach import Coach
from eights_app._table.connection import Connection
from eights_app._table.game_loop import GameLoop
from eights_app._table.limits import Limits
from eights_app._table.messages import Create, HeldSeat, Join, Message, Resume, folded
from eights_app._table.players import Account, Players, digest_of, new_secret
from eights_app._table.rate_limits import RateLimiter, client_network
from eights_app._table.refusals import Missing, Refusal, Unavailable
from eights_app._table.saved import SavedSeat, SavedTable
from eights_app._table.seats import Identity, Seat
from eights_app._table.store import Store, log
from eights_app._table.table import Table
from eights_app._table.table_store import TableStore, refusing_damage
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
        self.players, self.table_store = Players(store, limits), TableStore(store, limits)
        self.tables: dict[str, Table] = {}  # those in memory
        self._loops: dict[str, asyncio.Task[None]] = {}
        with suppress(Unavailable):
            self.table_store.prune()

    def admit(self, hello: Message, connection: Connection) -> tuple[Table, Seat]:
        """Seat a page by its first message."""
        if isinstance(hello, Resume):
            table, token = self._find(hello.code), hello.token
            seat = table.seats.opened_by(self.identify(token))
            if seat is None:
                raise Missing("You have no seat at that table.")
        elif isinstance(hello, Create | Join):
            name = self.players.signed_in(hello.key).name if hello.key else hello.name
            table = self._find(hello.code) if isinstance(hello, Join) else self._new_table(hello, connection)
            token = hello.key or new_secret()
            seat = table.join(name, self.identify(token))
        else:
            raise Refusal("Take a seat first.")
        self._load(table)
        table.last_heard = time.monotonic()
        table.connect(seat, connection, token)
        if isinstance(hello, Create) and None not in hello.others:
            table.start(seat)
        return table, seat

    def identify(self, secret: str) -> Identity:
        account = self.players.find(secret)
        return Identity(digest_of(secret), account.id if account else None)

    def snapshot(self, code: str) -> SavedTable:
        """A table as it stands, wherever it is."""
        saved = self.tables[code].saved() if code in self.tables else self.table_store.load(code)
        if saved is not None and any(seat.person for seat in saved.seats):
            return saved
        if len(code) != CODE_LENGTH:
            raise Missing(f"No table has that code: a code has {CODE_LENGTH} letters and digits.")
        raise Missing("No table has that code. It may be mistyped, or the table may have closed.")

    def adopt(self, held: HeldSeat, account: Account, key: str) -> None:
        """Give a player the seat that they took as a guest. Under another name, it is somebody else's."""
        with suppress(Missing):
            table = self._find(held.code)
            seat = table.seats.opened_by(Identity(digest_of(held.token), None))
            seated = any(each.saved.player == account.id for each in table.seats)
            if seat and not seated and folded(seat.name) == folded(account.name):
                # The guest's token ends here, or it would outlast signing out and a new PIN.
                seat.saved.player, seat.saved.digest = account.id, None
                if seat.connection is not None:
                    seat.connection.seat_at(table.code, key)
                table.announce()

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

    def _new_table(self, request: Create, connection: Connection) -> Table:
        rules = self.catalog.rules_for(request)
        self._make_room()
        with suppress(Unavailable):  # a full disk keeps nobody from playing
            quotas = {f"tables {client_network(connection.address)}": self.limits.new_tables_by_address}
            self._limiter.count(quotas, "Too many tables have been opened from your address.")
            self.table_store.prune(room=1)
        code = ""
        while not code or code in self.tables or self.table_store.load(code):
            code = "".join(secrets.choice(CODE_LETTERS) for _ in range(CODE_LENGTH))
        seats = [SavedSeat() for _ in range(rules.players)]
        empty = SavedTable(rules=stored_fields(rules), seats=seats, host=0, turn=0, match=None)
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
