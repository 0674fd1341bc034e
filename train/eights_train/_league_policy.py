"""`PolicyNetwork` as the policy of a league's MaskablePPO, and the optimiser that keeps a team's copies alike."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from eights_agents._policy import Floats, Tensors
from eights_train._fused import Layers, Pass
from eights_train._league_env import Turns, Vector
from eights_train._network import PolicyNetwork, fast_products
from eights_train._workers import Team

_MOMENTS = "exp_avg", "exp_avg_sq"


class TeamAdam(torch.optim.Adam):
    """Adam for a team that is split into `crews`: it takes a step on each crew's mean gradient in turn.

    The network's weights and gradients become views of one vector each. Clipping, pooling and stepping then
    take one operation, where they took one for each of many small tensors.
    """

    def __init__(self, network: nn.Module, team: Team, crews: int = 1) -> None:
        self._team, self._crews, self._parts = team, crews, list(network.parameters())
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
        if self._team.size == 1:
            return super().step(closure)
        shared = self._team.share(self._gradient.cpu().numpy())
        for crew in np.split(shared, self._crews):  # all add in one order, so all get the same bits
            self._gradient.copy_(torch.from_numpy(crew.mean(axis=0) if len(crew) > 1 else crew[0]))
            super().step(closure)
        return None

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

    def __init__(self, *spaces_and_schedule: Any, network: PolicyNetwork, team: Team, crews: int) -> None:
        super().__init__(*spaces_and_schedule, net_arch=[], ortho_init=False)  # type: ignore[misc]
        del self.action_net, self.value_net
        self.network = network
        self.optimizer = TeamAdam(network, team, crews)

    def parameters(self, recurse: bool = True) -> Iterator[nn.Parameter]:
        return iter([self.optimizer.weights]) if hasattr(self, "network") else super().parameters(recurse)

    def frozen(self) -> Layers:
        """The weights as they stand, for `choose`, which runs on the CPU wherever the network is."""
        with fast_products(self.device):
            return Layers(self.network.tensors())

    def choose(self, layers: Layers, turns: Turns, rng: np.random.Generator) -> tuple[Vector, Floats, Floats]:
        """Sampled actions, their log-probabilities and the values."""
        done = Pass(layers, turns.inputs, turns.critic_features)
        chosen = turns.inputs.sample(np.exp(done.log_probs), rng)
        return turns.inputs.actions[chosen], done.log_probs[chosen], done.values

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Only legal actions are scored, so there is nothing to mask."""
        inputs, critic_features = obs
        with fast_products(self.device):
            log_probs, entropy, values = self.network.evaluate(inputs, actions.cpu().numpy(), critic_features)
        return values, log_probs, entropy
