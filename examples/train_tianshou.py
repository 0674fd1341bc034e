"""Masked self-play DQN with Tianshou, on the PettingZoo environment. Run it with `make example-tianshou`."""

import logging

import numpy as np
import torch
from tianshou.algorithm import DQN, MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import eights_env
from eights_agents import arena

# An episode is one hand, cut short so that a beginner sometimes wins: then the fewest points held decide it.
RULES = eights_env.Rules(target=None, max_moves=20)
ENVS, STEPS = 16, 30_000


class Bot:
    """The network as an agent, which takes its best legal action."""

    remembers = False
    observations = "float32"

    def __init__(self, network):
        self.network = network

    def act(self, view):
        return self.act_batch(view.observation[None].copy(), view.action_mask[None])[0]

    @torch.no_grad()
    def act_batch(self, observations, masks):
        return np.where(masks, self.network(observations)[0].numpy(), -np.inf).argmax(axis=1)


def make_env():
    return PettingZooEnv(eights_env.env(RULES, observations="float32", skip_forced=True))


def train():
    env, envs = make_env(), DummyVectorEnv([make_env] * ENVS)
    envs.seed(0)
    network = Net(state_shape=eights_env.observation.SIZE, action_shape=59, hidden_sizes=[64])
    policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.3)
    # Tianshou would bootstrap from the next observation, which is often the other seat's. So wait for the outcome.
    dqn = DQN(
        policy=policy, optim=AdamOptimizerFactory(lr=1e-3), gamma=1, n_step_return_horizon=RULES.max_moves
    )
    seats = MultiAgentOffPolicyAlgorithm(algorithms=[dqn, dqn], env=env)
    seats.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector(
                seats, envs, VectorReplayBuffer(20_000, ENVS), exploration_noise=True
            ),
            max_epochs=1,
            epoch_num_steps=STEPS,
            collection_step_num_env_steps=64 * ENVS,
            update_step_num_gradient_steps_per_sample=0.016,
            batch_size=512,
            multi_agent_return_reduction=lambda returns: returns[:, 0],
            show_progress=False,
        )
    )
    return network


if __name__ == "__main__":
    logging.getLogger("tianshou").setLevel(logging.ERROR)  # it warns that each seat has its own return
    np.random.seed(0)  # noqa: NPY002 - Tianshou explores with the global generator
    torch.manual_seed(0)
    result = arena.run([Bot(train()), "random"], RULES, games=4000, seed=1)
    print(result, f"{result.stalled_hands / result.hands:.0%} stalled")
