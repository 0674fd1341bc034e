"""People who have a name and a PIN, and the devices on which they are signed in."""

import asyncio
import hashlib
import secrets
import time
from typing import NamedTuple

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from eights_app._table.limits import Limits
from eights_app._table.messages import folded
from eights_app._table.rate_limits import RateLimiter, client_network
from eights_app._table.refusals import Refusal, SignedOut
from eights_app._table.store import Store
from eights_env._support import InputError, quoted, suggestion

HASHER = PasswordHasher(parallelism=1)  # one core, so that the tables keep theirs


def new_secret() -> str:
    return secrets.token_urlsafe(24)


def digest_of(secret: str) -> str:
    """What is stored of a token or a key. They are too long to guess, so a quick hash will do."""
    return hashlib.sha256(secret.encode()).hexdigest()


class Account(NamedTuple):
    id: int
    name: str


class Players:
    """Signing in gives a device a key, which opens all the player's seats."""

    def __init__(self, store: Store, limits: Limits) -> None:
        self._store, self._limits, self._limiter = store, limits, RateLimiter(store)
        self._one_hash_at_a_time = asyncio.Lock()  # each takes 64 MiB

    def find(self, key: str) -> Account | None:
        query = "SELECT id, name FROM devices JOIN players ON id = player WHERE digest = ?"
        return next((Account(*row) for row in self._store.run(query, digest_of(key))), None)

    def signed_in(self, key: str) -> Account:
        if (account := self.find(key)) is None:
            raise SignedOut
        return account

    async def create(self, name: str, pin: str, address: str) -> str:
        self._check_room_for(name)
        quotas = {f"new {client_network(address)}": self._limits.new_players_by_address}
        self._limiter.count(quotas, "Too many players have been made from your address.")
        pin_hash = await self._hash(pin)
        self._check_room_for(name)  # somebody may have been quicker
        with self._store.transaction() as database:
            insert = "INSERT INTO players VALUES (NULL, ?, ?, ?)"
            player = database.execute(insert, (name, folded(name), pin_hash)).lastrowid or 0
        self._limiter.reset(_subject(name))
        return self._new_key(player)

    async def sign_in(self, name: str, pin: str, address: str) -> str:
        return self._new_key(await self._verify(name, pin, address))

    def sign_out(self, key: str) -> None:
        self._store.run("DELETE FROM devices WHERE digest = ?", digest_of(key))

    async def change_pin(self, key: str, pin: str, new_pin: str, address: str) -> None:
        """Every other device is signed out."""
        await self._verify(self.signed_in(key).name, pin, address)
        pin_hash = await self._hash(new_pin)
        self._set_pin(self.signed_in(key).id, pin_hash, keep=digest_of(key))

    def reset_pin(self, name: str) -> tuple[str, str]:
        """For the server's owner. Return the player's name as they spell it, and a new PIN."""
        for player, spelling in self._store.run(
            "SELECT id, name FROM players WHERE folded = ?", folded(name)
        ):
            pin = f"{secrets.randbelow(10**8):08}"
            self._set_pin(player, HASHER.hash(pin))
            self._limiter.reset(_subject(name))
            return spelling, pin
        names = [each for (each,) in self._store.run("SELECT name FROM players")]
        raise InputError(f"{self._store.file} has no player named {quoted(name)}{suggestion(name, names)}")

    def _check_room_for(self, name: str) -> None:
        if self._pin_of(name):
            raise Refusal("That name is taken. Sign in, or choose another.")
        if self._store.run("SELECT count(*) FROM players")[0][0] >= self._limits.players:
            raise Refusal("This server has no room for more players. You can still play as a guest.")

    async def _verify(self, name: str, pin: str, address: str) -> int:
        # Counted first, or guesses sent together would all be let through.
        quotas = {
            _subject(name): self._limits.guesses_by_name,
            f"address {client_network(address)}": self._limits.guesses_by_address,
        }
        guess = self._limiter.count(quotas, "There have been too many wrong guesses.")
        if found := self._pin_of(name):
            async with self._one_hash_at_a_time:
                right = await asyncio.to_thread(_matches, found[1], pin)
            if right and self._pin_of(name) == found:  # or else it was reset meanwhile
                self._limiter.refund(guess)
                return found[0]
        raise Refusal("That name and PIN do not match.")

    async def _hash(self, pin: str) -> str:
        async with self._one_hash_at_a_time:
            return await asyncio.to_thread(HASHER.hash, pin)

    def _pin_of(self, name: str) -> tuple[int, str] | None:
        """The player's id, and their PIN's hash."""
        return next(
            iter(self._store.run("SELECT id, pin_hash FROM players WHERE folded = ?", folded(name))), None
        )

    def _set_pin(self, player: int, pin_hash: str, keep: str = "") -> None:
        with self._store.transaction() as database:
            database.execute("UPDATE players SET pin_hash = ? WHERE id = ?", (pin_hash, player))
            database.execute("DELETE FROM devices WHERE player = ? AND digest != ?", (player, keep))

    def _new_key(self, player: int) -> str:
        key = new_secret()
        with self._store.transaction() as database:
            database.execute("INSERT INTO devices VALUES (?, ?, ?)", (digest_of(key), player, time.time()))
            database.execute(
                "DELETE FROM devices WHERE digest IN "
                "(SELECT digest FROM devices WHERE player = ? ORDER BY signed_in DESC LIMIT -1 OFFSET ?)",
                (player, self._limits.devices),
            )
        return key


def _subject(name: str) -> str:
    return f"name {digest_of(folded(name))}"  # people type their PIN in the wrong box


def _matches(pin_hash: str, pin: str) -> bool:
    try:
        return HASHER.verify(pin_hash, pin)
    except (VerificationError, InvalidHashError):
        return False
