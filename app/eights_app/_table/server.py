"""The routes."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from importlib import resources
from pathlib import PurePath

from fastapi import FastAPI, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from eights_app._table import messages, replays
from eights_app._table.catalog import Catalog
from eights_app._table.guard import Guard
from eights_app._table.limits import Limits
from eights_app._table.registry import Registry, Session
from eights_app._table.seats import Connection
from eights_env._support import InputError

# Not left to `mimetypes`: some Windows registries call JavaScript plain text, which browsers then refuse.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def make_app(
    catalog: Catalog, limits: Limits, host_names: Collection[str] = (), any_address: bool = False
) -> FastAPI:
    registry = Registry(catalog, limits)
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

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    app.state.registry = registry
    app.add_middleware(Guard, names=host_names, any_address=any_address)

    @app.get("/")
    async def page() -> Response:
        return await static("index.html")

    @app.get("/static/{name}")
    async def static(name: str) -> Response:
        if name not in files:
            return _refused("There is no such file.", 404)
        return Response(files[name], media_type=_MEDIA_TYPES[PurePath(name).suffix])

    @app.get("/api/options")
    async def options() -> Response:
        return JSONResponse(catalog.describe() | {"upload_bytes": limits.upload_bytes})

    @app.post("/api/replay")
    async def replay(request: Request) -> Response:
        upload = bytearray()
        try:
            async with asyncio.timeout(limits.upload):
                async for chunk in request.stream():
                    upload += chunk
                    if len(upload) > limits.upload_bytes:
                        return _refused(f"The limit for a match is {limits.upload_bytes:,} bytes.", 413)
        except (TimeoutError, ClientDisconnect):
            return _refused("The upload did not finish in time.", 408)
        try:
            async with one_replay_at_a_time:
                text = await asyncio.to_thread(replays.as_json, bytes(upload), limits.replay_moves)
        except InputError as error:
            return _refused(str(error), 400)
        return Response(text, media_type="application/json")

    @app.websocket("/api/socket")
    async def table(socket: WebSocket) -> None:
        await socket.accept()
        connection = Connection(limits.unsent_messages)
        listening = asyncio.create_task(_listen(socket, connection, registry))
        try:
            with suppress(WebSocketDisconnect, RuntimeError):  # the page has gone
                while (text := await connection.outbox.get()) is not None:
                    await socket.send_text(text)
                await socket.close()
        finally:
            listening.cancel()

    return app


def _refused(message: str, status: int) -> Response:
    return JSONResponse({"message": message}, status)


async def _listen(socket: WebSocket, connection: Connection, registry: Registry) -> None:
    session: Session | None = None
    try:
        async with asyncio.timeout(registry.limits.first_message):
            hello = await _next_message(socket)
        session = registry.admit(hello, connection)
        while True:
            try:
                await session.handle(await _next_message(socket))
            except InputError as refusal:
                connection.send({"type": "refused", "message": str(refusal)})
            await asyncio.sleep(registry.limits.between_messages)  # so that no page can crowd out the rest
    except InputError as refusal:
        connection.close_with("refused", str(refusal))
    except (WebSocketDisconnect, TimeoutError):
        pass
    finally:
        connection.close()
        if session is not None:
            session.end()


async def _next_message(socket: WebSocket) -> messages.Message:
    received = await socket.receive()
    if received["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    return messages.parse(received.get("text") or "")
