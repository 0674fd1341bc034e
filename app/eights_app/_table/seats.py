"""Who sits where, and the connection to their page."""

import asyncio
import json
import secrets
import time
from dataclasses import dataclass, field

from eights_app._table.bots import Bot
from eights_app._table.messages import Json


class Connection:
    """One page's outgoing messages. A table never waits for a page to read them."""

    def __init__(self, most_unsent: int) -> None:
        self.outbox: asyncio.Queue[str | None] = asyncio.Queue()  # None closes the connection
        self.open = True
        # How much of which deal's history this page has, so that each event is sent once.
        self.deal, self.events = -1, 0
        self._most_unsent = most_unsent

    def send(self, message: Json) -> None:
        if self.outbox.qsize() >= self._most_unsent:
            self.close()
        if self.open:
            self.outbox.put_nowait(json.dumps(message, separators=(",", ":")))

    def close_with(self, reason: str, text: str) -> None:
        """Close, telling the page why it should not reconnect."""
        self.send({"type": "closed", "reason": reason, "message": text})
        self.close()

    def close(self) -> None:
        if self.open:
            self.open = False
            self.outbox.put_nowait(None)


@dataclass(eq=False)
class Seat:
    """A person's (with a token), a bot's (with an agent's name), or free (with neither)."""

    name: str = ""
    token: str | None = None
    agent: str | None = None  # for a person, the bot that is standing in
    bot: Bot | None = None  # made when first needed
    connection: Connection | None = None
    gone_since: float = field(default_factory=time.monotonic)
    ready: bool = False  # for the next deal
    note: str = ""

    @property
    def free(self) -> bool:
        return self.token is None and self.agent is None

    @property
    def attentive(self) -> bool:
        """A person who is connected, and playing their own cards."""
        return self.connection is not None and self.agent is None

    def admits(self, token: str) -> bool:
        return self.token is not None and token.isascii() and secrets.compare_digest(self.token, token)

    def hand_to(self, agent: str | None) -> None:
        """Let this agent play the seat; None gives it back to its person."""
        self.agent = agent
        self.close_bot()

    def close_bot(self) -> None:
        if self.bot is not None:
            self.bot.close()
        self.bot = None

    def describe(self) -> Json:
        return {
            "name": self.name,
            "person": self.token is not None,
            "agent": self.agent,
            "connected": self.connection is not None,
            "ready": self.ready,
            "note": self.note,
        }
