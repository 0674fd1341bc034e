"""The trained bots' network as a Stable-Baselines3 policy, with a critic that sees hidden cards."""

from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn
from torch.nn.functional import linear, relu

from eights_agents._policy import Floats, Inputs, Tensors
from eights_train._recipe import DESIGN


class Decisions(NamedTuple):
    """`Inputs` as tensors. An action is an index into the m legal ones."""

    positions: Tensor  # (n, POSITION_WIDTH)
    critic_features: Tensor  # (n, CRITIC_WIDTH)
    action_features: Tensor  # (m, ACTION_WIDTH)
    owners: Tensor  # (m,) the decision that each action belongs to

    @classmethod
    def of(cls, inputs: Inputs, critic_features: Floats, device: torch.device) -> "Decisions":
        owners = np.repeat(np.arange(len(inputs.counts)), inputs.counts)
        arrays = inputs.positions, critic_features, inputs.action_features, owners
        return cls(*(torch.from_numpy(array).to(device) for array in arrays))


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the processor multiplies it natively, which is several times quicker than float32."""
    return device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


class SharedSuitPolicy(MaskableActorCriticPolicy):
    """Only for learning: games are played by the NumPy twin, from `tensors()`."""

    def __init__(self, *args: Any, widths: tuple[int, int, int, int], **kwargs: Any) -> None:
        self._widths = widths
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        self.layers = nn.ModuleDict()
        for name, shape in DESIGN.tensor_shapes(self._widths).items():
            if name.endswith(".weight"):
                layer = self.layers[name.removesuffix(".weight")] = nn.Linear(shape[1], shape[0])
                # A near-zero readout makes the first policy uniform.
                gain = {"readout.weight": 0.02, "gate.weight": 0.5, "value.weight": 0.1}.get(name, 2**0.5)
                self.init_weights(layer, gain)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), betas=(0.9, 0.99), fused=True)

    def tensors(self) -> Tensors:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.layers.state_dict().items()}

    def load_tensors(self, tensors: Tensors) -> None:
        self.layers.load_state_dict({name: torch.tensor(tensor) for name, tensor in tensors.items()})

    def log_probs_and_values(self, decisions: Decisions, exact: bool = False) -> tuple[Tensor, Tensor]:
        """Log-probabilities (m,) of the actions, and values (n,). Unless `exact`, bfloat16 may be used."""
        layers, owners = self.layers, decisions.owners
        with torch.autocast("cpu", torch.bfloat16, enabled=not exact and _has_bfloat16(self.device)):
            encoded = relu(layers["second"](relu(layers["first"](decisions.positions))))
            gate, readout = layers["gate"](encoded), layers["readout"](encoded)
            critic_inputs = torch.cat([encoded, decisions.critic_features.to(encoded.dtype)], dim=1)
            critic_hidden = relu(layers["critic"](critic_inputs))
        values = layers["value"](critic_hidden.float())[:, 0]

        scorer: Any = layers["scorer"]
        biases = (gate.float() + scorer.bias).index_select(0, owners)
        hidden = biases + linear(decisions.action_features, scorer.weight)
        logits = (relu(hidden) * readout.float().index_select(0, owners)).sum(dim=1)
        peaks = torch.zeros_like(values).scatter_reduce(
            0, owners, logits.detach(), "amax", include_self=False
        )
        logits = logits - peaks.detach().index_select(0, owners)
        totals = torch.zeros_like(values).index_add(0, owners, logits.exp())
        return logits - totals.log().index_select(0, owners), values

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """What PPO's loss needs. Only legal actions are scored, so there is nothing to mask."""
        log_probs, values = self.log_probs_and_values(obs)
        entropy = torch.zeros_like(values).index_add(0, obs.owners, -log_probs.exp() * log_probs)
        return values, log_probs.index_select(0, actions), entropy
