"""Checking seeds, and deriving one from another. Users' results depend on every value given here."""

import hashlib
import secrets
import zlib

import numpy as np

from eights_env._support.checks import whole_number

MAX_SEED = 2**64 - 1


def seed_or_random(seed: object) -> int:
    """Return `seed` once checked, or a random one for None."""
    return secrets.randbits(63) if seed is None else whole_number("seed", seed, 0, MAX_SEED)


def hashed_seed(*parts: object, size: int = 4, sha256: bool = False) -> int:
    """Return a seed of `size` bytes hashed from `parts`. An agent that gets it cannot recover the deal's seed."""
    text = " ".join(map(str, parts)).encode()
    digest = hashlib.sha256(text) if sha256 else hashlib.blake2b(text, digest_size=size)
    return int.from_bytes(digest.digest()[:size])


def keyed_rng(*parts: int | str) -> np.random.Generator:
    """Return an independent generator for each combination of seeds and labels."""
    return np.random.default_rng([zlib.crc32(p.encode()) if isinstance(p, str) else p for p in parts])
