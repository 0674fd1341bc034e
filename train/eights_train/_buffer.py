"""A rollout buffer for seats that take turns: at each step, only some games have a decision to learn from."""

from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from stable_baselines3.common.buffers import BaseBuffer

from eights_agents._policy import Floats, Inputs
from eights_train._advantages import seat_advantages
from eights_train._critic_features import POINTS_LEAD
from eights_train._league_env import Turns, Vector
from eights_train._workers import Team


class SeatRolloutBuffer(BaseBuffer):
    """Its arrays have an entry for each of the `pos` decisions."""

    def __init__(
        self,
        *args: Any,
        gamma: float,
        gae_lambda: float,
        impatience: float,
        rng: np.random.Generator,
        team: Team,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.gamma, self.gae_lambda, self._impatience = gamma, gae_lambda, impatience
        self._rng, self._team = rng, team
        self.reset()

    def reset(self) -> None:
        super().reset()
        self._steps: list[tuple[Any, ...]] = []

    def add(
        self,
        turns: Turns,
        actions: Vector,
        log_probs: Floats,
        values: Floats,
        rewards: Floats,
        done: NDArray[np.bool_],
    ) -> None:
        """One step: a decision for each of `turns`, then every game's rewards (games, seats) and `done`."""
        self._steps.append((*turns, actions, log_probs, values, rewards, done))
        self.pos += len(actions)

    def compute_returns_and_advantage(self) -> None:
        games, seats, inputs, *columns, rewards, done = zip(*self._steps, strict=True)
        self._steps = []
        self.inputs = Inputs(*map(np.concatenate, zip(*inputs, strict=True)))
        self.critic_features, self.actions, self.log_probs, self.values = map(np.concatenate, columns)

        # Lay the decisions out by step and game.
        steps = np.repeat(np.arange(len(games)), list(map(len, games)))
        game, seat = np.concatenate(games), np.concatenate(seats)
        paid, ended = np.array(rewards), np.array(done)
        movers, values = np.full(ended.shape, -1), np.zeros(ended.shape, np.float32)
        movers[steps, game], values[steps, game] = seat, self.values
        if self._impatience:
            # A discount alone makes a far-off loss on points look small, so a loser learns to wait for it.
            # Instead, on its way to each decision, a seat is paid a share of what a stall there would bring.
            goes_on = (steps > 0) & ~ended[steps - 1, game]
            share = self.gamma * self._impatience * np.sign(self.critic_features[:, POINTS_LEAD])
            paid[steps[goes_on] - 1, game[goes_on], seat[goes_on]] += share[goes_on]
        gamma = self.gamma * (1 - self._impatience)
        advantages, usable = seat_advantages(
            movers, values, paid, ended, gamma=gamma, gae_lambda=self.gae_lambda
        )
        self.advantages, self.usable = advantages[steps, game], np.flatnonzero(usable[steps, game])
        self.returns = self.advantages + self.values

    def get(self, batch_size: int) -> Generator[MaskableRolloutBufferSamples, None, None]:
        """One pass over the usable decisions. Every process of the team gets as many minibatches."""
        count = max(round(np.mean(self._team.gather(len(self.usable))) / batch_size), 1)
        # Batches of one size spare PyTorch from preparing new kernels; the last is filled from the first.
        for chosen in np.resize(self._rng.permutation(self.usable), (count, batch_size)):
            yield self._get_samples(chosen)

    def _get_samples(self, batch_inds: Vector, env: object = None) -> Any:
        seen = self.inputs.take(batch_inds), self.critic_features.take(batch_inds, 0)
        columns = self.actions, self.values, self.log_probs, self.advantages, self.returns
        tensors = (torch.as_tensor(column[batch_inds], device=self.device) for column in columns)
        return MaskableRolloutBufferSamples._make([seen, *tensors, None])
