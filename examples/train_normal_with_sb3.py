"""Train `normal` with stock MaskablePPO: one network for many tables, drawing only when stuck. It needs PyTorch 2.9.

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

# Single hands teach the most for each step. Whole matches teach the bot to mind the score.
PRESETS = "draw-one", "action", "no-reshuffle", "eight-card", "queen-of-spades"
MIX = {Rules.preset(name, target=None): 1.0 for name in PRESETS}
MIX |= {Rules(players=players, target=None): 1.5 for players in (2, 3, 4, 6)}
MIX |= {Rules(): 3, Rules.preset("mau-mau"): 1.5, Rules.preset("small"): 0.2}
MIX |= {Rules.preset("action", players=3, scoring="penalty"): 1, Rules.preset("mau-mau", players=4): 1}
MIX |= {Rules.preset("queen-of-spades", players=8, voluntary_draw="never", target=None): 1}
OTHERS = {"easy": 0.7, "watcher": 0.3}  # beside the bot's own copy, whose weight is 1
COST, LONG_HAND, LONG_HAND_COST = 0.0005, 125, 0.0125


class Muon(torch.optim.Muon):
    """Muon for the weight matrices, since it learns more from each step, and Adam for the biases."""

    def __init__(self, parameters, lr):
        parameters = list(parameters)
        matrices = [each for each in parameters if each.ndim == 2]
        super().__init__(matrices, lr, 0.03, momentum=0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw")
        self.adam = torch.optim.Adam([each for each in parameters if each.ndim == 1])

    def step(self):
        super().step()
        self.adam.param_groups[0]["lr"] = self.param_groups[0]["lr"]
        self.adam.step()
        self.adam.zero_grad()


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
    parser.add_argument("--steps", type=int, default=30_000_000)
    parser.add_argument("--envs", type=int, default=8192)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args(argv)
    if args.out.exists() or not args.out.parent.is_dir():
        parser.error(f"the weights need a new file in a folder that exists, not {args.out}")
    torch.set_num_threads(1)  # the network is too small to gain from more

    envs = DecisionCost(
        VecMonitor(EightsVecEnv(args.envs, MIX, OTHERS, observations="int8", skip_forced=True))
    )
    # There is one call of `learn`, so the rate can fall over it. A discount would teach a loser to play for time.
    changes = {"learning_rate": LinearSchedule(3.5e-3, 2e-5, 1), "gamma": 1, "gae_lambda": 0.7}
    changes |= {"n_steps": 8, "batch_size": 4096}
    model = MaskablePPO(
        EightsPolicy,
        envs,
        **PPO_SETTINGS | changes,
        policy_kwargs={"only_when_stuck": True, "optimizer_class": Muon, "widths": (128, 64, 64, 64)},
        seed=args.seed,
        device="cpu",
        verbose=1,
    )
    model.learn(args.steps, SelfPlayCallback(every=1_000_000, pool_size=1, others=OTHERS), log_interval=10)
    export(model, args.out, temperature=0.25)
    print(f"wrote {args.out}")


if __name__ == "__main__":
    main()
