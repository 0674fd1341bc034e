"""The learner's decisions in a stretch of play, each linked to the same seat's next, and their advantages."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_agents._policy import Floats, Inputs
from eights_env._engine.api import kernel
from eights_train._secrets import POINTS_LEAD

Vector = NDArray[np.int64]

_UNFINISHED, _FINAL = -1, -2  # in place of the index of a seat's next decision


class Rollout(NamedTuple):
    """Arrays have an entry for each of the n decisions."""

    inputs: Inputs
    secrets: Floats  # (n, SECRETS_WIDTH)
    choices: Vector  # which of its own options was taken
    log_chances: Floats
    values: Floats
    advantages: Floats
    returns: Floats
    usable: Vector  # indices; a seat's last decision only lends its value, unless the match ended


def joined(rollouts: list[Rollout]) -> Rollout:
    if len(rollouts) == 1:
        return rollouts[0]
    inputs, *columns, usable = zip(*rollouts, strict=True)
    firsts = np.cumsum([0, *(len(rollout.values) for rollout in rollouts[:-1])])
    shifted = [indices + first for indices, first in zip(usable, firsts, strict=True)]
    return Rollout(
        Inputs(*map(np.concatenate, zip(*inputs, strict=True))), *map(np.concatenate, (*columns, shifted))
    )


@kernel
def _estimate(
    following: Vector,
    rewards: Floats,
    values: Floats,
    verdicts: Floats,
    discount: float,
    impatience: float,
    decay: float,
    out: Floats,
) -> None:
    """Generalised advantage estimation along the links. A verdict is the result if the hand stalled there.

    A discount alone makes a far-off loss on points look small, so a loser learns to wait for it.
    """
    for index in range(len(following) - 1, -1, -1):
        later = following[index]
        if later >= 0:
            onward = (1 - impatience) * (values[later] + decay * out[later]) + impatience * verdicts[later]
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
        self._parts: list[tuple[NDArray[np.generic], ...]] = []

    def add(
        self,
        slots: Vector,
        inputs: Inputs,
        secrets: Floats,
        choices: Vector,
        log_chances: Floats,
        values: Floats,
    ) -> None:
        indices, earlier = np.arange(self.size, self.size + len(slots)), self._latest[slots]
        self._following[earlier[earlier >= 0]] = indices[earlier >= 0]
        self._latest[slots] = indices
        self._parts.append((*inputs, secrets, choices, log_chances, values))
        self.size += len(slots)

    def end_matches(self, slots: Vector, rewards: NDArray[np.float64]) -> None:
        last = self._latest[slots]
        self._following[last[last >= 0]] = _FINAL
        self._rewards[last[last >= 0]] = rewards[last >= 0]
        self._latest[slots] = -1

    def finish(self, discount: float, impatience: float, gae_lambda: float) -> Rollout:
        *inputs, secrets, choices, log_chances, values = map(np.concatenate, zip(*self._parts, strict=True))
        following, advantages = self._following[: self.size], np.empty(self.size, np.float32)
        verdicts = np.sign(secrets[:, POINTS_LEAD])
        rates = float(discount), float(impatience), float(gae_lambda)
        _estimate(following, self._rewards, values, verdicts, *rates, advantages)
        usable = np.flatnonzero(following != _UNFINISHED)
        return Rollout(
            Inputs(*inputs), secrets, choices, log_chances, values, advantages, advantages + values, usable
        )
