"""The routes."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from importlib import resources
from pathlib import PurePath

from fastapi import FastAPI, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.responses import JSONResponse

from eights_app._table import listings, messages, replays
from eights_app._table.catalog import Catalog
from eights_app._table.connection import Connection
from eights_app._table.guard import Guard
from eights_app._table.limits import MIN_PIN, Limits
from eights_app._table.player_routes import add_player_routes
from eights_app._table.refusals import Missing, Refusal, SignedOut, Unavailable
from eights_app._table.registry import Registry
from eights_app._table.request_bodies import address_of, body_of, message_in
from eights_app._table.session import Session
from eights_app._table.store import Store, log
from eights_env._support import InputError

# Not left to `mimetypes`: some Windows registries call JavaScript plain text, which browsers then refuse.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def make_app(
    catalog: Catalog,
    limits: Limits,
    host_names: Collection[str] = (),
    any_address: bool = False,
    store: Store | None = None,
) -> FastAPI:
    store = store or Store()
    registry = Registry(catalog, limits, store)
    sockets: set[WebSocket] = set()
    one_replay_at_a_time = asyncio.Lock()
    files = {
        file.name: file.read_bytes()
        for file in resources.files(__package__).joinpath("static").iterdir()
        if PurePath(file.name).suffix in _MEDIA_TYPES
    }

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await registry.close()

    app = FastAPI(openapi_url=None, lifespan=lifespan, exception_handlers={InputError: _refuse})
    app.state.registry = registry
    app.add_middleware(Guard, names=host_names, any_address=any_address)

    @app.get("/")
    async def page() -> Response:
        return await static("index.html")

    @app.get("/static/{name}")
    async def static(name: str) -> Response:
        if name not in files:
            raise Missing("There is no such file.")
        return Response(files[name], media_type=_MEDIA_TYPES[PurePath(name).suffix])

    @app.get("/api/options")
    async def options() -> Response:
        server = {
            "upload_bytes": limits.upload_bytes,
            "min_pin": MIN_PIN,
            "persistent": store.file is not None,
        }
        return JSONResponse(catalog.options | server)

    @app.post("/api/replay")
    async def replay(request: Request) -> Response:
        upload = await body_of(request, "a match", limits.upload_bytes, limits.upload)
        async with one_replay_at_a_time:
            text = await asyncio.to_thread(replays.as_json, upload, limits.replay_moves)
        return Response(text, media_type="application/json")

    @app.websocket("/api/socket")
    async def table(socket: WebSocket) -> None:
        # Uvicorn's own limit counts sockets, but refuses only plain requests.
        connection = Connection(limits.unsent_messages, address_of(socket))
        if len(sockets) >= limits.sockets:
            connection.close_with(Unavailable.reason, "This server has too many visitors just now.")
        else:
            sockets.add(socket)
        try:
            await _converse(socket, connection, registry)
        finally:
            sockets.discard(socket)

    @app.post("/api/invitation")
    async def invitation(request: Request) -> messages.Json:
        return listings.invitation(registry, (await message_in(request, messages.Invitation, limits)).code)

    add_player_routes(app, registry)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    return JSONResponse({"message": str(error)}, _kind_of(error).status)


def _kind_of(error: Exception) -> type[Refusal]:
    return type(error) if isinstance(error, Refusal) else Refusal


async def _converse(socket: WebSocket, connection: Connection, registry: Registry) -> None:
    await socket.accept()
    listening = asyncio.create_task(_listen(socket, connection, registry))
    try:
        with suppress(WebSocketDisconnect, RuntimeError):  # the page has gone
            while (text := await connection.outbox.get()) is not None:
                await socket.send_text(text)
            await socket.close()
    finally:
        listening.cancel()


async def _listen(socket: WebSocket, connection: Connection, registry: Registry) -> None:
    session: Session | None = None
    try:
        if connection.open:
            async with asyncio.timeout(registry.limits.first_message):
                session = Session(registry, await _next_message(socket), connection)
        while session is not None:
            try:
                await session.handle(await _next_message(socket))
            except SignedOut:
                raise
            except InputError as refusal:
                connection.send({"type": "refused", "message": str(refusal)})
            await asyncio.sleep(registry.limits.between_messages)  # so that no page can crowd out the rest
    except InputError as refusal:
        connection.close_with(_kind_of(refusal).reason, str(refusal))
    except (WebSocketDisconnect, TimeoutError):
        pass
    except Exception:  # nothing awaits this task, so nothing else would report it
        log.exception("A connection failed")
    finally:
        connection.close()
        if session is not None:
            session.end()


async def _next_message(socket: WebSocket) -> messages.Message:
    received = await socket.receive()
    if received["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    return messages.parse(received.get("text") or "")
