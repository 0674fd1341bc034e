"""The optimiser: Muon for the weight matrices and Adam for the rest, on the mean gradient of a process group.

PyTorch's own Muon needs release 2.9, and works in bfloat16 even on processors where that is four times slower.
"""

import math

import torch
from torch import Tensor, nn

from eights_agents._policy import Tensors
from eights_train._distributed import ProcessGroup

_BETAS = 0.9, 0.99
_MAX_NORM = 0.5  # of the gradient
_NARROWEST_MATRIX = 8  # a narrower one, such as a value head, is left to Adam
_ADAM_SIZE = 0.2  # the root mean square of a typical Adam update; Muon's is scaled to match
# For each Newton-Schulz step, the odd polynomial that moves all singular values towards 1.
_POLYNOMIALS = (8.2051, -22.9019, 16.4607), (4.0669, -2.8612, 0.5184), (3.9096, -2.8234, 0.5250)


class Optimizer:
    """Keeps its state in flat vectors, so that a step takes few operations and one exchange of gradients."""

    def __init__(self, network: nn.Module, group: ProcessGroup, muon: bool, weight_decay: float = 0) -> None:
        self._group, self._weight_decay, self._steps = group, weight_decay, 0
        self._parameters = [each for each in network.parameters() if each.requires_grad]
        self._sizes = sizes = [each.numel() for each in self._parameters]
        state = torch.zeros(3, sum(sizes), dtype=torch.float32, device=self._parameters[0].device)
        self._mean, self._square, self._update = state
        parts = zip(self._update.split(sizes), self._parameters, strict=True)
        self._updates = [part.view(parameter.shape) for part, parameter in parts]
        linear = {id(layer.weight) for layer in network.modules() if isinstance(layer, nn.Linear)}
        self._matrices = [
            index
            for index, each in enumerate(self._parameters)
            if muon and id(each) in linear and min(each.shape) >= _NARROWEST_MATRIX
        ]

    def step(self, loss: Tensor, learning_rate: float, apart: bool = False) -> None:
        """Take one step down the group's mean `loss`.

        With `apart`, each member works out a step down its own loss, and all take the sum of those steps.
        Raise FloatingPointError, and change nothing, if the gradient is not finite.
        """
        gradients = torch.autograd.grad(loss, self._parameters, allow_unused=True, materialize_grads=True)
        gradient = torch.cat([each.reshape(-1).float() for each in gradients])
        if not apart:
            gradient = self._group.sum(gradient) / self._group.size
        if not math.isfinite(norm := float(gradient.norm())):
            raise FloatingPointError
        gradient *= _MAX_NORM / max(norm, _MAX_NORM)

        self._steps += 1
        self._mean.lerp_(gradient, 1 - _BETAS[0])
        self._square.lerp_(gradient.square(), 1 - _BETAS[1])
        first, second = (1 - beta**self._steps for beta in _BETAS)
        torch.div(self._mean / first, (self._square / second).sqrt_().add_(1e-8), out=self._update)

        nesterov = gradient.lerp_(self._mean, _BETAS[0]).split(self._sizes)
        for index in self._matrices:
            update = self._updates[index]
            update.copy_(_orthogonalised(nesterov[index].view_as(update)))
            update *= _ADAM_SIZE * math.sqrt(max(update.shape))
            update.add_(self._parameters[index].data, alpha=self._weight_decay)
        if apart:
            self._update.copy_(self._group.sum(self._update))
        for parameter, update in zip(self._parameters, self._updates, strict=True):
            parameter.data.sub_(update, alpha=learning_rate)

    def tensors(self) -> Tensors:
        """Return a copy of its state, for a checkpoint."""
        state = {"mean": self._mean, "square": self._square, "steps": torch.tensor([self._steps])}
        return {name: each.cpu().numpy().copy() for name, each in state.items()}

    def load_tensors(self, tensors: Tensors) -> None:
        self._mean.copy_(torch.tensor(tensors["mean"]))
        self._square.copy_(torch.tensor(tensors["square"]))
        self._steps = int(tensors["steps"][0])


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Return the matrix with the same singular vectors, and its singular values brought roughly to 1."""
    tall = matrix.shape[0] > matrix.shape[1]
    wide: Tensor = (matrix.T if tall else matrix) / (matrix.norm() + 1e-12)
    for a, b, c in _POLYNOMIALS:
        gram = wide @ wide.T
        wide = torch.addmm(wide, torch.addmm(gram, gram, gram, beta=b, alpha=c), wide, beta=a)
    return wide.T if tall else wide
