"""`PolicyNetwork` as the policy of a league's MaskablePPO, and the optimiser that keeps a team's copies alike."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from eights_agents._policy import Design, Floats, Tensors
from eights_train._league_env import Turns, Vector
from eights_train._network import PolicyNetwork, fast_products
from eights_train._workers import Team

_MOMENTS = "exp_avg", "exp_avg_sq"


class TeamAdam(torch.optim.Adam):
    """Adam on the team's mean gradient.

    The network's weights and gradients become views of one vector each. Clipping, pooling and stepping then
    take one operation, where they took one for each of many small tensors.
    """

    def __init__(self, network: nn.Module, team: Team) -> None:
        self._team, self._parts = team, list(network.parameters())
        self.weights = nn.Parameter(nn.utils.parameters_to_vector(self._parts).detach())
        self.weights.grad = self._gradient = torch.zeros_like(self.weights)
        for part, weights, gradient in zip(
            self._parts, self._split(self.weights.data), self._split(self._gradient), strict=True
        ):
            part.data, part.grad = weights, gradient
        super().__init__([self.weights], betas=(0.9, 0.99), fused=True)

    def _split(self, vector: Tensor) -> list[Tensor]:
        pieces = vector.split([part.numel() for part in self._parts])
        return [piece.view_as(part) for piece, part in zip(pieces, self._parts, strict=True)]

    def zero_grad(self, set_to_none: bool = False) -> None:
        self._gradient.zero_()

    def step(self, closure: Any = None) -> Any:
        gradient = self._gradient.cpu()
        self._team.average(gradient.numpy())
        self._gradient.copy_(gradient)
        return super().step(closure)

    def tensors(self) -> Tensors:
        """Its state as a checkpoint holds it: `INDEX.NAME`, for each of the network's tensors."""
        state, found = self.state[self.weights], {}
        for name in _MOMENTS:
            for index, piece in enumerate(self._split(state[name])):
                found[f"{index}.{name}"] = piece.cpu().numpy().copy()
                found[f"{index}.step"] = state["step"].cpu().numpy().copy()
        return found

    def load_tensors(self, tensors: Tensors) -> None:
        state = {"step": torch.tensor(tensors["0.step"])}
        for name in _MOMENTS:
            pieces = [tensors[f"{index}.{name}"].ravel() for index in range(len(self._parts))]
            state[name] = torch.tensor(np.concatenate(pieces))
        self.load_state_dict(self.state_dict() | {"state": {0: state}})


class LeaguePolicy(MaskableActorCriticPolicy):
    """It is given features, not observations, and its critic is also told of the hidden cards."""

    optimizer: TeamAdam

    def __init__(self, *spaces_and_schedule: Any, network: PolicyNetwork, design: Design, team: Team) -> None:
        super().__init__(*spaces_and_schedule, net_arch=[], ortho_init=False)  # type: ignore[misc]
        del self.action_net, self.value_net
        self.network, self._twin = network, design.network
        self.optimizer = TeamAdam(network, team)

    def parameters(self, recurse: bool = True) -> Iterator[nn.Parameter]:
        return iter([self.optimizer.weights]) if hasattr(self, "network") else super().parameters(recurse)

    def choose(
        self, tensors: Tensors, turns: Turns, rng: np.random.Generator
    ) -> tuple[Vector, Floats, Floats]:
        """Sampled actions, their log-probabilities and the values, by the NumPy twin of the network."""
        inputs, twin = turns.inputs, self._twin
        encoded = twin.encode(tensors, inputs.positions)
        probs = inputs.softmax(twin.logits(tensors, encoded, inputs))
        chosen = inputs.sample(probs, rng)
        values = twin.value(tensors, encoded, turns.critic_features)
        return inputs.actions[chosen], np.log(probs[chosen] + 1e-30), values

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Only legal actions are scored, so there is nothing to mask."""
        inputs, critic_features = obs
        with fast_products(self.device):
            log_probs, entropy, values = self.network.evaluate(inputs, actions.cpu().numpy(), critic_features)
        return values, log_probs, entropy
