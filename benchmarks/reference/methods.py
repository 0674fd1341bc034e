"""The five learning methods of the baselines. Each trains by self-play, on one core, for a given CPU time."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

import eights_train
from benchmarks.probes import ROOT
from benchmarks.reference.store import RATES
from eights_agents.benchmark._curves import Checkpoint
from eights_env import Rules, View, observation
from eights_env.sb3 import EightsVecEnv
from eights_train import PPO_SETTINGS, EightsPolicy, SelfPlayCallback, export

RULES = {"tiny": Rules.preset("tiny"), "no-reshuffle": Rules.preset("no-reshuffle", target=None)}
# Beside its own copies, whose weight is 1. On `tiny`, any other opponent would draw it from the equilibrium.
_OTHERS: dict[str, dict[str, float]] = {"tiny": {}, "no-reshuffle": {"watcher": 1 / 9}}
_KEPT_AT = 0.1, 0.4, 1  # shares of the time
_LAST_RATE = 1 / 20  # of the first
_TEMPERATURE = 0.5  # at which every finished bot samples its moves


def trained(method: str, task: str, seconds: float, seed: int, factor: float = 1) -> list[Checkpoint]:
    """Return three checkpoints, of which the last is the finished bot. `factor` scales the usual learning rate."""
    train = _with_sb3 if method.endswith("Policy") else _with_our_learner
    rate = factor * RATES[method]
    out = ROOT / "runs" / "baselines" / f"{task}-{method}-{seconds:g}s-{rate:g}-{seed}"
    return train(method, task, seconds, seed, rate, out)


def _with_our_learner(
    method: str, task: str, seconds: float, seed: int, rate: float, out: Path
) -> list[Checkpoint]:
    settings = {
        "loss": method.lower(),
        "opponents": {"self": 1, **_OTHERS[task]},
        "learning_rate": [rate, rate * _LAST_RATE],
        "keep_every": int(2000 * seconds),
        "temperature": _TEMPERATURE,
    }
    run = eights_train.train(
        Path(__file__).with_name("self-play.toml"),
        out=out,
        minutes=seconds / 60,
        cpu_time=True,
        rules=RULES[task],
        settings=settings,
        seed=seed,
        cores=1,
        resume=(out / "run.json").exists(),
    )
    history = run.history()
    kept = [next(each for each in history if each.cpu_seconds >= share * seconds) for share in _KEPT_AT[:-1]]
    return [Checkpoint(str(each.policy), each.steps, each.cpu_seconds) for each in (*kept, run)]


class _Budget(BaseCallback):
    """Keeps checkpoints, and stops the run when its time is spent."""

    def __init__(self, seconds: float, rate: float, out: Path) -> None:
        super().__init__()
        self._seconds, self._rate, self._out = seconds, rate, out
        self._spent, self.kept = 0.0, list[Checkpoint]()

    def rate(self) -> float:
        return self._rate * (1 - (1 - _LAST_RATE) * min(self._spent / self._seconds, 1))

    def _on_training_start(self) -> None:
        self._began = time.process_time()

    def _on_rollout_start(self) -> None:
        self._spent = time.process_time() - self._began
        if self._spent >= _KEPT_AT[len(self.kept)] * self._seconds:
            self.kept.append(
                Checkpoint(_frozen(self.model, self._out), self.model.num_timesteps, self._spent)
            )

    def _on_step(self) -> bool:
        return len(self.kept) < len(_KEPT_AT)


class _Sampling:
    """A frozen `MlpPolicy` that samples, like the other methods' bots. As a model, it would take its likeliest move."""

    observations, observation_version, remembers = "float32", 2, False

    def __init__(self, model: Any) -> None:
        self._policy = model.policy_class(model.observation_space, model.action_space, lambda _: 0)
        self._policy.load_state_dict(model.policy.state_dict())
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        self._random = np.random.default_rng(seed)

    @torch.no_grad()
    def _logits(self, observations: NDArray[np.float32], masks: NDArray[Any]) -> NDArray[np.float64]:
        """Return (n, 59) logits at the temperature, with -inf where an action is not legal."""
        logits = self._policy.get_distribution(torch.tensor(observations)).distribution.logits
        return np.where(masks, logits.double().numpy() / _TEMPERATURE, -np.inf)

    def probabilities(self, observations: NDArray[np.float32], masks: NDArray[Any]) -> Any:
        return torch.from_numpy(self._logits(observations, masks)).softmax(dim=1).numpy()

    def act_batch(self, observations: NDArray[np.float32], masks: NDArray[Any]) -> Any:
        return (self._logits(observations, masks) + self._random.gumbel(size=masks.shape)).argmax(axis=1)

    def act(self, view: View) -> int:
        scaled = observation.scaled(observation.layout(2).converted(view.observation[None], "MlpPolicy"))
        return int(self.act_batch(scaled, view.action_mask[None])[0])


def _frozen(model: Any, out: Path) -> Any:
    if not isinstance(model.policy, EightsPolicy):
        return _Sampling(model)
    out.mkdir(parents=True, exist_ok=True)
    export(
        model, file := out / f"{model.num_timesteps}.safetensors", overwrite=True, temperature=_TEMPERATURE
    )
    return str(file)


def _with_sb3(method: str, task: str, seconds: float, seed: int, rate: float, out: Path) -> list[Checkpoint]:
    torch.set_num_threads(1)
    policy: Any = EightsPolicy if method == "EightsPolicy" else method

    def model(schedule: Any) -> MaskablePPO:
        # The opponent of the first hands, before there is a copy, must teach it nothing.
        envs = EightsVecEnv(512, RULES[task], "uniform", skip_forced=True, observation_version=2)
        return MaskablePPO(
            policy, envs, **PPO_SETTINGS | {"learning_rate": schedule}, seed=seed, device="cpu"
        )

    def self_play() -> SelfPlayCallback:
        return SelfPlayCallback(every=25_000, pool_size=2, others=_OTHERS[task])

    model(rate).learn(1, self_play())  # compiles, off the clock
    budget = _Budget(seconds, rate, out)
    model(lambda _: budget.rate()).learn(10**12, [budget, self_play()])
    return budget.kept
