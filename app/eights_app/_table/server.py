"""Builds the FastAPI application: the page, the table's WebSocket and the other routes.

Secrets travel in bodies, never in URLs.
"""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import Body, Depends, FastAPI, Request, Response, WebSocket
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect, HTTPConnection

from eights_app._table import messages
from eights_app._table.catalog import Catalog
from eights_app._table.guard import Guard
from eights_app._table.limits import MIN_PIN, Limits
from eights_app._table.messages import Code, Json, Pin, RowId
from eights_app._table.positions import replay_as_json
from eights_app._table.refusals import Missing, Refusal, Unavailable
from eights_app._table.registry import Registry
from eights_app._table.seats import Connection
from eights_app._table.session import converse
from eights_app._table.store import Store, refusing_damage
from eights_env._support import InputError

# Not left to `mimetypes`: some Windows registries call JavaScript plain text, which browsers then refuse.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {
    file.name: file for file in Path(__file__).with_name("static").iterdir() if file.suffix in _MEDIA_TYPES
}


async def _address_of(request: HTTPConnection) -> str:
    """Return the visitor's address. Uvicorn takes it from a proxy's header only if the proxy is trusted."""
    return request.client.host if request.client else ""


Address = Annotated[str, Depends(_address_of)]
_T = TypeVar("_T")
Posted = Annotated[_T, Body(embed=True)]  # a field of the request's JSON


def make_app(
    catalog: Catalog,
    limits: Limits,
    host_names: Collection[str] = (),
    any_address: bool = False,
    store: Store | None = None,
) -> FastAPI:
    registry = Registry(catalog, limits, store or Store())
    accounts, connections = registry.accounts, set[Connection]()
    one_replay_at_a_time = asyncio.Lock()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await registry.close()

    handlers: Any = dict.fromkeys((InputError, RequestValidationError, ClientDisconnect), _refuse)
    app = FastAPI(openapi_url=None, lifespan=lifespan, exception_handlers=handlers)
    app.state.registry = registry
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=limits.upload_bytes)
    app.add_middleware(Guard, names=host_names, any_address=any_address)

    @app.get("/")
    async def page() -> Response:
        return await static("index.html")

    @app.get("/static/{name}")
    async def static(name: str) -> Response:
        if name not in _FILES:
            raise Missing("There is no such file.")
        return FileResponse(_FILES[name], media_type=_MEDIA_TYPES[_FILES[name].suffix])

    @app.get("/api/options")
    async def options() -> Json:
        return catalog.options | {"upload_bytes": limits.upload_bytes, "min_pin": MIN_PIN}

    @app.post("/api/replay")
    async def replay(request: Request) -> Response:
        upload = await request.body()
        async with one_replay_at_a_time:
            text = await asyncio.to_thread(replay_as_json, upload, limits.replay_moves)
        return Response(text, media_type="application/json")

    @app.websocket("/api/socket")
    async def table(socket: WebSocket, address: Address) -> None:
        # Uvicorn's own limit counts sockets, but refuses only plain requests.
        connections.add(connection := Connection(limits.unsent_messages, address))
        if len(connections) > limits.sockets:
            connection.close_with(Unavailable("This server has too many visitors just now."))
        try:
            await converse(socket, connection, registry)
        finally:
            connections.discard(connection)

    @app.post("/api/invitation")
    async def invitation(code: Posted[Code]) -> Json:
        return registry.invitation(code)

    @app.post("/api/leave")
    async def leave(asked: messages.Leave) -> None:
        registry.leave(asked)

    @app.post("/api/seats")
    async def seats(asked: messages.SeatsQuery) -> Json:
        return registry.seats_held(asked)

    @app.post("/api/player/create")
    async def create(asked: messages.Credentials, address: Address) -> Json:
        await accounts.create(asked.name, asked.pin, asked.key, address)
        return registry.welcome(asked)

    @app.post("/api/player/sign-in")
    async def sign_in(asked: messages.Credentials, address: Address) -> Json:
        await accounts.sign_in(asked.name, asked.pin, asked.key, address)
        return registry.welcome(asked)

    @app.post("/api/player/sign-out")
    async def sign_out(key: Posted[str]) -> None:
        accounts.sign_out(key)

    @app.post("/api/player/pin")
    async def change_pin(key: Posted[str], pin: Posted[Pin], new_pin: Posted[Pin], address: Address) -> None:
        await accounts.change_pin(key, pin, new_pin, address)

    @app.post("/api/player/matches")
    async def matches(key: Posted[str]) -> Json:
        return {"matches": list(registry.table_store.finished(accounts.signed_in(key).id))}

    @app.post("/api/player/record")
    async def record(key: Posted[str], id: Posted[RowId]) -> Json:
        player = accounts.signed_in(key).id
        code, table = registry.table_store.finished_match(player, id)
        async with one_replay_at_a_time:
            with refusing_damage(code):
                text = await asyncio.to_thread(table.record_text)
        return {"code": code, "text": text, "you": table.seat_of(player)}

    return app


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = messages.refusal_for(error.errors()[0])
    return JSONResponse({"message": str(error)}, getattr(error, "status", Refusal.status))
