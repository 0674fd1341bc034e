"""Train a bot of Normal's kind with stock MaskablePPO: one network for many tables, drawing only when stuck.

python examples/train_normal_with_sb3.py mine.safetensors
eights arena mine.safetensors easy --rules action --players 4
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnvWrapper, VecMonitor

from eights_env import Rules, observation
from eights_env.sb3 import EightsVecEnv
from eights_train import PPO_SETTINGS, EightsPolicy, SelfPlayCallback, export

PRESETS = (
    "classic",
    "draw-one",
    "action",
    "must-play",
    "no-reshuffle",
    "eight-card",
    "queen-of-spades",
    "mau-mau",
)
# Single hands teach the most for each step. Whole matches teach the bot to mind the score.
MIX = {Rules.preset(name, players=players, target=None): 1 for name in PRESETS for players in (2, 4)}
MIX |= {Rules(players=players, target=None): 1.5 for players in (3, 6, 8)}
MIX |= {Rules(target=None): 3, Rules(): 3, Rules.preset("action", players=3, scoring="penalty"): 1}
OTHERS = {"easy": 1.5, "watcher": 0.5}  # beside the bot's own copies, which share a weight of 1
COST, LONG_HAND, LONG_HAND_COST = 0.0007, 120, 0.015


class DecisionCost(VecEnvWrapper):
    """Charges for each decision, and more in a long hand, since careful players can pass the eights round for ever."""

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, done, infos = self.venv.step_wait()
        is_long = observation.read(observations, "moves_left") < Rules().max_moves - LONG_HAND
        return observations, rewards - np.where(is_long, LONG_HAND_COST, COST), done, infos


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, help="a new file for the weights")
    parser.add_argument("--steps", type=int, default=20_000_000)
    parser.add_argument("--envs", type=int, default=4096)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args(argv)
    if args.out.exists() or not args.out.parent.is_dir():
        parser.error(f"the weights need a new file in a folder that exists, not {args.out}")
    torch.set_num_threads(1)  # the network is too small to gain from more

    envs = DecisionCost(
        VecMonitor(EightsVecEnv(args.envs, MIX, OTHERS, observations="int8", skip_forced=True))
    )
    # There is one call of `learn`, so the rate can fall over it. A discount would teach a loser to play for time.
    changes = {"learning_rate": LinearSchedule(2e-3, 1e-4, 1), "gamma": 1, "gae_lambda": 0.7, "n_steps": 16}
    model = MaskablePPO(
        EightsPolicy,
        envs,
        **PPO_SETTINGS | changes,
        policy_kwargs={"only_when_stuck": True},
        seed=args.seed,
        device="cpu",
        verbose=1,
    )
    model.learn(args.steps, SelfPlayCallback(every=500_000, pool_size=2, others=OTHERS), log_interval=10)
    export(model, args.out, temperature=0.25)
    print(f"wrote {args.out}")


if __name__ == "__main__":
    main()
