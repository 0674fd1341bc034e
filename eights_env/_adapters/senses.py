"""What an environment's seats observe. Every observation space, and every array in one, is made here."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from eights_env import history, observation
from eights_env._batch import Batch
from eights_env._support import one_of
from eights_env._view import View

Observation = NDArray[Any] | dict[str, NDArray[Any]]  # a dict only with history


class Senses:
    def __init__(self, layout: observation.Layout, observations: str, events: int) -> None:
        self.layout = layout
        self.scaled = one_of("observations", observations, ("int8", "float32")) == "float32"
        self.history = history.checked_length(events)

    def box(self, seats: int = 1) -> spaces.Box:
        """Of one observation vector, or of several end to end."""
        if self.scaled:
            return spaces.Box(0, 1, (seats * self.layout.size,), np.float32)
        return spaces.Box(0, np.tile(self.layout.high, seats), dtype=observation.DTYPE)

    def boxes(self) -> dict[str, Any]:
        """Of all that a seat observes, by key."""
        boxes = {"observation": self.box()}
        if self.history:
            boxes["history"] = spaces.Box(0, np.tile(history.HIGH, (self.history, 1)), dtype=np.int8)
        return boxes

    def one_seat_space(self) -> "spaces.Space[Any]":
        return spaces.Dict(self.boxes()) if self.history else self.box()

    def vector(self, seen: NDArray[np.int8]) -> NDArray[Any]:
        return observation.scaled(seen) if self.scaled else seen

    def of_view(self, view: View) -> Observation:
        seen = self.vector(self.layout.converted(view.observation, "the environment"))
        if not self.history:
            return seen
        return {"observation": seen, "history": history.from_view(view, self.history)}

    def of_batch(
        self, seen: NDArray[np.int8], batch: Batch, rows: NDArray[np.int64], seats: NDArray[np.int64]
    ) -> Observation:
        """`seen` is what these seats observe in these rows. The batch may keep more events, for opponents."""
        if not self.history:
            return self.vector(seen)
        events = np.ascontiguousarray(batch.history(rows, seats)[:, -self.history :])
        return {"observation": self.vector(seen), "history": events}


def each_row(seen: Observation) -> list[Observation]:
    if isinstance(seen, dict):
        return [dict(zip(seen, row, strict=True)) for row in zip(*seen.values(), strict=True)]
    return list(seen)
