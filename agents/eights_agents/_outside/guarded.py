"""Someone's Python bot, with everything that it does wrong turned into a BotFault."""

import math
import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from eights_agents._batched import Bytes
from eights_agents._loading import described
from eights_agents._outside.faults import BotFault
from eights_agents._outside.protocol import action_id
from eights_env import View
from eights_env._agent import plays_batches

_Result = TypeVar("_Result")


class GuardedAgent:
    """A bot without `reset` is replaced by a new one from `make` instead, so that it remembers no deal.

    Nothing here can stop a bot in mid-move: one that overruns `move_timeout` is caught when it returns.
    """

    def __init__(self, make: Callable[[], Any], move_timeout: float = math.inf) -> None:
        self._make, self._move_timeout = make, move_timeout
        self.agent = make()
        self.batched = plays_batches(self.agent)
        self._seed: int | None = None  # of a reset that is still to be done

    def reset(self, seed: int) -> None:
        """Takes effect at the next move, which is what fails if the bot's own `reset` does."""
        self._seed = seed

    def prepare(self) -> None:
        if self._seed is None:
            return
        if getattr(self.agent, "reset", None) is None:
            self.agent = guarded(self._make)
        else:
            guarded(lambda: self.agent.reset(self._seed))
        self._seed = None

    def act(self, view: View) -> int:
        return self._timed(lambda: action_id(self.agent.act(view)), 1)

    def act_batch(self, observations: Bytes, masks: Bytes) -> NDArray[np.int64]:
        rows = len(masks)
        actions = self._timed(lambda: np.asarray(self.agent.act_batch(observations, masks)), rows)
        if actions.shape != (rows,) or actions.dtype.kind not in "iu":
            raise BotFault(
                "illegal", f"returned {actions.dtype} {actions.shape} from act_batch, not integers ({rows},)"
            )
        return actions.astype(np.int64)

    def _timed(self, call: Callable[[], _Result], moves: int) -> _Result:
        self.prepare()
        started = time.perf_counter()
        result = guarded(call)
        if time.perf_counter() - started > self._move_timeout * moves:
            raise BotFault("timeout", f"gave no answer within {self._move_timeout:g} s")
        return result


def guarded(call: Callable[[], _Result]) -> _Result:
    try:
        return call()
    except (BotFault, KeyboardInterrupt):
        raise
    except BaseException as error:
        raise BotFault(
            "exit" if isinstance(error, SystemExit) else "error", f"raised {described(error)}"
        ) from error
