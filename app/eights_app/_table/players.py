"""The accounts of players, the devices on which they are signed in, and the limits on guessing their PINs."""

import asyncio
import hashlib
import ipaddress
import math
import secrets
import time
from collections.abc import Mapping
from typing import NamedTuple

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from eights_app._table.limits import DAY, HOUR, MINUTE, Limits, Quota
from eights_app._table.messages import folded
from eights_app._table.refusals import SIGNED_OUT, Refusal, SignedOut, TooOften
from eights_app._table.store import INTACT, Store, checksum
from eights_env._support import InputError, counted, printable, quoted, suggestion

HASHER = PasswordHasher(parallelism=1)  # one core, so that the tables keep theirs


def client_network(address: str) -> str:
    """Return the network that counts as one visitor. With IPv6, a household has a whole /64."""
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError:
        return "unknown"
    if isinstance(parsed, ipaddress.IPv4Address):
        return str(parsed)
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))


class RateLimiter:
    """Limits how often something may be tried. Attempts are kept in the store, so a restart lifts no limit."""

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


def digest_of(secret: str) -> str:
    """Return the hash that is stored for a token or a key. They are too long to guess, so a quick hash will do."""
    return hashlib.sha256(secret.encode()).hexdigest()


class Account(NamedTuple):
    id: int
    name: str


class Accounts:
    """Makes players and signs devices in. A device's key opens all its player's seats."""

    def __init__(self, store: Store, limits: Limits) -> None:
        self._store, self._limits, self._limiter = store, limits, RateLimiter(store)
        self._one_hash_at_a_time = asyncio.Lock()  # each takes 64 MiB

    def find(self, key: str) -> Account | None:
        query = "SELECT id, name FROM devices JOIN players ON id = player WHERE digest = ?"
        return next((Account(*row) for row in self._store.run(query, digest_of(key))), None)

    def signed_in(self, key: str) -> Account:
        if (account := self.find(key)) is None:
            raise SignedOut(SIGNED_OUT)
        return account

    async def create(self, name: str, pin: str, key: str, address: str) -> None:
        """Make a player and sign the device in. A repeat, with the same name and PIN, only signs it in."""
        if not self._pin_of(name):
            if self._store.run("SELECT count(*) FROM players")[0][0] >= self._limits.players:
                raise Refusal("This server has no room for more players. You can still play as a guest.")
            quotas = {f"new {client_network(address)}": self._limits.new_players_by_address}
            self._limiter.count(quotas, "Too many players have been made from your address.")
            pin_hash = await self._hash(pin)
            # Another request for this name may have been quicker.
            insert = "INSERT OR IGNORE INTO players VALUES (NULL, ?, ?, ?, ?)"
            with self._store.transaction() as database:
                made = database.execute(insert, (name, folded(name), pin_hash, checksum(name, pin_hash)))
            if made.rowcount:
                self._limiter.reset(_subject(name))
                self._add_device(made.lastrowid or 0, key)
                return
        taken = "That name is taken. Sign in, or choose another."
        self._add_device(await self._verify(name, [pin], address, taken), key)

    async def sign_in(self, name: str, pin: str, key: str, address: str) -> None:
        self._add_device(await self._verify(name, [pin], address), key)

    def sign_out(self, key: str) -> None:
        self._store.run("DELETE FROM devices WHERE digest = ?", digest_of(key))

    async def change_pin(self, key: str, pin: str, new_pin: str, address: str) -> None:
        """Change a player's PIN, and sign out their other devices."""
        # If this is a repeat, the new PIN is the current one already.
        await self._verify(self.signed_in(key).name, [pin, new_pin], address)
        pin_hash = await self._hash(new_pin)
        self._set_pin(self.signed_in(key).id, pin_hash, keep=digest_of(key))

    def reset_pin(self, name: str) -> str:
        """Give a player a random PIN, and return the line to print."""
        spellings = dict(self._store.run("SELECT name, id FROM players"))
        for spelling, player in spellings.items():
            if folded(spelling) == folded(name):
                pin = f"{secrets.randbelow(10**8):08}"
                self._set_pin(player, HASHER.hash(pin))
                self._limiter.reset(_subject(name))
                return f"The new PIN of {printable(spelling)} is {pin}. They are signed out on every device."
        raise InputError(
            f"{self._store.file} has no player named {quoted(name)}{suggestion(name, list(spellings))}"
        )

    async def _verify(
        self, name: str, pins: list[str], address: str, complaint: str = "That name and PIN do not match."
    ) -> int:
        """Return the player's id if one of `pins` is theirs, and otherwise refuse with the `complaint`."""
        # Counted first, or guesses sent together would all be let through.
        quotas = {
            _subject(name): self._limits.guesses_by_name,
            f"address {client_network(address)}": self._limits.guesses_by_address,
        }
        guess = self._limiter.count(quotas, "There have been too many wrong guesses.")
        if found := self._pin_of(name):
            async with self._one_hash_at_a_time:
                right = await asyncio.to_thread(lambda: any(_matches(found[1], pin) for pin in pins))
            if right and self._pin_of(name) == found:  # or else it was reset meanwhile
                self._limiter.refund(guess)
                return found[0]
        raise Refusal(complaint)

    async def _hash(self, pin: str) -> str:
        async with self._one_hash_at_a_time:
            return await asyncio.to_thread(HASHER.hash, pin)

    def _pin_of(self, name: str) -> tuple[int, str] | None:
        """Return the player's id and their PIN's hash, or None if there is no such player."""
        query = f"SELECT id, pin_hash, {INTACT['players']} FROM players WHERE folded = ?"
        for player, pin_hash, intact in self._store.run(query, folded(name)):
            if not intact:
                raise Refusal("That player's saved PIN is damaged. Whoever runs this server can reset it.")
            return player, pin_hash
        return None

    def _set_pin(self, player: int, pin_hash: str, keep: str = "") -> None:
        with self._store.transaction() as database:
            update = "UPDATE players SET pin_hash = ?, checksum = crc(name, ?) WHERE id = ?"
            database.execute(update, (pin_hash, pin_hash, player))
            database.execute("DELETE FROM devices WHERE player = ? AND digest != ?", (player, keep))

    def _add_device(self, player: int, key: str) -> None:
        with self._store.transaction() as database:
            database.execute("REPLACE INTO devices VALUES (?, ?, ?)", (digest_of(key), player, time.time()))
            database.execute(
                "DELETE FROM devices WHERE digest IN "
                "(SELECT digest FROM devices WHERE player = ? ORDER BY signed_in DESC LIMIT -1 OFFSET ?)",
                (player, self._limits.devices),
            )


def _subject(name: str) -> str:
    return f"name {digest_of(folded(name))}"  # people type their PIN in the wrong box


def _matches(pin_hash: str, pin: str) -> bool:
    try:
        return HASHER.verify(pin_hash, pin)
    except (VerificationError, InvalidHashError):
        return False
