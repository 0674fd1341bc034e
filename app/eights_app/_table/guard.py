"""Keeps other websites out: they may neither call this server nor pose as it under their own name."""

import ipaddress
import re
from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HOST = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::[0-9]{1,5})?")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self' ws://{host} wss://{host}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-cache",
}


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def is_loopback(name: str) -> bool:
    address = _address(name)
    return name.lower() == "localhost" if address is None else address.is_loopback


def name_in(host: str) -> str:
    """Return the name or address in a Host header, or nothing if it is malformed."""
    found = _HOST.fullmatch(host.lower())
    return (found["address"] or found["name"]) if found else ""


class Guard:
    """Accepts loopback, `names` and, if `any_address`, bare IP addresses, which no website can rebind."""

    def __init__(self, app: ASGIApp, names: Collection[str], any_address: bool) -> None:
        self._app, self._any_address = app, any_address
        self._names = {name.lower() for name in names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                policy = {"content-security-policy": _POLICY.format(host=host)}
                MutableHeaders(scope=message).update(_HEADERS | policy)
            await send(message)

        fault = self._fault(host, headers.get("origin"))
        if fault is None:
            await self._app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await PlainTextResponse(fault, 403)(scope, receive, send)

    def _fault(self, host: str, origin: str | None) -> str | None:
        name = name_in(host)
        if not (is_loopback(name) or name in self._names or (self._any_address and _address(name))):
            return "This server does not answer to that name. Start it with --allow-host NAME to add one."
        # Browsers always send an Origin with a socket or a POST; other programs need not.
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return "This server does not answer other sites' pages."
        return None
