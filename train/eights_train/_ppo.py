"""sb3-contrib's MaskablePPO, fed with rollouts that `_selfplay` collects from every learning seat."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from stable_baselines3.common.logger import Logger

from eights_agents._policy import Tensors
from eights_env.cards import NUM_ACTIONS
from eights_train._recipe import DESIGN, Stage
from eights_train._rollout import Rollout
from eights_train._torch_policy import Decisions, SharedSuitPolicy


class _Minibatches:
    """Stands in for the rollout buffer, whose grid of steps by games cannot hold turns of uneven length."""

    def __init__(self, rollout: Rollout, device: torch.device, rng: np.random.Generator) -> None:
        self._rollout, self._device, self._rng = rollout, device, rng
        self.values, self.returns = rollout.values[rollout.usable], rollout.returns[rollout.usable]

    def get(self, size: int) -> Iterator[MaskableRolloutBufferSamples]:
        rollout = self._rollout
        columns = rollout.values, rollout.log_probs, rollout.advantages, rollout.returns
        order = self._rng.permutation(rollout.usable)
        # Batches of one size spare PyTorch from preparing new kernels; the last is filled from the first.
        for chosen in np.resize(order, (max(round(len(order) / size), 1), size)):
            inputs = rollout.inputs.take(chosen)
            arrays = inputs.starts + rollout.choices[chosen], *(column[chosen] for column in columns)
            decisions: Any = Decisions.of(inputs, rollout.critic_features[chosen], self._device)
            actions, *rest = (torch.from_numpy(array).to(self._device) for array in arrays)
            yield MaskableRolloutBufferSamples._make([decisions, actions, *rest, None])


class Learner(MaskablePPO):
    def __init__(self, stage: Stage, seed: int, device: str) -> None:
        super().__init__(
            SharedSuitPolicy,
            cast(Any, None),
            n_steps=1,
            batch_size=stage.minibatch,
            n_epochs=stage.epochs,
            clip_range=stage.clip_range,
            vf_coef=1.0,
            policy_kwargs={"widths": stage.widths},
            seed=seed % 2**32,
            device=device,
            _init_setup_model=False,
        )
        self.observation_space = spaces.Box(-np.inf, np.inf, (DESIGN.features.POSITION_WIDTH,))
        self.action_space, self.n_envs = spaces.Discrete(NUM_ACTIONS), 1
        self._setup_model()
        self.set_logger(Logger(None, []))
        self._stage, self._rng = stage, np.random.default_rng(seed)

    @property
    def network(self) -> SharedSuitPolicy:
        return cast(SharedSuitPolicy, self.policy)

    def update(self, rollout: Rollout, progress: float) -> dict[str, float]:
        """Learn from a rollout, `progress` of the way through the stage. Return PPO's diagnostics."""
        rate = float(np.interp(progress, (0, 1), self._stage.learning_rate))
        self.lr_schedule = lambda _: rate
        self.ent_coef = float(np.interp(progress, (0, 1), self._stage.entropy))
        self.rollout_buffer = cast(Any, _Minibatches(rollout, self.device, self._rng))
        self.train()
        names = "entropy_loss", "value_loss", "approx_kl", "explained_variance", "learning_rate"
        return {f"ppo/{name}": float(self.logger.name_to_value[f"train/{name}"]) for name in names}

    def optimiser_tensors(self) -> Tensors:
        state = self.policy.optimizer.state_dict()["state"]
        return {
            f"{index}.{name}": value.cpu().numpy().copy()
            for index, each in state.items()
            for name, value in each.items()
        }

    def load_optimiser_tensors(self, tensors: Tensors) -> None:
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key, value in tensors.items():
            index, name = key.split(".")
            state.setdefault(int(index), {})[name] = torch.tensor(value)
        self.policy.optimizer.load_state_dict(self.policy.optimizer.state_dict() | {"state": state})
