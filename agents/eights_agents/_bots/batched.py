"""What the built-in bots share: they decide from observations and masks alone, many at a time."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eights_env import View, observation
from eights_env._agent import require_turn
from eights_env._engine.api import ALL_CARDS, jitable, to_bits, to_masks
from eights_env._support import seed_or_random
from eights_env.cards import CALL, DRAW, PASS

Bytes = NDArray[np.int8]


class BatchedAgent(ABC):
    """The base of the built-in bots. A subclass writes `_choose`, and sets `remembers` if it keeps any memory."""

    remembers: bool | None = False
    side_by_side: bool | None = True
    observation_version: int | None = None  # None reads any
    _name = "the agent"  # for the refusal of rules that it cannot observe

    def __init_subclass__(cls) -> None:
        """Keep our declarations from a user's subclass, which may add memory, so that it counts as undeclared."""
        ours = ("eights_agents.", "eights_train.")
        theirs = [each for each in cls.__mro__ if not each.__module__.startswith(ours)]
        for name in ("remembers", "side_by_side"):
            if cls in theirs and not any(name in vars(each) for each in theirs):
                setattr(cls, name, None)

    def __init__(self, seed: int | None = None) -> None:
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        """Start this bot's own random choices afresh."""
        self._rng = np.random.default_rng(seed_or_random(seed))

    def act(self, view: View) -> int:
        require_turn(view)
        obs = view.observation[None]
        if obs.dtype != observation.DTYPE:
            obs, _ = observation.checked_batch(obs, view.action_mask[None])
        return self._choose_one(self._readable(obs), view)

    def act_batch(self, observations: ArrayLike, masks: ArrayLike) -> NDArray[np.int64]:
        """Return (n,) actions for observations (n, size) and masks (n, 59); -1 where none is legal."""
        return self._choose(*self._checked(observations, masks))

    def _act_unchecked(self, observations: Bytes, masks: Bytes) -> NDArray[np.int64]:
        return self._choose(self._readable(observations), masks)

    act_batch.unchecked = _act_unchecked  # type: ignore[attr-defined]

    @abstractmethod
    def _choose(self, observations: Bytes, masks: Bytes) -> NDArray[np.int64]: ...

    def _choose_one(self, obs: Bytes, view: View) -> int:
        """Return one action. `obs` (1, size) is the view's observation, in the version that this bot reads."""
        return int(self._choose(obs, view.action_mask[None])[0])

    def _checked(self, observations: ArrayLike, masks: ArrayLike) -> tuple[Bytes, Bytes]:
        obs, legal = observation.checked_batch(observations, masks)
        return self._readable(obs), legal

    def _readable(self, observations: Bytes) -> Bytes:
        if self.observation_version is None:
            return observations
        return observation.layout(self.observation_version).converted(observations, self._name)


@jitable
def prune_actions(legal: Any, only_when_stuck: bool) -> Any:
    """Narrow a bit mask of actions, or an array of them: always call and, if asked, never draw or pass needlessly."""
    if only_when_stuck:
        legal = legal & ~((legal & ALL_CARDS != 0) * (1 << DRAW | 1 << PASS))
    return legal & ~((legal >> CALL & 1) * ((1 << CALL) - 1))


def prune_masks(masks: Bytes, only_when_stuck: bool) -> Bytes:
    """Return (n, 59) int8 masks, narrowed as by `prune_actions`."""
    return to_masks(prune_actions(to_bits(masks), only_when_stuck))
