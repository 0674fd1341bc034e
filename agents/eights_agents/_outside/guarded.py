"""Someone's Python bot, held to a time limit and kept from remembering deals."""

import math
import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots.batched import Bytes
from eights_env import View
from eights_env._agent import BotFault, Player, guarded

_Result = TypeVar("_Result")


def too_slow(seconds: float) -> BotFault:
    return BotFault(f"gave no answer within {seconds:g} s", "timeout")


class GuardedAgent:
    """A bot without `reset` is replaced by a new one from `make` instead, so that it remembers no deal.

    Nothing here can stop a bot in mid-move: one that overruns `move_timeout` is caught when it returns.
    """

    def __init__(self, make: Callable[[], Any], move_timeout: float = math.inf) -> None:
        self._make, self._move_timeout = make, move_timeout
        self.player = Player(make())
        self.batched, self.observation_version = self.player.batched, self.player.observation_version
        self.relayed_needs = self.player.needs
        self.only_rules = getattr(self.player.agent, "only_rules", None)
        self._seed: int | None = None  # of a reset that is still to be done

    def reset(self, seed: int) -> None:
        """Takes effect at the next move, which is what fails if the bot's own `reset` does."""
        self._seed = seed

    def prepare(self) -> None:
        if self._seed is None:
            return
        if getattr(self.player.agent, "reset", None) is None:
            self.player = Player(guarded(self._make))
        self.player.reset(self._seed)
        self._seed = None

    def act(self, view: View) -> int:
        return self._timed(lambda: self.player.move(view), 1)

    def act_batch(self, observations: Bytes, masks: Bytes, **context: Any) -> NDArray[np.int64]:
        return self._timed(lambda: self.player.answers(observations, masks, **context), len(masks))

    def _timed(self, call: Callable[[], _Result], moves: int) -> _Result:
        self.prepare()
        started = time.perf_counter()
        result = call()
        if time.perf_counter() - started > self._move_timeout * moves:
            raise too_slow(self._move_timeout)
        return result
