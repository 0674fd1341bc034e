"""Learning curves of stock MaskablePPO: exploitability on `tiny`, and wins against `easy` under `must-play`."""

from collections.abc import Callable
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

from benchmarks.reference.store import SEEDS, Found, Jobs
from eights_agents import arena, benchmark, exact
from eights_env import Rules
from eights_env._support import made_folder
from eights_env.sb3 import EightsVecEnv
from eights_train import PPO_SETTINGS, EightsPolicy, SelfPlayCallback

METHODS = ("MlpPolicy", "EightsPolicy", "self-play")
_ENVS, _HANDS = 512, 4000
_ROLLOUT = _ENVS * PPO_SETTINGS["n_steps"]
_RULES = {"tiny": Rules.preset("tiny"), "must-play": Rules.preset("must-play", target=None)}
_MEASURED_AFTER = {"tiny": (0, 2, 5, 10, 17, 25), "must-play": (0, 4, 10, 20, 34, 50)}  # rollouts
_MODELS = Path("runs/reference")


class _Curve(BaseCallback):
    def __init__(self, measure: Callable[[Any], Found], rollouts: tuple[int, ...]) -> None:
        super().__init__()
        self._measure, self._rollouts, self.points = measure, rollouts, list[Found]()

    def _on_rollout_start(self) -> None:
        if (steps := self.model.num_timesteps) // _ROLLOUT in self._rollouts:
            self.points.append({"steps": steps, **self._measure(_agent(self.model))})

    _on_training_end = _on_rollout_start

    def _on_step(self) -> bool:
        return True


def _agent(model: Any) -> Any:
    return model.policy.network.agent() if isinstance(model.policy, EightsPolicy) else model


@cache
def tiny_tree() -> exact.Tree:
    return exact.Tree("tiny")


def _exploitability(agent: Any) -> Found:
    return {"value": exact.exploitability(agent, tiny_tree()).exploitability}


def _against_easy(agent: Any) -> Found:
    result = arena.run([agent, "easy"], _RULES["must-play"], _HANDS, seed=10_000)
    return {"value": result.agents[0].win_rate, "stalled": result.stalled_hands / result.hands}


def _model_file(method: str, seed: int) -> Path:
    return _MODELS / f"{method}-{seed}.zip"


def _trained(task: str, method: str, seed: int) -> Found:
    torch.set_num_threads(1)
    # The opponent of self-play's first hands must teach it nothing.
    opponents = "uniform" if method == "self-play" else "easy"
    envs = EightsVecEnv(_ENVS, _RULES[task], opponents=opponents, observations="float32", skip_forced=True)
    policy: Any = "MlpPolicy" if method == "MlpPolicy" else EightsPolicy
    model = MaskablePPO(policy, envs, **PPO_SETTINGS, seed=seed, device="cpu")
    curve = _Curve(_exploitability if task == "tiny" else _against_easy, _MEASURED_AFTER[task])
    self_play = [SelfPlayCallback(every=2 * _ROLLOUT)] if method == "self-play" else []
    model.learn(_MEASURED_AFTER[task][-1] * _ROLLOUT, callback=[curve, *self_play])
    if task == "must-play":
        made_folder(_MODELS)
        model.save(_model_file(method, seed))
    return {"curve": curve.points}


def _on_the_suite(method: str) -> Found:
    agents = [_agent(MaskablePPO.load(_model_file(method, seed), device="cpu")) for seed in SEEDS]
    return {"score": asdict(benchmark.run({method: agents}, "must-play").score(method, "must-play"))}


def jobs() -> Jobs:
    training = {
        f"{task}/{method}/{seed}": partial(_trained, task, method, seed)
        for task in _RULES
        for seed in SEEDS
        for method in METHODS
    }
    return training | {f"must-play/suite/{method}": partial(_on_the_suite, method) for method in METHODS}
