"""Telling a batch's matches apart, for agents that remember. Nothing here depends on a card or a seed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_env._support import OwnsArrays


class Origin:
    """Stands for a batch and all that are taken from it."""

    def __init__(self, size: int) -> None:
        self.size = size


class Lanes(OwnsArrays):
    def __init__(self, origin: Origin, numbers: NDArray[np.int64], begun: NDArray[np.int64]) -> None:
        self.origin = origin
        self.numbers = numbers  # (size,) each row's place in the first batch
        self.begun = begun  # (size,) how many matches the row has begun

    @classmethod
    def fresh(cls, size: int) -> "Lanes":
        return cls(Origin(size), np.arange(size, dtype=np.int64), np.ones(size, np.int64))

    def take(self, rows: NDArray[Any]) -> "Lanes":
        return Lanes(self.origin, self.numbers[rows], self.begun[rows])
