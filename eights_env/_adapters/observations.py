"""The observation spaces of the environments, and the arrays in them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from eights_env import history, observation
from eights_env._engine import compiled
from eights_env._game import Game
from eights_env._rules import Rules
from eights_env._support import one_of
from eights_env.cards import NUM_ACTIONS

Parts = dict[str, NDArray[Any]]  # "observation", "action_mask" and any "history"
Observation = NDArray[Any] | Parts


class ObservationSpec:
    """What a seat observes: the layout that suits all the rule sets, its dtype, and how many events."""

    def __init__(self, rule_sets: Iterable[Rules], version: int | None, dtype: str, events: int) -> None:
        layouts = (observation.requested_layout(rules, version) for rules in rule_sets)
        self.layout = max(layouts, key=lambda layout: layout.version)
        self._scaled = one_of("observations", dtype, ("int8", "float32")) == "float32"
        self.history = history.checked_length(events)

    def boxes(self, seats: int = 1) -> dict[str, Any]:
        """Return the spaces of the observation and any history. Those of several `seats` lie end to end."""
        high = np.tile(self.layout.high, seats)
        boxes = {"observation": spaces.Box(0, 1, high.shape) if self._scaled else _int8_box(high)}
        return boxes | (
            {"history": _int8_box(np.tile(history.HIGH, (self.history, 1)))} if self.history else {}
        )

    def one_seat_space(self) -> "spaces.Space[Any]":
        return spaces.Dict(self.boxes()) if self.history else self.boxes()["observation"]

    def one_seat(self, parts: Parts) -> Observation:
        """Return what lies in `one_seat_space`."""
        return (
            {key: parts[key] for key in ("observation", "history")} if self.history else parts["observation"]
        )

    def parts(self, vectors: NDArray[np.int8], masks: NDArray[np.int8]) -> Parts:
        return {"observation": observation.scaled(vectors) if self._scaled else vectors, "action_mask": masks}

    def observe(self, game: Game, seat: int) -> Parts:
        """Return a seat's arrays straight from the engine, since making a View would take a third of each step."""
        vector, mask = np.empty(self.layout.size, np.int8), np.empty(NUM_ACTIONS, np.int8)
        compiled.observe_once(game._state, game._packed, seat, vector, mask)
        parts = self.parts(vector, mask)
        if self.history:
            parts["history"] = history.encoded(game._histories[seat], self.history, seat, game.rules.players)
        return parts


def _int8_box(high: NDArray[np.int8]) -> spaces.Box:
    return spaces.Box(0, high, dtype=np.int8)
