"""Ending the requests in progress when the server stops, so that it need neither wait nor cancel them."""

import asyncio
import socket

import uvicorn
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class Interruptible:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._requests: set[asyncio.Timeout] = set()

    def interrupt(self) -> None:
        for request in self._requests:
            request.reschedule(0)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        answering = False

        async def send_and_note(message: Message) -> None:
            nonlocal answering
            answering = True
            await send(message)

        request = asyncio.timeout(None)
        try:
            async with request:
                self._requests.add(request)
                await self._app(scope, receive, send_and_note)
        except TimeoutError:
            if not answering:
                await JSONResponse({"message": "The server has stopped."}, 503)(scope, receive, send)
        finally:
            self._requests.discard(request)


class Server(uvicorn.Server):
    """For a configuration whose app is Interruptible."""

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if isinstance(self.config.app, Interruptible):
            self.config.app.interrupt()
        await super().shutdown(sockets)
