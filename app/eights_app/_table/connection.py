"""The way to one page."""

import asyncio
import json

from eights_app._table.messages import Json


class Connection:
    """One page's outgoing messages. A table never waits for a page to read them."""

    def __init__(self, most_unsent: int, address: str) -> None:
        self.address = address
        self.outbox: asyncio.Queue[str | None] = asyncio.Queue()  # None closes the connection
        self.open = True
        self.token = ""  # the secret by which the page holds its seat
        # How much of which deal's history this page has, so that each event is sent once.
        self.deal, self.events = -1, 0
        self._most_unsent = most_unsent

    def send(self, message: Json) -> None:
        if self.outbox.qsize() >= self._most_unsent:
            self.close()
        if self.open:
            self.outbox.put_nowait(json.dumps(message, separators=(",", ":")))

    def seat_at(self, code: str, token: str) -> None:
        self.token = token
        self.send({"type": "seated", "code": code, "token": token})

    def close_with(self, reason: str, text: str) -> None:
        """Close, telling the page why it should not reconnect."""
        self.send({"type": "closed", "reason": reason, "message": text})
        self.close()

    def close(self) -> None:
        if self.open:
            self.open = False
            self.outbox.put_nowait(None)
