"""Every size and wait that the server bounds. docs/table.md gives the main ones."""

from dataclasses import dataclass

MAX_NAME = 20
MIN_PIN, MAX_PIN = 4, 128
FULL_SKILL = 100  # a bot's skill is in percent
MINUTE, HOUR, DAY = 60, 3600, 86_400

Quota = tuple[tuple[int, float], ...]  # each pair allows so many, within so many seconds


@dataclass(frozen=True)
class Limits:
    tables: int = 100  # in memory
    stored_tables: int = 10_000
    players: int = 10_000
    devices: int = 20  # on which one player is signed in
    finished_matches: int = 200  # of one player
    connections: int = 1000
    message_bytes: int = 2048
    unsent_messages: int = 2000  # a page that falls further behind is dropped, and reconnects
    upload_bytes: int = 1_000_000
    replay_moves: int = 20_000  # of a match that is replayed or reviewed
    waiting_for_coach: int = 50
    waiting_for_review: int = 10
    coach_rest: float = 1  # in times the work done, so advice and reviews each take half a core at most
    guesses_by_name: Quota = ((5, 15 * MINUTE), (20, DAY))
    guesses_by_address: Quota = ((20, 15 * MINUTE), (100, DAY))
    new_players_by_address: Quota = ((50, DAY),)
    new_tables_by_address: Quota = ((200, HOUR), (1000, DAY))
    # In seconds.
    idle_table: float = HOUR  # then it leaves memory
    idle_table_when_full: float = 5 * MINUTE
    stored_lobby: float = DAY
    stored_match: float = 90 * DAY
    first_message: float = 10
    between_messages: float = 0.005
    http_connection: float = 2 * MINUTE  # however slowly its request arrives
    bot_move: float = 30
    absence: float = 30  # how long others wait for someone whose connection has gone
    silence: float = 120  # and for someone who is connected but does nothing
    host_absence: float = 120  # long enough to send the link from another app

    @property
    def sockets(self) -> int:
        """The limit on WebSockets. The other connections are for loading the page, which can then say so."""
        return self.connections - self.connections // 10
