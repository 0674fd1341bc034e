"""Train stock MaskablePPO in each one-seat environment, and print how well each learns."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

from benchmarks.strength import Figure
from eights_agents import arena
from eights_env import Rules
from eights_env.sb3 import EightsVecEnv
from eights_train import PPO_SETTINGS, EightsPolicy

RULES, ENVS, HANDS = Rules(target=None), 512, 10_000
_batched = partial(EightsVecEnv, ENVS, RULES)
_single = partial(gymnasium.make, "eights_env:CrazyEights-v1", rules=RULES)


class Form(NamedTuple):
    make: Callable[[], Any]
    steps: int = 2_000_000
    settings: dict[str, Any] = PPO_SETTINGS


FORMS = {
    "default": Form(_batched),
    "int8": Form(partial(_batched, observations="int8")),
    "history": Form(partial(_batched, history=32)),
    "skip_forced": Form(partial(_batched, skip_forced=True)),
    "version-2": Form(partial(_batched, observation_version=2)),
    # Steps cost more here, so each is learned from three times.
    "DummyVecEnv": Form(
        partial(DummyVecEnv, [_single] * 128), 600_000, PPO_SETTINGS | {"n_steps": 48, "n_epochs": 3}
    ),
    "single": Form(_single, 50_000, PPO_SETTINGS | {"n_steps": 2048, "n_epochs": 3}),
}


def measure(form: str, seed: int, steps: int | None) -> str:
    make, usual_steps, settings = FORMS[form]
    MaskablePPO(EightsPolicy, make(), **settings, device="cpu").learn(1)  # compiles
    began = time.process_time()
    model = MaskablePPO(EightsPolicy, make(), **settings, seed=seed, device="cpu")
    model.learn(steps or usual_steps)
    seconds = time.process_time() - began
    found = Figure.of(arena.run([model.policy.agent(), "easy"], RULES, HANDS, 10_000 + seed))
    return (
        f"| {form} | {seed} | {model.num_timesteps / 1e6:.2} | {seconds:.0f} "
        f"| {found.won} | {found.hand_moves:.0f} | {found.stalled:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.stock_ppo", description=__doc__)
    parser.add_argument("forms", nargs="*", help=f"any of {', '.join(FORMS)}; all by default")
    parser.add_argument("--seed", type=int, help="by default, each form has its own")
    parser.add_argument("--steps", type=int, help="in place of each form's own")
    given = parser.parse_args()
    if unknown := [form for form in given.forms if form not in FORMS]:
        parser.error(f"unknown form {unknown[0]!r}; there are {', '.join(FORMS)}")
    torch.set_num_threads(1)
    print("| Form | Seed | Million steps | CPU-seconds | Won, % | Moves a hand | Stalled, % |")
    print("|---" * 7 + "|")
    for form in given.forms or FORMS:
        seed = list(FORMS).index(form) if given.seed is None else given.seed
        print(measure(form, seed, given.steps), flush=True)


if __name__ == "__main__":
    main()
