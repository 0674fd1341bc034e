"""Checking seeds, and deriving one from another. Users' results depend on every value given here."""

import hashlib
import secrets
import zlib

import numpy as np

from eights_env._support.checks import whole_number

MAX_SEED = 2**64 - 1


def seed_or_random(seed: object) -> int:
    return secrets.randbits(63) if seed is None else whole_number("seed", seed, 0, MAX_SEED)


def hashed_seed(*parts: object, size: int = 4, sha256: bool = False) -> int:
    """One-way, so an agent may have it though a part deals the cards. Every generator accepts four bytes."""
    text = " ".join(map(str, parts)).encode()
    digest = hashlib.sha256(text) if sha256 else hashlib.blake2b(text, digest_size=size)
    return int.from_bytes(digest.digest()[:size])


def keyed_rng(*parts: int | str) -> np.random.Generator:
    """A generator of its own for each seed and purpose."""
    return np.random.default_rng([zlib.crc32(p.encode()) if isinstance(p, str) else p for p in parts])
