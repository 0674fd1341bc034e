"""Learning curves of stock MaskablePPO: exploitability on `tiny`, and wins against `easy` under `must-play`."""

from collections.abc import Callable
from dataclasses import asdict
from functools import cache, partial
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

from benchmarks.reference.store import SEEDS, Found, Jobs
from eights_agents import benchmark, exact
from eights_agents.arena._running import run_in_units
from eights_env import Rules
from eights_env.sb3 import EightsVecEnv
from eights_train import PPO_SETTINGS, EightsPolicy, SelfPlayCallback

METHODS = ("MlpPolicy", "EightsPolicy", "self-play")
_ENVS, _HANDS = 512, 4000
_ROLLOUT = _ENVS * PPO_SETTINGS["n_steps"]
_RULES = {"tiny": Rules.preset("tiny"), "must-play": Rules.preset("must-play", target=None)}
_MEASURED_AFTER = {"tiny": (0, 2, 5, 10, 17, 25), "must-play": (0, 4, 10, 20, 34, 50)}  # rollouts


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
    result = run_in_units([agent, "easy"], _RULES["must-play"], _HANDS, 10_000, _HANDS, workers=1)
    return {"value": result.agents[0].win_rate, "stalled": result.stalled_hands / result.hands}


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
    if task == "tiny":  # where the curve's last point is already the suite's score
        return {"curve": curve.points}
    score = benchmark.run({method: _agent(model)}, task).score(method, task)
    return {"curve": curve.points, "score": asdict(score)}


def jobs() -> Jobs:
    return {
        f"{task}/{method}/{seed}": partial(_trained, task, method, seed)
        for task in _RULES
        for seed in SEEDS
        for method in METHODS
    }
