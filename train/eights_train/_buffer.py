"""The rollout buffer. Seats take turns, so at each step only some games have a decision to learn from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots import Bytes
from eights_agents._policy import Floats
from eights_train._advantages import seat_advantages
from eights_train._critic_features import POINTS_LEAD
from eights_train._games import Decisions, Flags, Vector
from eights_train._recipe import Stage


class Samples(NamedTuple):
    """n decisions with their targets. `Minibatch` describes the arrays that it shares."""

    observations: Bytes  # (n, the layout's size); smaller than their features, and quicker to store
    masks: Bytes  # (n, 59)
    critic_features: Floats  # (n, CRITIC_WIDTH)
    actions: Vector
    old_log_policy: Floats
    old_values: Floats
    advantages: Floats
    returns: Floats
    outcomes: Floats

    def take(self, decisions: Vector) -> "Samples":
        return Samples._make(column.take(decisions, 0) for column in self)


class RolloutBuffer:
    def __init__(self) -> None:
        self._steps: list[tuple[Any, ...]] = []
        self.size = 0  # decisions so far
        self.endings = 0  # how many of them `samples` found to be their seat's last of a match

    def add(
        self,
        decisions: Decisions,
        actions: Vector,
        log_policy: Floats,
        values: Floats,
        rewards: Floats,
        done: Flags,
    ) -> None:
        """Add one step: n decisions, and then every game's `rewards` (games, seats) and `done` (games,)."""
        self._steps.append((rewards, done, *decisions, actions, log_policy, values))
        self.size += len(actions)

    def samples(self, stage: Stage) -> tuple[Samples, NDArray[np.int64]]:
        """Return all the decisions with their advantages and returns, and the indices of those that can be used."""
        rewards, done, *columns = zip(*self._steps, strict=True)
        steps = np.repeat(np.arange(len(done)), list(map(len, columns[0])))
        games, seats, observations, masks, has_choice, critic_features, actions, log_policy, values = map(
            np.concatenate, columns
        )

        # Lay the decisions out by step and game.
        paid, ended = np.array(rewards), np.array(done)
        movers, laid_out = np.full(ended.shape, -1), np.zeros(ended.shape, np.float32)
        movers[steps, games], laid_out[steps, games] = np.where(has_choice, seats, -1), values
        if stage.impatience:
            # A discount alone makes a far-off loss on points look small, so a loser learns to wait for it.
            # Instead, on its way to each decision, a seat is paid a share of what a stall there would bring.
            goes_on = (steps > 0) & ~ended[steps - 1, games] & has_choice
            share = stage.discount * stage.impatience * np.sign(critic_features[:, POINTS_LEAD])
            paid[steps[goes_on] - 1, games[goes_on], seats[goes_on]] += share[goes_on]

        gamma, estimates = stage.discount * (1 - stage.impatience), []
        for rate in stage.gae_lambda, stage.value_lambda, 1:
            estimate, usable = seat_advantages(movers, laid_out, paid, ended, gamma=gamma, gae_lambda=rate)
            estimates.append(estimate[steps, games])
        at_ends = np.broadcast_to(ended[:, :, None], paid.shape)
        self.endings = int(seat_advantages(movers, 0 * laid_out, at_ends, ended, gamma=0)[0].sum())
        targets = estimates[0], values + estimates[1], values + estimates[2]
        samples = Samples(observations, masks, critic_features, actions, log_policy, values, *targets)
        return samples, np.flatnonzero(usable[steps, games])
