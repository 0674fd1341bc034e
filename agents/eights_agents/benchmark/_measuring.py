"""Measuring one agent on one task."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, NamedTuple

from eights_agents import exact
from eights_agents._llm import ModelPlayer, Usage
from eights_agents._loading import player_for
from eights_agents.arena._parts import NotSaved, run_in_units, wins_by_block
from eights_agents.benchmark._answering import answers
from eights_agents.benchmark._positions import KINDS, benchmark_positions
from eights_agents.benchmark._scores import Score, over_panel, over_positions
from eights_agents.benchmark._store import Store
from eights_agents.benchmark._suites import Pairing, Task
from eights_env._support import warn

Report = Callable[[int], object]  # is told how many of a task's games or positions are done

_SECONDS_BETWEEN_SAVES = 1.0


class Entry(NamedTuple):
    """An agent in a run."""

    method: str
    name: str
    agent: Any  # as it was given
    store: Store = Store()

    def score(self, task: Task, opponent: str | None = None, **figures: Any) -> Score:
        measure = "win_rate" if opponent else task.measure
        if "usage" in figures:  # as it is stored
            figures["usage"] = Usage(**figures["usage"])
        return Score(self.method, self.name, task.name, opponent, measure, **figures)


@dataclass
class Scorer:
    """Measures agents with one run's settings. It keeps the last game tree that it walked."""

    workers: int
    move_timeout: float
    allow_pickle: bool
    _tree: exact.Tree | None = None

    def scores(self, entry: Entry, task: Task, report: Report) -> list[Score]:
        """Return the task's own score, and then one for each opponent or kind of decision."""
        if task.positions:
            return self._regrets(entry, task, report)
        rows, done = [], 0
        for pairing in task.panel:
            play = partial(self._games, entry, task, pairing, report, done)
            rows.append(entry.score(task, pairing.opponent, **entry.store.kept(_step(task, pairing), play)))
            done += pairing.games
        if not task.samples:
            return over_panel(rows)
        figures = entry.store.kept(task.name, partial(self._exploitability, entry, task))
        return [entry.score(task, **figures), *over_panel(rows)[1:]]

    def tree(self, task: Task) -> exact.Tree:
        if self._tree is None or self._tree.rules != task.rules:
            self._tree = exact.Tree(task.rules)
        return self._tree

    def _exploitability(self, entry: Entry, task: Task) -> dict[str, Any]:
        tree = self.tree(task)
        with self._player(entry, task) as (player, usage):
            found = exact.exploitability(player, tree, samples=task.samples)
        return {"value": found.exploitability, "held_out": found.held_out, **usage}

    @contextmanager
    def _player(self, entry: Entry, task: Task) -> Iterator[tuple[Any, dict[str, Any]]]:
        """Yield the agent's player, and figures that get a language model's usage when the block ends."""
        with player_for(entry.agent, self.allow_pickle, self.move_timeout, task.rules) as player:
            if isinstance(player, ModelPlayer):
                player.keep_transcript(entry.store.folder)
            yield player, (figures := dict[str, Any]())
            if isinstance(player, ModelPlayer):
                figures["usage"] = asdict(player.take_usage())

    def _games(self, entry: Entry, task: Task, pairing: Pairing, report: Report, done: int) -> dict[str, Any]:
        out = entry.store.folder and entry.store.folder / _step(task, pairing)
        try:
            result = run_in_units(
                [entry.agent, *[pairing.agent] * (task.rules.players - 1)],
                task.rules,
                pairing.games,
                pairing.seed,
                pairing.unit,
                self.workers,
                move_timeout=self.move_timeout,
                allow_pickle=self.allow_pickle,
                progress=lambda played, _: report(done + played),
                out=out,
                # An unfinished run resumes even so, and a damaged one starts again.
                overwrite=not (out and (out / "result.json").exists()),
            )
        except NotSaved as error:
            warn(str(error))
            result = error.result
        own = result.agents[0]
        counts = {name: getattr(own, name) for name in ("games", "hands", "stalled_hands", "forfeits")}
        counts |= {"usage": asdict(own.usage)} if own.usage else {}
        low, high = own.interval
        return {"value": own.win_rate, "low": low, "high": high, "blocks": wins_by_block(result), **counts}

    def _regrets(self, entry: Entry, task: Task, report: Report) -> list[Score]:
        positions, saved = benchmark_positions(task.positions), time.monotonic()
        with self._player(entry, task) as (player, usage):
            # A language model starts again from its transcript, which also counts its earlier replies.
            actions: list[int | None] = (
                [] if isinstance(player, ModelPlayer) else entry.store.read(task.name) or []
            )
            try:
                for part in answers(player, positions, len(actions)):
                    actions += part
                    if time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
                        entry.store.write(task.name, actions)
                        saved = time.monotonic()
                    report(len(actions))
            finally:
                entry.store.write(task.name, actions)
        by_kind: dict[str | None, list[tuple[float, bool]]] = {kind: [] for kind in (None, *KINDS)}
        for position, action in zip(positions, actions, strict=True):
            for kind in (None, position.kind):
                by_kind[kind].append((position.regret(action), action is None))
        return [
            over_positions(entry.score(task, kind=kind, **{} if kind else usage), own)
            for kind, own in by_kind.items()
        ]


def _step(task: Task, pairing: Pairing) -> str:
    return f"{task.name}-against-{pairing.opponent}"
