"""Masked PPO with TorchRL, on the Gymnasium environment. Run it with `make example-torchrl`."""

import torch
from tensordict.nn import TensorDictModule
from torchrl.data import Binary
from torchrl.envs import GymEnv, PettingZooWrapper, check_env_specs, default_info_dict_reader
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import eights_env
from eights_agents import arena

# An episode is one hand, cut short so that a beginner sometimes wins: then the fewest points held decide it.
RULES = eights_env.Rules(target=None, max_moves=20)
ROLLOUTS, STEPS, EPOCHS, MINIBATCH = 12, 1024, 4, 256


class Bot:
    """The network as an agent, which takes its likeliest legal action."""

    remembers = False
    observations = "float32"

    def __init__(self, network):
        self.network = network

    def act(self, view):
        return self.act_batch(view.observation[None].copy(), view.action_mask[None])[0]

    @torch.no_grad()
    def act_batch(self, observations, masks):
        logits = self.network(torch.from_numpy(observations))
        return logits.masked_fill(torch.from_numpy(masks == 0), -torch.inf).argmax(dim=1).numpy()


def train():
    env = GymEnv(
        "eights_env:CrazyEights-v1",
        rules=RULES,
        opponents="random",
        skip_forced=True,
        illegal="raise",
        categorical_action_encoding=True,
    )
    env.set_info_dict_reader(default_info_dict_reader(["action_mask"], [Binary(59, dtype=torch.int8)]))
    env.set_seed(0)

    network = MLP(eights_env.observation.SIZE, 59, num_cells=[64])
    actor = ProbabilisticActor(
        TensorDictModule(
            lambda obs, mask: (network(obs), mask.bool()),
            ["observation", "action_mask"],
            ["logits", "mask"],
        ),
        in_keys=["logits", "mask"],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(MLP(eights_env.observation.SIZE, 1, num_cells=[64]))
    advantage = GAE(gamma=0.99, lmbda=0.9, value_network=critic)
    objective = ClipPPOLoss(actor, critic, normalize_advantage=True, functional=False)
    optimizer = torch.optim.Adam([*network.parameters(), *critic.parameters()], 1e-3)

    for rollout in range(1, ROLLOUTS + 1):
        with torch.no_grad():
            steps = advantage(env.rollout(STEPS, actor, break_when_any_done=False))
        for _ in range(EPOCHS):
            for rows in torch.randperm(STEPS).split(MINIBATCH):
                losses = objective(steps[rows])
                optimizer.zero_grad()
                (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
                optimizer.step()
        returns = steps["next", "reward"][steps["next", "done"]]
        print(f"{rollout * STEPS:,} steps: mean return {returns.mean():+.2f} over {len(returns)} hands")
    return network


if __name__ == "__main__":
    torch.manual_seed(0)
    # To play every seat, wrap either PettingZoo form instead.
    check_env_specs(PettingZooWrapper(eights_env.env(RULES), use_mask=True))
    check_env_specs(PettingZooWrapper(eights_env.parallel_env(RULES, pass_off_turn=True)))
    result = arena.run([Bot(train()), "random"], RULES, games=4000, seed=1)
    print(result, f"{result.stalled_hands / result.hands:.0%} stalled")
