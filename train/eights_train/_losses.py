"""The losses. Each takes a `Minibatch` and returns the scalar to minimise, as a user's own does."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

ILLEGAL = -1e9  # the logit of an illegal action; finite, so that 0 * ILLEGAL is 0


@dataclass(frozen=True)
class Minibatch:
    """n decisions from the latest rollout. Tensors are float32, unless noted, and on the network's device."""

    # The network's outputs now. Gradients flow through these two, and through the properties below.
    logits: Tensor  # (n, 59), and -1e9 where an action is not legal
    values: Tensor  # (n,)

    # What happened in the rollout.
    actions: Tensor  # (n,) int64
    old_log_policy: Tensor  # (n, 59) the log-probabilities then
    old_values: Tensor  # (n,)
    advantages: Tensor  # (n,) estimated with `gae_lambda`, and not normalised
    returns: Tensor  # (n,) the critic's targets, estimated with `value_lambda`
    outcomes: Tensor  # (n,) the match's later rewards, with the critic's value for what is unplayed

    # The stage's settings, at this point of their schedules.
    entropy_weight: float
    clip_range: float
    kl_weight: float
    magnet_logits: Tensor | None = None  # (n, 59), if the stage has `magnet_every`

    @cached_property
    def masks(self) -> Tensor:
        """(n, 59) bool: the actions that the learner could choose from."""
        return self.logits > ILLEGAL / 2

    @cached_property
    def log_policy(self) -> Tensor:
        """(n, 59) the log-probability of every action."""
        return self.logits.log_softmax(dim=1)

    @cached_property
    def policy(self) -> Tensor:
        """(n, 59) the probability of every action."""
        return self.logits.softmax(dim=1)

    @cached_property
    def log_probs(self) -> Tensor:
        """(n,) the log-probability of the action taken."""
        return self.log_policy.gather(1, self.actions[:, None])[:, 0]

    @cached_property
    def old_log_probs(self) -> Tensor:
        """(n,) its log-probability when it was taken."""
        return self.old_log_policy.gather(1, self.actions[:, None])[:, 0]

    @cached_property
    def entropy(self) -> Tensor:
        """(n,) the policy's entropy."""
        return -(self.policy * self.log_policy).sum(dim=1)


Loss = Callable[[Minibatch], Tensor]


def ppo_loss(batch: Minibatch) -> Tensor:
    """Proximal policy optimisation: the clipped surrogate, the critic's error and an entropy bonus."""
    return _surrogate(batch) + _value_error(batch) - batch.entropy_weight * batch.entropy.mean()


def mmd_loss(batch: Minibatch) -> Tensor:
    """Magnetic mirror descent: PPO's surrogate, held near the last policy and pulled towards a magnet.

    The magnet is the uniform policy, or a slowly renewed copy of the learner if the stage has `magnet_every`.
    """
    magnet = batch.magnet_logits
    if magnet is None:
        magnet = torch.where(batch.masks, 0.0, ILLEGAL)
    pull = batch.entropy_weight * _divergence(batch, magnet.log_softmax(dim=1))
    proximity = batch.kl_weight * _divergence(batch, batch.old_log_policy)
    return _surrogate(batch) + _value_error(batch) + pull + proximity


def dmc_loss(batch: Minibatch) -> Tensor:
    """Deep Monte Carlo: the logits are action values, fitted to what the match went on to pay."""
    action_values = batch.logits.gather(1, batch.actions[:, None])[:, 0]
    # The critic only stands in for the rest of a match that outlasts its rollout.
    return (action_values - batch.outcomes).square().mean() + _value_error(batch)


def _surrogate(batch: Minibatch) -> Tensor:
    advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
    ratio = (batch.log_probs - batch.old_log_probs).exp()
    clipped = ratio.clamp(1 - batch.clip_range, 1 + batch.clip_range)
    return -torch.minimum(ratio * advantages, clipped * advantages).mean()


def _value_error(batch: Minibatch) -> Tensor:
    return (batch.values - batch.returns).square().mean()


def _divergence(batch: Minibatch, log_policy: Tensor) -> Tensor:
    """Return the mean of KL(the learner's policy || the given one)."""
    return (batch.policy * (batch.log_policy - log_policy)).sum(dim=1).mean()


LOSSES: dict[str, Loss] = {"ppo": ppo_loss, "mmd": mmd_loss, "dmc": dmc_loss}
