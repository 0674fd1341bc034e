"""One stage of training, from its first rollout to the weights that the arena likes best."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from eights_agents import arena
from eights_agents._policy import PolicyAgent, Tensors, Weights
from eights_env._support import InputError, keyed_rng
from eights_train._checkpoint import Checkpoint, Progress
from eights_train._league import League
from eights_train._ppo import Learner
from eights_train._recipe import DESIGN, Stage
from eights_train._rollout import Rollout, joined
from eights_train._selfplay import SelfPlay

_JUDGED_TABLES = 4  # the likeliest of the mix
_FEWEST_GAMES = 256  # for an actor; with fewer, threads would only queue for the interpreter


class Limit(NamedTuple):
    """A time limit, which takes the place of a stage's steps."""

    seconds: float
    clock: Callable[[], float]


class StageRun:
    """`find` makes a new agent from a name in the recipe.

    Each core has an actor: a thread with its own games and its own copy of the league. A seed therefore repeats
    for a given number of cores.
    """

    def __init__(
        self,
        stage: Stage,
        seed: int,
        find: Callable[[str], Any],
        cores: int,
        device: str,
        saved: Checkpoint | None,
    ) -> None:
        self.stage, self._seed, self._find = stage, seed, find
        self.progress = saved.progress if saved else Progress(stage.model_dump(mode="json"))
        actors = max(min(cores, stage.games // _FEWEST_GAMES), 1)
        # Keyed by name, so that a stage's result does not depend on which others ran before it.
        self._check_seed = int(keyed_rng(seed, stage.name, 0).integers(2**62, 2**63))
        for_learner, *streams = keyed_rng(seed, stage.name, 1, self.progress.steps).spawn(1 + 2 * actors)

        first = saved.groups["network"] if saved else starting_tensors(stage, find)
        shaped = (
            stage if first is None else stage.model_copy(update={"widths": DESIGN.network.widths_of(first)})
        )
        self._learner = Learner(shaped, int(for_learner.integers(2**63)), device)
        if first is not None:
            self._learner.network.load_tensors(first)
        self._leagues = [League(stage, find, self._learner.network.tensors(), rng) for rng in streams[::2]]
        self._best = saved.groups.get("best") if saved else None
        if saved:
            self._learner.load_optimiser_tensors(saved.groups["optimiser"])
            past = [saved.groups[f"past{index}"] for index in range(len(self._leagues[0].state()[0]))]
            for league in self._leagues:
                league.restore(past, self.progress.standings)
        share = stage.model_copy(update={"games": stage.games // actors, "rollout": stage.rollout // actors})
        self._actors = [
            SelfPlay(share, league, rng) for league, rng in zip(self._leagues, streams[1::2], strict=True)
        ]

    def rounds(self, limit: Limit | None) -> Iterator[dict[str, float]]:
        """Train, yielding measurements after each update; the run can be saved at any yield.

        Playing and learning take turns. Overlapping them makes rollouts one update stale, which about doubles
        the decisions needed to reach a given strength.
        """
        stage, progress = self.stage, self.progress
        with ThreadPoolExecutor(len(self._actors)) as pool:
            rollout = self._collect(pool)  # off the clock, since it may have to compile
            clock = limit.clock if limit else time.monotonic
            started, cpu_started = clock() - progress.seconds, time.process_time() - progress.cpu_seconds
            while progress.fraction < 1:
                measured = self._learner.update(rollout, progress.fraction)
                before, progress.steps = progress.steps, progress.steps + len(rollout.usable)
                rollout = self._collect(pool)

                if progress.steps // stage.snapshot_every > before // stage.snapshot_every:
                    for league in self._leagues:
                        league.add_snapshot(self._learner.network.tensors())
                elapsed = clock() - started
                progress.fraction = min(elapsed / limit.seconds if limit else progress.steps / stage.steps, 1)
                if int(progress.fraction * stage.checks) > progress.checks:
                    progress.checks = int(progress.fraction * stage.checks)
                    measured |= self._check()
                progress.seconds, progress.cpu_seconds = clock() - started, time.process_time() - cpu_started
                rates = {f"league/{name}": rate for name, rate in self._leagues[0].win_rates().items()}
                yield measured | rates | {"games/stalled": self._actors[0].stalled}

    def _collect(self, pool: Executor) -> Rollout:
        tensors = self._learner.network.tensors()
        others = [pool.submit(actor.collect, tensors) for actor in self._actors[1:]]
        return joined([self._actors[0].collect(tensors), *(other.result() for other in others)])

    def _check(self) -> dict[str, float]:
        """Play each judge in the arena, on deals kept for this, and keep the weights whose worst result is best."""
        tensors, mix = self._learner.network.tensors(), self.stage.table_mix()
        tables = sorted(mix, key=lambda rules: -mix[rules])[:_JUDGED_TABLES]
        games = max(self.stage.check_games // len(tables), 1)
        rates = {}
        for judge in self.stage.judges:
            results = []
            for rules in tables:
                bot = PolicyAgent(self.stage.weights(tensors))
                seats = [bot, *(self._find(judge) for _ in range(rules.players - 1))]
                results.append(arena.run(seats, rules, games=games, seed=self._check_seed).agents[0].win_rate)
            rates[f"arena/{judge}"] = float(np.mean(results))
        if self.progress.best_score is None or min(rates.values()) >= self.progress.best_score:
            self.progress.best_score, self._best = min(rates.values()), tensors
        return rates

    def result(self) -> Weights:
        """The best weights checked, or the latest if there has been no check."""
        tensors, made = self._best or self._learner.network.tensors(), self.progress
        cost = {"steps": made.steps, "cpu_seconds": made.cpu_seconds}
        return self.stage.weights(tensors, stage=made.stage, seed=self._seed, **cost)

    def checkpoint(self) -> Checkpoint:
        past, self.progress.standings = self._leagues[0].state()
        groups = {"network": self._learner.network.tensors(), "optimiser": self._learner.optimiser_tensors()}
        groups |= {f"past{index}": tensors for index, tensors in enumerate(past)}
        return Checkpoint(self.progress, groups | ({"best": self._best} if self._best else {}))


def starting_tensors(stage: Stage, find: Callable[[str], Any]) -> Tensors | None:
    if stage.start is None:
        return None
    agent = find(stage.start)
    if not isinstance(agent, PolicyAgent):
        raise InputError(f"cannot start from {stage.start!r}: it has no weights")
    if agent.weights.design != DESIGN:
        raise InputError(f"cannot start from {stage.start!r}: it has {agent.weights.design}, not {DESIGN}")
    mix = stage.table_mix()
    return agent.weights.network_for(max(mix, key=lambda rules: mix[rules])).tensors
