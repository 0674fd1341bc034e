"""What a stage holds while it trains: its network, league and progress, and the weights that the arena likes best."""

from collections.abc import Callable
from time import monotonic, process_time
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from eights_agents import arena
from eights_agents._policy import ModelConfig, PolicyAgent, Weights
from eights_env._support import keyed_rng
from eights_train._checkpoint import Checkpoint, Progress
from eights_train._fused import FusedNetwork
from eights_train._league import League
from eights_train._league_policy import TeamAdam
from eights_train._network import PolicyNetwork
from eights_train._planning import starting_tensors
from eights_train._recipe import Stage
from eights_train._workers import Team

_JUDGED_TABLES = 4  # the likeliest of the mix


class Job(NamedTuple):
    """All that a process needs to train a stage."""

    stage: Stage
    seed: int
    config: ModelConfig
    find: Callable[[str], Any]  # makes a new agent from a name in the recipe
    saved: Checkpoint | None = None
    seconds: float | None = None  # a time limit, which takes the place of the stage's steps
    cpu_time: bool = False  # the limit is on the team's processor time, not the wall clock's
    device: str = "cpu"


class StageState:
    """The same in each process of a team, but for `rng`. A seed therefore repeats for a given number of cores."""

    def __init__(self, job: Job, team: Team) -> None:
        stage, saved = job.stage, job.saved
        self.job, self.stage, self.team = job, stage, team
        self.progress = saved.progress if saved else Progress(stage.model_dump(mode="json"))
        self._groups = saved.groups if saved else {}
        self._best = self._groups.get("best")
        # Keyed by name, so that a stage's result does not depend on which others ran before it.
        self._check_seed = int(keyed_rng(job.seed, stage.name, 0).integers(2**62, 2**63 - 2**16)) + team.rank
        self.rng = keyed_rng(job.seed, stage.name, 1, self.progress.steps).spawn(team.size)[team.rank]

        first = self._groups.get("network") or starting_tensors(stage, job.config, job.find)
        widths = job.config.network.widths_of(first) if first else stage.widths
        torch.manual_seed(int(self.rng.integers(2**63)))
        kind = FusedNetwork if job.device == "cpu" else PolicyNetwork
        self.network = kind(widths, job.config.features_version).to(job.device)
        self.network.load_tensors(first or team.gather(self.network.tensors())[0])
        self.league = League(stage, job.config, job.find, self.network.tensors(), self.rng)
        if saved:
            past = [saved.groups[f"past{index}"] for index in range(len(self.league.state()[0]))]
            self.league.restore(past, self.progress.standings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.league.close()

    def adopt(self, optimiser: TeamAdam) -> None:
        """Give it the saved state, if any, and save its state from now on."""
        self._optimiser = optimiser
        if "optimiser" in self._groups:
            optimiser.load_tensors(self._groups["optimiser"])

    def scheduled(self, first_and_last: tuple[float, float]) -> float:
        return float(np.interp(self.progress.fraction, (0, 1), first_and_last))

    def start_clock(self) -> None:
        self.team.gather(None)
        self._last_reading = monotonic(), process_time()

    def read_clock(self) -> None:
        """Add the team's time since the last reading, and work out how much of the stage is done."""
        job, progress, now = self.job, self.progress, (monotonic(), process_time())
        wall, cpu = np.transpose(self.team.gather(np.subtract(now, self._last_reading)))
        self._last_reading = now
        progress.cpu_seconds += float(cpu.sum())
        progress.seconds += float(cpu.sum() if job.cpu_time else wall.max())
        done = progress.seconds / job.seconds if job.seconds else progress.steps / self.stage.steps
        progress.fraction = min(done, 1)

    def check_is_due(self) -> bool:
        return int(self.progress.fraction * self.stage.checks) > self.progress.checks

    def check(self) -> dict[str, float]:
        """Play each judge in the arena, on deals kept for this, and keep the weights whose worst result is best."""
        self.progress.checks = int(self.progress.fraction * self.stage.checks)
        tensors, mix = self.network.tensors(), self.stage.table_mix()
        tables = sorted(mix, key=lambda rules: -mix[rules])[:_JUDGED_TABLES]
        games = max(self.stage.check_games // len(tables) // self.team.size, 1)
        rates = {}
        for judge in self.stage.judges:
            results = []
            for rules in tables:
                bot = PolicyAgent(self.stage.weights(tensors, self.job.config))
                seats = [bot, *(self.job.find(judge) for _ in range(rules.players - 1))]
                results.append(arena.run(seats, rules, games=games, seed=self._check_seed).agents[0].win_rate)
            rates[f"arena/{judge}"] = float(np.mean(self.team.gather(results)))
        if self.progress.best_score is None or min(rates.values()) >= self.progress.best_score:
            self.progress.best_score, self._best = min(rates.values()), tensors
        self.read_clock()
        return rates

    def result(self) -> Weights:
        """The best weights checked, or the latest if there has been no check."""
        tensors, made = self._best or self.network.tensors(), self.progress
        cost = {"steps": made.steps, "cpu_seconds": made.cpu_seconds}
        return self.stage.weights(tensors, self.job.config, stage=made.stage, seed=self.job.seed, **cost)

    def checkpoint(self) -> Checkpoint:
        past, self.progress.standings = self.league.state()
        groups = {"network": self.network.tensors(), "optimiser": self._optimiser.tensors()}
        groups |= {f"past{index}": tensors for index, tensors in enumerate(past)}
        return Checkpoint(self.progress, groups | ({"best": self._best} if self._best else {}))
