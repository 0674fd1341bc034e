"""Limits on how often something may be tried. They are kept in the store, so a restart lifts none."""

import ipaddress
import math
import time
from collections.abc import Mapping

from eights_app._table.limits import DAY, HOUR, MINUTE, Quota
from eights_app._table.refusals import TooOften
from eights_app._table.store import Store
from eights_env._support import counted


def client_network(address: str) -> str:
    """What counts as one visitor. With IPv6, a household has a whole /64 to choose from."""
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError:
        return "unknown"
    if isinstance(parsed, ipaddress.IPv4Address):
        return str(parsed)
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))


class RateLimiter:
    def __init__(self, store: Store) -> None:
        self._store = store

    def count(self, quotas: Mapping[str, Quota], complaint: str) -> list[int]:
        """Count one attempt against each subject and return their ids, or refuse it and count nothing."""
        now = time.time()
        wait = max(self._free_at(subject, *pair) for subject, quota in quotas.items() for pair in quota) - now
        if wait > 0:
            unit, name = (HOUR, "hour") if wait > 2 * HOUR else (MINUTE, "minute")
            raise TooOften(f"{complaint} Try again in {counted(math.ceil(wait / unit), name)}.")
        with self._store.transaction() as database:
            database.execute("DELETE FROM attempts WHERE at < ?", (now - DAY,))
            insert = "INSERT INTO attempts VALUES (NULL, ?, ?)"
            return [database.execute(insert, (subject, now)).lastrowid or 0 for subject in quotas]

    def refund(self, ids: list[int]) -> None:
        for number in ids:
            self._store.run("DELETE FROM attempts WHERE id = ?", number)

    def reset(self, subject: str) -> None:
        self._store.run("DELETE FROM attempts WHERE subject = ?", subject)

    def _free_at(self, subject: str, most: int, seconds: float) -> float:
        query = "SELECT at FROM attempts WHERE subject = ? ORDER BY at DESC LIMIT 1 OFFSET ?"
        return next((at + seconds for (at,) in self._store.run(query, subject, most - 1)), 0.0)
