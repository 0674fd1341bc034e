"""Our features and network as a policy for stock MaskablePPO. Saved models name this module: do not move it."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from stable_baselines3.common.utils import LinearSchedule
from torch import Tensor

import eights_env
from eights_agents._bots import prune_masks
from eights_agents._policy import ModelConfig
from eights_agents.policy import Inputs, features
from eights_env._support import InputError
from eights_env.cards import NUM_ACTIONS, PASS
from eights_train._network import WIDTHS, PolicyNetwork, fast_products

# For a few hundred envs. With fewer, raise n_steps and n_epochs: see docs/own-training.md.
PPO_SETTINGS: dict[str, Any] = {
    "n_steps": 24,
    "batch_size": 1024,
    "n_epochs": 1,
    "learning_rate": LinearSchedule(2.5e-3, 1e-4, end_fraction=1.0),
    "gamma": 0.998,
    "gae_lambda": 0.92,
    "ent_coef": 0.01,
    "vf_coef": 1.0,
}


class EightsPolicy(MaskableActorCriticPolicy):
    """For any one-seat environment. Its `network` is a `PolicyNetwork`, whose critic is told no hidden card.

    Like every trained bot, it always calls last card. It does not read the `history`.
    """

    def __init__(
        self,
        observation_space: "spaces.Space[Any]",
        action_space: "spaces.Space[Any]",
        lr_schedule: Schedule,
        widths: Sequence[int] = WIDTHS,
        optimizer_class: type[torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        if action_space != spaces.Discrete(NUM_ACTIONS):
            raise InputError(f"EightsPolicy chooses among {NUM_ACTIONS} actions, not in {action_space}")
        seen = observation_space.get("observation") if isinstance(observation_space, spaces.Dict) else None
        self._config = ModelConfig.reading((observation_space if seen is None else seen).shape)
        self._widths = widths
        if optimizer_kwargs is None and optimizer_class is torch.optim.Adam:
            optimizer_kwargs = {"betas": (0.9, 0.99), "fused": True}
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
        )

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = PolicyNetwork(self._widths, self._config.features_version)
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        names = "observation_space", "action_space", "lr_schedule", "optimizer_class", "optimizer_kwargs"
        inherited = super()._get_constructor_parameters()
        return {name: inherited[name] for name in names} | {"widths": self.network.widths}

    def forward(
        self, obs: PyTorchObs, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self.network(self._inputs(obs, action_masks))
        log_probs = logits.log_softmax(dim=1)
        actions = logits.argmax(dim=1, keepdim=True) if deterministic else log_probs.exp().multinomial(1)
        return actions[:, 0], values[:, None], log_probs.gather(1, actions)[:, 0]

    def _predict(
        self, observation: PyTorchObs, deterministic: bool = False, action_masks: Any = None
    ) -> Tensor:
        return self.forward(observation, deterministic, action_masks)[0]

    def evaluate_actions(
        self, obs: PyTorchObs, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        inputs = self._inputs(obs, action_masks)
        with fast_products(self.device):
            log_probs, entropy, values = self.network.evaluate(inputs, _array(actions).reshape(-1))
        return values[:, None], log_probs, entropy

    def get_distribution(self, obs: PyTorchObs, action_masks: Any = None) -> MaskableDistribution:
        logits, _ = self.network(self._inputs(obs, action_masks))
        distribution: MaskableDistribution = self.action_dist.proba_distribution(logits.clamp(min=-1e8))
        return distribution

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        no_actions = np.zeros((len(_observations(obs)), NUM_ACTIONS), bool)
        values: Tensor = self.network(self._inputs(obs, no_actions))[1]
        return values[:, None]

    def _inputs(self, obs: PyTorchObs, masks: Any) -> Inputs:
        if masks is None and isinstance(obs, dict):
            masks = obs.get("action_mask")
        if masks is None:
            raise InputError(
                "EightsPolicy needs the legal actions: pass action_masks, and evaluate with "
                "MaskableEvalCallback or the evaluate_policy of sb3_contrib"
            )
        legal = _array(masks).reshape(-1, NUM_ACTIONS) != 0
        legal[:, PASS] |= ~legal.any(axis=1)  # a distribution needs an action
        allowed = prune_masks(legal.view(np.int8), only_when_stuck=False)
        return features(_array(_observations(obs)), allowed, self._config.features_version)


def _observations(obs: PyTorchObs) -> Tensor:
    return obs["observation"] if isinstance(obs, dict) else obs


def _array(values: Any) -> Any:
    return values.detach().cpu().numpy() if isinstance(values, Tensor) else np.asarray(values)


def export(
    model: BaseAlgorithm | EightsPolicy | PolicyNetwork,
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
) -> None:
    """Write a model that has an `EightsPolicy` as a weights file, which plays without PyTorch or pickles."""
    policy = model.policy if isinstance(model, BaseAlgorithm) else model
    network = policy.network if isinstance(policy, EightsPolicy) else policy
    if not isinstance(network, PolicyNetwork):
        raise InputError(
            f"only a model with an EightsPolicy can be exported, not {type(policy).__name__}; "
            "keep another with model.save"
        )
    note: dict[str, Any] = {"package_version": eights_env.__version__}
    if isinstance(model, BaseAlgorithm):
        note |= {"steps": int(model.num_timesteps), "seed": None if model.seed is None else int(model.seed)}
    network.save(path, overwrite=overwrite, training=note)
