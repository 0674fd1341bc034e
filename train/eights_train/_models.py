"""Our network and a user's, behind the one interface that the loop uses."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from eights_agents._bots import Bytes
from eights_agents._module_agent import UserModule
from eights_agents._policy import Floats, ModelConfig
from eights_env._support import InputError
from eights_train._agents import Code
from eights_train._losses import ILLEGAL
from eights_train._network import PolicyNetwork, bf16_autocast

# Takes what a `Model` does, and returns logits (n, 59), which are -inf where an action is not legal, and values (n,).
Actor = Callable[[Bytes, Bytes, Floats], tuple[Floats, Floats]]


class BuiltInModel:
    """`PolicyNetwork` on our features. It plays through the compiled twin that the trained bots use."""

    def __init__(self, widths: Sequence[int], config: ModelConfig, seed: int, device: str) -> None:
        network = PolicyNetwork(
            widths, config.features_version, generator=torch.Generator().manual_seed(seed)
        )
        self.module = network.to(device, torch.float32)
        self.tensors, self.load_tensors = network.tensors, network.load_tensors
        self._config, self._device = config, torch.device(device)

    def __call__(self, observations: Bytes, masks: Bytes, critic_features: Floats) -> tuple[Tensor, Tensor]:
        """Return logits (n, 59), which are ILLEGAL where an action is not legal, and values (n,), to learn from."""
        inputs = self._config.features.featurize(observations, masks)
        with bf16_autocast(self._device):
            logits, values = self.module(inputs, critic_features)
        return logits.clamp(min=ILLEGAL), values

    def actor(self) -> Actor:
        """Return a function that plays with the weights as they stand, until the next update."""
        scorer = self._config.network.scorer(self.tensors())

        def act(observations: Bytes, masks: Bytes, critic_features: Floats) -> tuple[Floats, Floats]:
            inputs = self._config.features.featurize(observations, masks)
            logits = np.full(masks.shape, -np.inf, np.float32)
            logits[inputs.owners, inputs.actions], values = scorer.with_values(inputs, critic_features)
            return logits, values

        return act


class UserModel:
    """A user's module. It is not given `critic_features`, since nothing would keep hidden cards from its logits."""

    def __init__(self, code: Code, config: ModelConfig, seed: int, device: str) -> None:
        self._user = UserModule(code.call, config.features.OBSERVATION_VERSION, code.name, seed)
        self.module: nn.Module = self._user.module.to(device)
        self.tensors, self.load_tensors = self._user.tensors, self._user.load_tensors
        self._device = device
        if any(map(nn.parameter.is_lazy, self.module.parameters())):
            raise InputError(f"the network {code.name} has a lazy layer: give each layer its input's size")
        if not any(each.requires_grad for each in self.module.parameters()):
            raise InputError(f"the network {code.name} has no parameters to learn")

    def __call__(self, observations: Bytes, masks: Bytes, critic_features: Floats) -> tuple[Tensor, Tensor]:
        self.module.train()
        logits, values = self._user(observations, masks, self._device)
        return logits.clamp(min=ILLEGAL), values

    def actor(self) -> Actor:
        self.module.eval()

        def act(observations: Bytes, masks: Bytes, critic_features: Floats) -> tuple[Floats, Floats]:
            if not len(masks):  # a module need not take an empty batch
                return np.empty(masks.shape, np.float32), np.empty(0, np.float32)
            with torch.no_grad():
                logits, values = self._user(observations, masks, self._device)
            return logits.numpy(force=True), values.numpy(force=True)

        return act


Model = BuiltInModel | UserModel
