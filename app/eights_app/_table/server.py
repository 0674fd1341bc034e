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
from eights_app._table.guard import Guard
from eights_app._table.hall import Hall, Visit
from eights_app._table.limits import Limits
from eights_app._table.messages import Refusal
from eights_app._table.offer import Offer
from eights_app._table.seats import Line
from eights_env._support import InputError

# Not left to `mimetypes`: some Windows registries call JavaScript plain text, which browsers then refuse.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def make_app(
    offer: Offer, limits: Limits, host_names: Collection[str] = (), any_address: bool = False
) -> FastAPI:
    hall = Hall(offer, limits)
    one_replay_at_a_time = asyncio.Lock()
    files = {
        file.name: file.read_bytes()
        for file in resources.files(__package__).joinpath("static").iterdir()
        if PurePath(file.name).suffix in _MEDIA_TYPES
    }

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await hall.close()

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    app.state.hall = hall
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
        return JSONResponse(offer.describe() | {"upload_bytes": limits.upload_bytes})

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
    async def table(connection: WebSocket) -> None:
        await connection.accept()
        line = Line(limits.unsent_messages)
        listening = asyncio.create_task(_listen(connection, line, hall))
        try:
            with suppress(WebSocketDisconnect, RuntimeError):  # the page has gone
                while (text := await line.outbox.get()) is not None:
                    await connection.send_text(text)
                await connection.close()
        finally:
            listening.cancel()

    return app


def _refused(message: str, status: int) -> Response:
    return JSONResponse({"message": message}, status)


async def _listen(connection: WebSocket, line: Line, hall: Hall) -> None:
    visit: Visit | None = None
    try:
        async with asyncio.timeout(hall.limits.first_message):
            hello = await _next_message(connection)
        visit = hall.admit(hello, line)
        while True:
            try:
                await visit.handle(await _next_message(connection))
            except Refusal as refusal:
                line.send({"type": "refused", "message": str(refusal)})
            await asyncio.sleep(hall.limits.between_messages)  # so that no page can crowd out the rest
    except Refusal as refusal:
        line.dismiss("refused", str(refusal))
    except (WebSocketDisconnect, TimeoutError):
        pass
    finally:
        line.close()
        if visit is not None:
            visit.end()


async def _next_message(connection: WebSocket) -> messages.Message:
    received = await connection.receive()
    if received["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    return messages.parse(received.get("text") or "")
