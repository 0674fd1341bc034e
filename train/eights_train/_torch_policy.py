"""The trained bots' network as a Stable-Baselines3 policy, with a critic that sees hidden cards."""

from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn
from torch.nn.functional import linear, relu

from eights_agents._policy import Floats, Inputs, Tensors, tensor_shapes


class Decisions(NamedTuple):
    """`Inputs` as tensors. An action is an index into the m options."""

    positions: Tensor  # (n, POSITION_WIDTH)
    secrets: Tensor  # (n, SECRETS_WIDTH)
    options: Tensor  # (m, ACTION_WIDTH)
    owners: Tensor  # (m,) the decision that each option belongs to

    @classmethod
    def of(cls, inputs: Inputs, secrets: Floats, device: torch.device) -> "Decisions":
        owners = np.repeat(np.arange(len(inputs.counts)), inputs.counts)
        arrays = inputs.positions, secrets, inputs.options, owners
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
        for name, shape in tensor_shapes(*self._widths).items():
            if name.endswith(".weight"):
                layer = self.layers[name.removesuffix(".weight")] = nn.Linear(shape[1], shape[0])
                # A near-zero readout makes the first policy uniform.
                gain = {"readout.weight": 0.02, "gate.weight": 0.5, "value.weight": 0.1}.get(name, 2**0.5)
                self.init_weights(layer, gain)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), betas=(0.9, 0.99), fused=True)

    def tensors(self) -> Tensors:
        return {
            name: tensor.detach().cpu().numpy().copy() for name, tensor in self.layers.state_dict().items()
        }

    def load_tensors(self, tensors: Tensors) -> None:
        self.layers.load_state_dict({name: torch.tensor(tensor) for name, tensor in tensors.items()})

    def judge(self, decisions: Decisions, exact: bool = False) -> tuple[Tensor, Tensor]:
        """Log-probabilities (m,) of the options, and values (n,). Unless `exact`, bfloat16 may be used."""
        layers, owners = self.layers, decisions.owners
        with torch.autocast("cpu", torch.bfloat16, enabled=not exact and _has_bfloat16(self.device)):
            reading = relu(layers["second"](relu(layers["first"](decisions.positions))))
            gate, readout = layers["gate"](reading), layers["readout"](reading)
            opinion = relu(layers["critic"](torch.cat([reading, decisions.secrets.to(reading.dtype)], dim=1)))
        values = layers["value"](opinion.float())[:, 0]

        scorer: Any = layers["scorer"]
        hidden = (gate.float() + scorer.bias).index_select(0, owners) + linear(
            decisions.options, scorer.weight
        )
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
        """What PPO's loss needs. Only legal actions are among the options, so there is nothing to mask."""
        log_chances, values = self.judge(obs)
        entropy = torch.zeros_like(values).index_add(0, obs.owners, -log_chances.exp() * log_chances)
        return values, log_chances.index_select(0, actions), entropy
