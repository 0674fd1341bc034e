"""The global random generators, which other people's bots often draw from."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np


class GlobalGenerator(NamedTuple):
    seed: Callable[[int], object]
    get: Callable[[], Any]
    set: Callable[[Any], object]


def global_generators() -> list[GlobalGenerator]:
    found = [
        GlobalGenerator(random.seed, random.getstate, random.setstate),
        GlobalGenerator(np.random.seed, np.random.get_state, np.random.set_state),
    ]
    if torch := sys.modules.get("torch"):
        own = torch.default_generator
        found.append(GlobalGenerator(own.manual_seed, own.get_state, own.set_state))
    return found


def seed_globals(seed: int) -> None:
    """So that even a bot that calls `random.choice` repeats."""
    for generator in global_generators():
        generator.seed(seed)


@contextmanager
def borrowed_globals(seed: int) -> Iterator[None]:
    """Seeded for a bot in the caller's own process, and then put back as they were."""
    states = [(generator, generator.get()) for generator in global_generators()]
    seed_globals(seed)
    try:
        yield
    finally:
        for generator, state in states:
            generator.set(state)
