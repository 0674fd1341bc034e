"""Masked self-play PPO with RLlib. It leaves a bot for the arena:

python examples/rllib/train.py --out runs/rllib
eights arena runs/rllib/bot.py random --rules must-play
"""

import argparse
import shutil
from pathlib import Path

import bot
import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from safetensors.torch import save_file

from eights_agents.arena import ray_connection
from eights_env.rllib import EightsMultiAgentEnv

ray.cloudpickle.register_pickle_by_value(bot)  # other machines do not have the file


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        self.network = bot.Network()

    def _forward(self, batch, **kwargs):
        obs = batch[Columns.OBS]
        logits, values = self.network(obs["observations"], obs["action_mask"])
        return {Columns.ACTION_DIST_INPUTS: logits, Columns.EMBEDDINGS: values}

    def compute_values(self, batch, embeddings=None):
        return self._forward(batch)[Columns.EMBEDDINGS] if embeddings is None else embeddings


def train(out, iterations, runners, seed):
    # An episode is one hand. An illegal move would raise, and so end the run.
    game = {"rules": "must-play", "target": None, "skip_forced": True, "illegal": "raise"}
    algorithm = (
        PPOConfig()
        # RLlib's check of an environment plays unmasked actions.
        .environment(EightsMultiAgentEnv, env_config=game, disable_env_checking=True)
        .env_runners(num_env_runners=runners, num_envs_per_env_runner=16, sample_timeout_s=600)
        .fault_tolerance(restart_failed_env_runners=False)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *agent, **more: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .training(train_batch_size_per_learner=2048, minibatch_size=512, num_epochs=3, lr=0.02)
        .training(gamma=1.0, lambda_=0.8, use_kl_loss=False)
        .debugging(seed=seed)
        .build_algo()
    )
    for iteration in range(1, iterations + 1):
        result = algorithm.train()
        decisions = result["env_runners"]["num_env_steps_sampled_lifetime"]
        entropy = result["learners"]["shared"]["entropy"]
        print(f"iteration {iteration}: {decisions:,.0f} decisions, entropy {entropy:.3f}", flush=True)
    save_file(algorithm.get_module("shared").network.state_dict(), out / bot.WEIGHTS)
    shutil.copy(bot.__file__, out)
    algorithm.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Masked self-play PPO with RLlib.")
    parser.add_argument("--out", type=Path, required=True, help="a new folder for the bot")
    parser.add_argument("--iterations", type=int, default=8, help="of 2,048 decisions each")
    parser.add_argument("--runners", type=int, default=2, help="each takes a core")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--ray", default="local", metavar="ADDRESS")
    asked = parser.parse_args()
    if (asked.out / bot.WEIGHTS).exists() or (asked.out / "bot.py").exists():
        parser.error(f"{asked.out} holds a bot already")
    asked.out.mkdir(parents=True, exist_ok=True)
    with ray_connection(asked.ray):  # a bare ray.init() would listen on every interface
        train(asked.out, asked.iterations, asked.runners, asked.seed)
