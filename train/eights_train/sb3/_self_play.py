"""Self-play for stock MaskablePPO: the environment's opponents become frozen copies of the learner."""

import sys
import uuid
from collections import deque
from collections.abc import Mapping
from typing import Any
from weakref import WeakValueDictionary

import cloudpickle
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import ConstantSchedule

from eights_env._agent import ModelAgent
from eights_env._support import InputError, hashed_seed, quoted, whole_number
from eights_train.sb3._policy import EightsPolicy, unwrap_policy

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
        self.pool.append(self._copy(f"self@{steps}", None if seed is None else hashed_seed(seed, steps)))
        self._frozen_at = steps

    def _copy(self, name: str, seed: int | None) -> Any:
        policy = unwrap_policy(self.model)
        if isinstance(policy, EightsPolicy):
            agent = policy.agent(seed)
            agent.name = name
            return agent
        if getattr(self.model.get_vec_normalize_env(), "norm_obs", False):
            raise InputError(
                "the frozen copies would not see what VecNormalize shows the learner: "
                "set its norm_obs=False, since float32 observations are scaled already"
            )
        # PyTorch cannot deep-copy a policy that has just learned.
        spaces = policy.observation_space, policy.action_space
        copy = self.model.policy_class(*spaces, ConstantSchedule(0), **self.model.policy_kwargs)
        copy.load_state_dict(policy.state_dict())
        return _frozen(uuid.uuid4(), cloudpickle.dumps(copy.requires_grad_(False)), name)

    def _offer(self) -> None:
        opponents = {**dict.fromkeys(self.pool, 1 / len(self.pool)), **self.others}
        self.training_env.env_method("set_opponents", opponents)


class _FrozenPolicy(ModelAgent):
    """A policy that goes to other processes as bytes. Sent as tensors, it would hold an open file for each."""

    def __init__(self, key: uuid.UUID, pickled: bytes, name: str) -> None:
        super().__init__(cloudpickle.loads(pickled), name)
        self._arguments = key, pickled, name

    def __reduce__(self) -> tuple[Any, ...]:
        return _frozen, self._arguments


_IN_USE: WeakValueDictionary[uuid.UUID, _FrozenPolicy] = WeakValueDictionary()


def _frozen(key: uuid.UUID, pickled: bytes, name: str) -> _FrozenPolicy:
    """Return this process's copy of a policy, unpickling it only once though each offer sends the whole pool."""
    agent = _IN_USE[key] = _IN_USE.get(key) or _FrozenPolicy(key, pickled, name)
    return agent
