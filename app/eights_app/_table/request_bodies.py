"""Reading a request, within limits of size and time."""

import asyncio
from typing import TypeVar

from fastapi import Request
from pydantic import TypeAdapter
from starlette.requests import ClientDisconnect, HTTPConnection

from eights_app._table.limits import Limits
from eights_app._table.messages import parse_as
from eights_app._table.refusals import TooLarge, TooSlow

_Parsed = TypeVar("_Parsed")


def address_of(request: HTTPConnection) -> str:
    """Uvicorn has put the visitor's address here, if the request came through a proxy that is trusted."""
    return request.client.host if request.client else ""


async def body_of(request: Request, what: str, most_bytes: int, seconds: float) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(seconds):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most_bytes:
                    raise TooLarge(f"The limit for {what} is {most_bytes:,} bytes.")
    except (TimeoutError, ClientDisconnect):
        raise TooSlow("The upload did not finish in time.") from None
    return bytes(body)


async def message_in(request: Request, kind: type[_Parsed], limits: Limits) -> _Parsed:
    body = await body_of(request, "a request", limits.request_bytes, limits.first_message)
    return parse_as(TypeAdapter(kind), body)
