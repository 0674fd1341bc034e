"""What a page is told before it sits down: an invitation, its seats, its finished matches. None holds a card."""

from collections.abc import Iterator
from contextlib import suppress

from eights_app._table.messages import HeldSeat, Json, SeatsQuery
from eights_app._table.refusals import Missing
from eights_app._table.registry import Registry
from eights_app._table.saved import SavedTable, credited, replayed
from eights_app._table.table_store import TableStore, refusing_damage
from eights_env import Rules
from eights_env.records import Record


def invitation(registry: Registry, code: str) -> Json:
    table = registry.snapshot(code)
    free = sum(not seat.name for seat in table.seats)
    with refusing_damage(code):
        return {"host": table.seats[table.host].name, "started": table.match is not None, "free": free}


def seats_held(registry: Registry, held: SeatsQuery) -> Json:
    """Who a browser is signed in as, and which seats it can still open."""
    account = registry.players.find(held.key) if held.key else None
    seats = held.seats
    if account and held.key:
        seats = [
            *seats,
            *(HeldSeat(code=code, token=held.key) for code in registry.table_store.codes_of(account.id)),
        ]
    offers: dict[tuple[str, str], Json] = {}
    for each in seats:
        for offer in _offers(registry, each, account.id if account else None):
            offers.setdefault((each.code, offer["name"]), offer)
    return {"player": account.name if account else None, "seats": list(offers.values())}


def _offers(registry: Registry, held: HeldSeat, player: int | None) -> Iterator[Json]:
    with suppress(Missing):
        table, identity = registry.snapshot(held.code), registry.identify(held.token)
        for seat in filter(identity.opens, table.seats):
            yield {
                "code": held.code,
                "token": held.token,
                "name": seat.name,
                "owned": player is not None and seat.player == player,
                "others": [other.name for other in table.seats if other.name and other is not seat],
                "hand_number": table.match.hand_number if table.match else None,
                "over": bool(table.match and table.match.winners),
            }


def finished_matches(table_store: TableStore, player: int) -> list[Json]:
    return [
        {
            "id": number,
            "ended": ended,
            "names": [seat.name for seat in table.seats],
            "you": [seat.player for seat in table.seats].index(player),
            "scores": table.match.scores,
            "winners": table.match.winners,
        }
        for number, ended, table in table_store.finished(player)
        if table.match
    ]


def record_text(code: str, table: SavedTable) -> str:
    with refusing_damage(code):
        if table.match is None:
            raise ValueError("it has no match")
        game = replayed(Rules(**table.rules), table.match)
        names = credited([seat.name for seat in table.seats], table.match.stand_ins, len(game.results))
        return Record.from_game(game, names).to_text()
