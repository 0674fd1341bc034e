"""The training loop: play, estimate advantages, take the loss, step.

Every process of a group runs it on its share of the games. They all take the same steps, so their networks
stay the same. Playing and learning take turns: overlapping them makes rollouts one update stale, which about
doubles the decisions needed to reach a given strength.
"""

import math
from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from eights_agents._policy import Floats
from eights_env._engine.api import kernel
from eights_env.cards import NUM_ACTIONS
from eights_train._buffer import RolloutBuffer, Samples
from eights_train._games import Games, Vector
from eights_train._learner import Learner
from eights_train._losses import ILLEGAL, Minibatch

Measures = dict[str, float]

_SHORT_MATCH = 5  # decisions for each seat


def train_stage(learner: Learner) -> Iterator[Measures]:
    """Train until the stage ends, and yield measurements after each update. It can be saved at any yield."""
    stage, group, progress = learner.stage, learner.group, learner.progress
    games = Games(stage, learner.job.config, learner.pool, learner.rng, group.size)
    # Off the clock: a few moves, which may have to compile, and the wait for the others to start.
    play(learner, games, 1).samples(stage)
    learner.start_clock()

    while progress.fraction < 1:
        buffer = play(learner, games, stage.rollout // group.size)
        samples, usable = buffer.samples(stage)
        measures = learn(learner, samples, usable, share_to_learn_from(learner, buffer))
        yield measures | learner.end_round(len(usable), games.take_results())


def play(learner: Learner, games: Games, count: int) -> RolloutBuffer:
    """Play until the learning seats have made `count` decisions."""
    stage, buffer, actor = learner.stage, RolloutBuffer(), learner.model.actor()
    exploration = learner.scheduled(stage.exploration) if stage.loss == "dmc" else None
    decisions = games.reset()
    while buffer.size < count:
        logits, values = actor(decisions.observations, decisions.masks, decisions.critic_features)
        actions, log_policy = choose(logits, learner.rng, exploration)
        following, rewards, done = games.step(actions)
        buffer.add(decisions, actions, log_policy, values, rewards, done)
        decisions = following
    return buffer


def share_to_learn_from(learner: Learner, buffer: RolloutBuffer) -> float:
    """Return `learn_from`, since decisions whose advantage is near 0 teach little, or 1 where that would mislead.

    Action values would be biased. And in very short matches, the largest advantages are just the upsets.
    """
    decisions, endings = learner.group.total([buffer.size, buffer.endings])
    misleads = learner.stage.loss == "dmc" or decisions < _SHORT_MATCH * endings
    return 1 if misleads else learner.stage.learn_from


def learn(learner: Learner, samples: Samples, usable: Vector, share: float) -> Measures:
    """Step on the `share` of decisions with the largest absolute advantage, and return measurements."""
    stage, rng = learner.stage, learner.rng
    chosen = usable[np.argsort(-np.abs(samples.advantages[usable]))[: math.ceil(share * len(usable))]]
    # Every process takes as many steps, and of one size, since PyTorch prepares kernels for each new one.
    count, processes = max(round(share * stage.rollout / stage.minibatch), 1), learner.group.size
    # A step has a fixed cost that sharing does not divide, so a pair of processes take two steps at once.
    apart = processes == 2 and count % 2 == 0
    shape = (count // 2, stage.minibatch) if apart else (count, stage.minibatch // processes)
    learning_rate = learner.scheduled(stage.learning_rate)

    for _ in range(stage.epochs):
        for decisions in np.resize(rng.permutation(chosen), shape):
            batch = minibatch(learner, samples.take(decisions))
            loss = learner.loss(batch)
            with learner.naming_faults():
                learner.optimizer.step(loss, learning_rate, apart)

    with torch.no_grad():
        change = batch.log_probs - batch.old_log_probs
        returns, errors = samples.returns[usable], (samples.returns - samples.old_values)[usable]
        measures = {
            "loss": float(loss),
            "entropy_loss": -float(batch.entropy.mean()),
            "value_loss": float(np.square(errors).mean()),
            "approx_kl": float((change.expm1() - change).mean()),
            "explained_variance": 1 - float(errors.var()) / max(float(returns.var()), 1e-12),
            "learning_rate": learning_rate,
        }
    return {f"{learner.loss_name}/{name}": value for name, value in measures.items()}


def minibatch(learner: Learner, samples: Samples) -> Minibatch:
    """Run the network on these decisions, and gather all that a loss may need."""
    stage, inputs, columns = learner.stage, samples[:3], samples[3:]
    logits, values = learner.model(*inputs)
    magnet = learner.magnet and learner.magnet(*inputs)[0]
    recorded = (torch.as_tensor(column, device=logits.device) for column in columns)
    settings = learner.scheduled(stage.entropy), stage.clip_range, stage.kl_weight
    return Minibatch(logits, values, *recorded, *settings, magnet)  # type: ignore[arg-type, call-arg]


def choose(logits: Floats, rng: np.random.Generator, exploration: float | None) -> tuple[Vector, Floats]:
    """Return an action (n,) for each row of logits (n, 59), and the log-probabilities (n, 59).

    It is sampled from the policy, or, given `exploration`, is the best action but for that share of random ones.
    """
    actions, log_policy = np.empty(len(logits), np.int64), np.empty(logits.shape, np.float32)
    _sample(np.ascontiguousarray(logits), rng.random(len(logits)), actions, log_policy)
    if exploration is not None:
        at_random = (rng.random(logits.shape) + np.isfinite(logits)).argmax(axis=1)
        actions = np.where(rng.random(len(logits)) < exploration, at_random, logits.argmax(axis=1))
    return actions, log_policy


@kernel
def _sample(logits: Floats, uniform: NDArray[np.float64], actions: Vector, log_policy: Floats) -> None:
    for row in range(len(logits)):
        own, peak, total = logits[row], np.float32(ILLEGAL), 0.0
        for action in range(NUM_ACTIONS):
            peak = max(peak, own[action])
        for action in range(NUM_ACTIONS):
            if own[action] != -np.inf:
                total += math.exp(own[action] - peak)
        left, shift = uniform[row] * total, peak + math.log(total)
        for action in range(NUM_ACTIONS):
            log_policy[row, action] = max(own[action] - shift, ILLEGAL)
        for action in range(NUM_ACTIONS):
            if own[action] != -np.inf:
                actions[row] = action
                left -= math.exp(own[action] - peak)
                if left < 0:
                    break
