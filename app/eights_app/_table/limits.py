"""Every size and wait that the server bounds. docs/table.md lists them."""

from dataclasses import dataclass

MAX_NAME = 20


@dataclass(frozen=True)
class Limits:
    tables: int = 100
    connections: int = 1000
    message_bytes: int = 2048
    unsent_messages: int = 2000  # a page that falls further behind is dropped, and reconnects
    upload_bytes: int = 1_000_000
    replay_moves: int = 20_000
    # In seconds.
    idle_table: float = 3600
    first_message: float = 10
    between_messages: float = 0.005
    upload: float = 60
    bot_move: float = 30
    absence: float = 30  # how long others wait for someone whose connection has gone
    silence: float = 120  # and for someone who is connected but does nothing
