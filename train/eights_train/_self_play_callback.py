"""Self-play for stock MaskablePPO: the environment's opponents become frozen copies of the learner."""

import sys
from collections import deque
from collections.abc import Mapping
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import ConstantSchedule

from eights_env._support import InputError, hashed_seed, quoted, whole_number
from eights_train._sb3_policy import EightsPolicy

_MAX_POOL = 1000


class SelfPlayCallback(BaseCallback):
    """Freezes a copy of the learner as training starts, and after each update that is `every` steps past the last.

    The newest `pool_size` copies are in `pool`, oldest first, and share a weight of 1 equally. `others` adds
    opponents that stay, with their weights: `{"easy": 0.25}` is a fifth of the seats. Matches in progress keep
    their opponents, so each env's first is against those that it was made with.
    """

    def __init__(
        self, every: int = 100_000, pool_size: int = 8, others: Mapping[Any, float] | None = None
    ) -> None:
        super().__init__()
        if not isinstance(others, Mapping | None):
            raise InputError(f"others must give weights, as in {{'easy': 0.25}}, not {quoted(others)}")
        self.every, self.others = whole_number("every", every, 1, sys.maxsize), dict(others or {})
        self.pool: deque[Any] = deque(maxlen=whole_number("pool_size", pool_size, 1, _MAX_POOL))
        self._frozen_at = 0

    def _on_training_start(self) -> None:
        if not self.training_env.has_attr("set_opponents"):
            raise InputError("SelfPlayCallback needs a one-seat environment of ours, which has set_opponents")
        # A later `learn` keeps the pool, and may have a new env or count its steps from 0 again.
        self._frozen_at = min(self._frozen_at, self.model.num_timesteps)
        if not self.pool:
            self._freeze()
        self._offer()

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps - self._frozen_at >= self.every:
            self._freeze()
            self._offer()

    def _on_step(self) -> bool:
        return True

    def _freeze(self) -> None:
        steps, seed = self.model.num_timesteps, self.model.seed
        copy: Any = self._copy(None if seed is None else hashed_seed(seed, steps))
        copy.name = f"self@{steps}"
        self.pool.append(copy)
        self._frozen_at = steps

    def _copy(self, seed: int | None) -> Any:
        policy = self.model.policy
        if isinstance(policy, EightsPolicy):
            return policy.network.agent(seed)
        if getattr(self.model.get_vec_normalize_env(), "norm_obs", False):
            raise InputError(
                "the frozen copies would not see what VecNormalize shows the learner: "
                'set its norm_obs=False, and make the environment with observations="float32"'
            )
        # PyTorch cannot deep-copy a policy that has just learned.
        spaces = policy.observation_space, policy.action_space
        copy = self.model.policy_class(*spaces, ConstantSchedule(0), **self.model.policy_kwargs)
        copy.load_state_dict(policy.state_dict())
        return copy.requires_grad_(False)

    def _offer(self) -> None:
        opponents = {**dict.fromkeys(self.pool, 1 / len(self.pool)), **self.others}
        self.training_env.env_method("set_opponents", opponents)
