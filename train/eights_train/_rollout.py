"""The learner's decisions in a stretch of play, each linked to the same seat's next, and their advantages."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_agents._policy import Floats, Inputs
from eights_env._engine.api import kernel
from eights_train._critic_features import POINTS_LEAD

Vector = NDArray[np.int64]

_UNFINISHED, _FINAL = -1, -2  # in place of the index of a seat's next decision


class Rollout(NamedTuple):
    """Arrays have an entry for each of the n decisions."""

    inputs: Inputs
    critic_features: Floats  # (n, CRITIC_WIDTH)
    choices: Vector  # which of its own actions was taken
    log_probs: Floats
    values: Floats
    advantages: Floats
    usable: Vector  # indices; a seat's last decision only lends its value, unless the match ended

    @property
    def returns(self) -> Floats:
        return self.advantages + self.values


def _end_to_end(parts: Sequence[tuple[Any, ...]]) -> list[Any]:
    """The columns of a rollout, from those of its parts."""
    inputs, *columns = zip(*parts, strict=True)
    return [Inputs(*map(np.concatenate, zip(*inputs, strict=True))), *map(np.concatenate, columns)]


def joined(rollouts: list[Rollout]) -> Rollout:
    firsts = np.cumsum([0, *(len(rollout.values) for rollout in rollouts[:-1])])
    parts = [part._replace(usable=part.usable + first) for part, first in zip(rollouts, firsts, strict=True)]
    return Rollout(*_end_to_end(parts)) if parts[1:] else parts[0]


@kernel
def _estimate(
    following: Vector,
    rewards: Floats,
    values: Floats,
    if_stalled: Floats,
    discount: float,
    impatience: float,
    decay: float,
    out: Floats,
) -> None:
    """Generalised advantage estimation along the links. `if_stalled` is the result if the hand stalled there.

    A discount alone makes a far-off loss on points look small, so a loser learns to wait for it.
    """
    for index in range(len(following) - 1, -1, -1):
        later = following[index]
        if later >= 0:
            onward = (1 - impatience) * (values[later] + decay * out[later]) + impatience * if_stalled[later]
            out[index] = discount * onward - values[index]
        else:
            out[index] = rewards[index] - values[index] if later == _FINAL else 0.0


class RolloutBuilder:
    """A slot is one seat of one game."""

    def __init__(self, slots: int, most_decisions: int) -> None:
        self.size = 0
        self._latest = np.full(slots, -1)
        self._following = np.full(most_decisions, _UNFINISHED)
        self._rewards = np.zeros(most_decisions, np.float32)
        self._parts: list[tuple[Any, ...]] = []

    def add(self, slots: Vector, inputs: Inputs, *columns: NDArray[Any]) -> None:
        """`columns` are those of a Rollout, from `critic_features` to `values`."""
        indices, earlier = np.arange(self.size, self.size + len(slots)), self._latest[slots]
        self._following[earlier[earlier >= 0]] = indices[earlier >= 0]
        self._latest[slots] = indices
        self._parts.append((inputs, *columns))
        self.size += len(slots)

    def end_matches(self, slots: Vector, rewards: NDArray[np.float64]) -> None:
        last = self._latest[slots]
        self._following[last[last >= 0]] = _FINAL
        self._rewards[last[last >= 0]] = rewards[last >= 0]
        self._latest[slots] = -1

    def finish(self, discount: float, impatience: float, gae_lambda: float) -> Rollout:
        following, advantages = self._following[: self.size], np.empty(self.size, np.float32)
        rollout = Rollout._make(
            [*_end_to_end(self._parts), advantages, np.flatnonzero(following != _UNFINISHED)]
        )
        if_stalled = np.sign(rollout.critic_features[:, POINTS_LEAD])
        rates = float(discount), float(impatience), float(gae_lambda)
        _estimate(following, self._rewards, rollout.values, if_stalled, *rates, advantages)
        return rollout
