"""Our features and network as a policy for stock MaskablePPO. Saved models name this module: do not move it."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution, MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from stable_baselines3.common.utils import ConstantSchedule
from torch import Tensor, nn

import eights_env
from eights_agents._bots import prune_masks
from eights_agents._policy import ModelConfig, PolicyAgent, Weights, save_weights
from eights_agents.policy import Inputs, features
from eights_env._support import InputError, check_writable, flag, quoted
from eights_env.cards import NUM_ACTIONS, PASS
from eights_train._network import WIDTHS, PolicyNetwork, bf16_autocast

# For a few hundred envs. With fewer, raise n_steps and n_epochs: see docs/own-training.md.
PPO_SETTINGS: dict[str, Any] = {
    "n_steps": 24,
    "batch_size": 1024,
    "n_epochs": 1,
    # A schedule ends with each call of `learn`, so a loop of short calls would get only its last rates.
    "learning_rate": 1.3e-3,
    "gamma": 0.998,
    "gae_lambda": 0.92,
    "ent_coef": 0.01,
    "vf_coef": 1.0,
}


class EightsPolicy(MaskableActorCriticPolicy):
    """A policy for any one-seat environment, in int8 or float32. Its `network` is a `PolicyNetwork`.

    It always calls last card, and with `only_when_stuck` it draws or passes only when it cannot play. It does
    not read the `history`, and its critic sees no hidden card.
    """

    def __init__(
        self,
        observation_space: "spaces.Space[Any]",
        action_space: "spaces.Space[Any]",
        lr_schedule: Schedule,
        widths: Sequence[int] = WIDTHS,
        optimizer_class: type[torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
        only_when_stuck: bool = False,
    ) -> None:
        if action_space != spaces.Discrete(NUM_ACTIONS):
            raise InputError(f"EightsPolicy chooses among {NUM_ACTIONS} actions, not in {action_space}")
        box = observation_space.get("observation") if isinstance(observation_space, spaces.Dict) else None
        config = ModelConfig.reading((observation_space if box is None else box).shape)
        if optimizer_kwargs is None and optimizer_class is torch.optim.Adam:
            optimizer_kwargs = {"betas": (0.9, 0.99), "fused": True}
        # MaskablePPO insists on our parent class, whose constructor only adds layers that we do not use.
        BasePolicy.__init__(
            self,
            observation_space,
            action_space,
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
        )
        self.only_when_stuck = flag("only_when_stuck", only_when_stuck)
        self.network = PolicyNetwork(widths, config.features_version)
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = optimizer_class(self.parameters(), **settings)

    def agent(self, seed: int | None = None) -> PolicyAgent:
        """Return a frozen copy that plays without PyTorch: an opponent, or an entrant for the arena."""
        return PolicyAgent(_weights_of(self.network, only_when_stuck=self.only_when_stuck), seed)

    def save(self, path: str) -> None:
        """Write the policy alone, for `EightsPolicy.load`."""
        names = "observation_space", "action_space", "optimizer_class", "optimizer_kwargs", "only_when_stuck"
        arguments = {name: getattr(self, name) for name in names}
        arguments |= {"lr_schedule": ConstantSchedule(0), "widths": self.network.widths}
        torch.save({"state_dict": self.state_dict(), "data": arguments}, path)

    def forward(
        self, obs: PyTorchObs, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return actions (n,), values (n, 1) and the actions' log-probabilities (n,)."""
        logits, values = self.network(self._featurize(obs, action_masks))
        log_probs = logits.log_softmax(dim=1)
        actions = logits.argmax(dim=1, keepdim=True) if deterministic else log_probs.exp().multinomial(1)
        return actions[:, 0], values[:, None], log_probs.gather(1, actions)[:, 0]

    def evaluate_actions(
        self, obs: PyTorchObs, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return values (n, 1), the actions' log-probabilities (n,) and entropies (n,).

        A legal action that the policy never takes, such as a teacher's missed call of last card, is scored among
        all the legal actions, so that a cloning loss stays finite.
        """
        inputs = self._featurize(obs, action_masks, actions)
        with bf16_autocast(self.device):
            log_probs, entropy, values = self.network.evaluate(inputs, _array(actions).reshape(-1))
        return values[:, None], log_probs, entropy

    def get_distribution(self, obs: PyTorchObs, action_masks: Any = None) -> MaskableDistribution:
        logits, _ = self.network(self._featurize(obs, action_masks))
        return MaskableCategoricalDistribution(NUM_ACTIONS).proba_distribution(logits.clamp(min=-1e8))

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        no_actions = np.zeros((len(_vectors(obs)), NUM_ACTIONS), bool)
        values: Tensor = self.network(self._featurize(obs, no_actions))[1]
        return values[:, None]

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def _featurize(self, obs: PyTorchObs, masks: Any, taken: Tensor | None = None) -> Inputs:
        """Return the network's inputs for the actions that the policy chooses among, which include `taken`."""
        if torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
            raise InputError(
                "EightsPolicy cannot be traced, since it works out its features outside PyTorch: "
                "write it as a weights file with eights_train.export"
            )
        if masks is None and isinstance(obs, dict):
            masks = obs.get("action_mask")
        if masks is None:
            raise InputError(
                "EightsPolicy needs the legal actions: pass action_masks, and evaluate with "
                "MaskableEvalCallback or the evaluate_policy of sb3_contrib"
            )
        legal = _array(masks).reshape(-1, NUM_ACTIONS) != 0
        legal[:, PASS] |= ~legal.any(axis=1)  # a distribution needs an action
        allowed = prune_masks(legal.view(np.int8), self.only_when_stuck)
        if taken is not None:
            chosen = np.arange(NUM_ACTIONS) == _array(taken).reshape(-1, 1)
            pruned = ~(chosen & (allowed != 0)).any(axis=1)
            allowed[pruned] = legal[pruned]
        return features(_array(_vectors(obs)), allowed, self.network.features_version)


def _vectors(obs: PyTorchObs) -> Tensor:
    return obs["observation"] if isinstance(obs, dict) else obs


def _array(values: Any) -> Any:
    return values.detach().cpu().numpy() if isinstance(values, Tensor) else np.asarray(values)


def _weights_of(source: EightsPolicy | PolicyNetwork, **settings: Any) -> Weights:
    """Return a copy of its weights, with these settings for play."""
    weights = source.agent().weights
    return replace(weights, networks=(replace(weights.networks[0], **settings),))


def unwrap_policy(model: Any) -> Any:
    """Return the policy or network in a model, or in a wrapper such as `torch.compile`'s."""
    module = model.policy if isinstance(model, BaseAlgorithm) else model
    inside = module.modules() if isinstance(module, nn.Module) else ()
    return next((each for each in inside if isinstance(each, BasePolicy | PolicyNetwork)), module)


def export(
    model: BaseAlgorithm | EightsPolicy | PolicyNetwork,
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    temperature: float = 1.0,
) -> None:
    """Write a model that has an `EightsPolicy` as a weights file, which plays without PyTorch or pickles.

    The bot samples its moves. A `temperature` below 1 makes it favour the likeliest more than the model does.
    """
    policy = unwrap_policy(model)
    if not isinstance(policy, EightsPolicy | PolicyNetwork):
        raise InputError(
            f"only a model with an EightsPolicy can be exported, not {type(policy).__name__}; "
            "keep another with model.save"
        )
    if not (isinstance(temperature, int | float) and 0 < temperature < math.inf):
        raise InputError(f"temperature must be a number above 0, not {quoted(temperature)}")
    check_writable(path, overwrite=overwrite)
    note: dict[str, Any] = {"package_version": eights_env.__version__}
    if isinstance(model, BaseAlgorithm):
        note |= {"steps": int(model.num_timesteps), "seed": None if model.seed is None else int(model.seed)}
    save_weights(path, replace(_weights_of(policy, temperature=float(temperature)), training=note))
