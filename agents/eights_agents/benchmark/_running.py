"""Taking agents through a suite."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import eights_env
from eights_agents import arena
from eights_agents._exact.exploiting import measured
from eights_agents._exact.tree import Tree
from eights_agents._loading import player_for
from eights_agents._outside.command import MOVE_SECONDS
from eights_agents._outside.specs import Spec
from eights_agents.arena._parts import (
    MAX_WORKERS,
    Given,
    entrants_for,
    gains_from_batches,
    run_in_units,
)
from eights_agents.benchmark._result import Result
from eights_agents.benchmark._scores import Measure, Score, over_panel
from eights_agents.benchmark._suites import LATEST, SUITES, Pairing, Task
from eights_agents.benchmark._wording import STOPPED
from eights_env._support import (
    MAX_NAME,
    InputError,
    one_of,
    positive_number,
    printable,
    quoted,
    warn,
    whole_number,
)

Progress = Callable[[int, int], object]


class _Entry(NamedTuple):
    method: str
    name: str
    agent: Any  # as it was given


def run(
    agents: Iterable[Given] | Mapping[str, Given | Sequence[Given]],
    tasks: Iterable[str] | str | None = None,
    *,
    suite: str = LATEST,
    workers: int = 1,
    move_timeout: float = MOVE_SECONDS,
    allow_pickle: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Score agents, given as for the arena, on all of a suite's tasks or on those named.

    A mapping groups them: `{"ppo": [seed_0, seed_1, seed_2]}`. A task that an agent cannot play becomes a gap.
    `progress` is told the games played and the most there will be. Ctrl-C raises `Interrupted`, in whose
    `result` the tasks that had not ended are gaps.
    """
    suite = one_of("the suite", suite, SUITES)
    chosen, entries = _chosen(SUITES[suite], tasks), _entries(agents, allow_pickle)
    settings: dict[str, Any] = {
        "workers": whole_number("workers", workers, 0, MAX_WORKERS),
        "move_timeout": positive_number("move_timeout", move_timeout),
        "allow_pickle": allow_pickle,
    }
    refusals = [_refusals(entry, chosen, allow_pickle) for entry in entries]  # and any that fails to load
    # Task by task, so that each tree is walked once and only one is held.
    work = [(task, index) for task in chosen for index in range(len(entries))]
    games = [sum(each.games for each in task.panel) * (task.name not in refusals[at]) for task, at in work]
    scorer, scores, stopped = _Scorer(settings, progress, sum(games)), list[list[Score]](), False
    try:
        for task, index in work:
            entry, refusal = entries[index], refusals[index].get(task.name)
            scorer.played = sum(games[: len(scores)])
            scores.append([_blank(entry, task, gap=refusal)] if refusal else scorer.scores(entry, task))
    except KeyboardInterrupt:
        stopped = True
        for task, index in work[len(scores) :]:
            scores.append([_blank(entries[index], task, gap=refusals[index].get(task.name, STOPPED))])
    by_agent = (
        score for index in range(len(entries)) for own in scores[index :: len(entries)] for score in own
    )
    result = Result(suite, eights_env.__version__, not stopped, tuple(by_agent))
    if stopped:
        raise arena.Interrupted(result)
    return result


def _chosen(suite: tuple[Task, ...], tasks: Iterable[str] | str | None) -> tuple[Task, ...]:
    if tasks is None:
        return suite
    listed = tasks if isinstance(tasks, Iterable) and not isinstance(tasks, str) else [tasks]
    names = {one_of("a task", name, [task.name for task in suite]) for name in listed}
    if not names:
        raise InputError("name at least one task")
    return tuple(task for task in suite if task.name in names)


def _entries(agents: Iterable[Given] | Mapping[str, Any], allow_pickle: bool) -> list[_Entry]:
    methods: list[str | None]
    if isinstance(agents, Mapping):
        groups = {name: own if isinstance(own, list | tuple) else [own] for name, own in agents.items()}
        for name, own in groups.items():
            if not (isinstance(name, str) and 0 < len(name.strip()) <= MAX_NAME and own):
                raise InputError(f"a method needs a name and an agent, not {quoted(name)}: {quoted(own)}")
        given = [agent for own in groups.values() for agent in own]
        methods = [printable(name) for name, own in groups.items() for _ in own]
    elif isinstance(agents, Iterable) and not isinstance(agents, str):
        given = list(agents)
        methods = [None] * len(given)
    else:
        raise InputError(f"agents must be a list, or a mapping from methods to lists, not {quoted(agents)}")
    entrants = entrants_for(given, None, allow_pickle)
    sources = [_identity(each.source, agent) for each, agent in zip(entrants, given, strict=True)]
    names, entries = [each.name for each in entrants], []
    for at, (method, name) in enumerate(zip(methods, names, strict=True)):
        # It would pass for a second seed, and narrow the interval.
        if (method, sources[at]) in zip(methods[:at], sources, strict=False):
            raise InputError(f"the agent {name} is given twice")
        alike = [index for index, other in enumerate(names) if (methods[index], other) == (method, name)]
        label = f"{name} #{alike.index(at) + 1}" if len(alike) > 1 else name
        entries.append(_Entry(method or label, label, given[at]))
    return entries


def _identity(source: object, given: object) -> object:
    if not isinstance(source, Spec):
        return id(given)
    target = os.path.realpath(source.target) if os.path.isabs(source.target) else source.target  # noqa: PTH117
    return target, source.attribute, source.arguments


def _refusals(entry: _Entry, tasks: Sequence[Task], allow_pickle: bool) -> dict[str, str]:
    """By task, why the agent cannot play it. A slow one is told so now."""
    refusals = {}
    with player_for(entry.agent, allow_pickle) as player:
        for task in tasks:
            try:
                player.check(task.rules)
            except InputError as error:
                refusals[task.name] = str(error)
        if not gains_from_batches(player) and len(refusals) < len(tasks):
            warn(
                f"{entry.name} is asked for one move at a time, so a task can take minutes, or hours if it is slow. "
                "An act_batch that decides many at once is far faster"
            )
    return refusals


def _blank(entry: _Entry, task: Task, **figures: Any) -> Score:
    measure: Measure = "exploitability" if task.samples else "win_rate"
    return Score(entry.method, entry.name, task.name, None, measure, **figures)


class _Scorer:
    def __init__(self, settings: dict[str, Any], progress: Progress | None, most: int) -> None:
        self._settings, self._progress, self._most, self.played = settings, progress, most, 0
        self._tree: Tree | None = None

    def scores(self, entry: _Entry, task: Task) -> list[Score]:
        """The task's own, and then one for each opponent."""
        self._report(0)
        try:
            pairings = list(self._pairings(entry, task))
            own = self._exploitability(entry, task) if task.samples else over_panel(pairings)
        except InputError as error:  # one agent's failure must not cost the others their figures
            return [_blank(entry, task, gap=str(error))]
        return [own, *pairings]

    def _exploitability(self, entry: _Entry, task: Task) -> Score:
        if self._tree is None or self._tree.rules != task.rules:
            self._tree = Tree(task.rules)
        with player_for(
            entry.agent, self._settings["allow_pickle"], self._settings["move_timeout"]
        ) as player:
            found = measured(player, self._tree, task.samples)
        return _blank(entry, task, value=found.exploitability, held_out=found.held_out)

    def _pairings(self, entry: _Entry, task: Task) -> Iterator[Score]:
        for pairing in task.panel:
            result = self._play(entry, task, pairing)
            self.played += pairing.games
            own, row = result.agents[0], partial(Score, entry.method, entry.name, task.name, pairing.opponent)
            # Its exploitability is measured in this process, where a Python bot that hangs cannot be stopped.
            if task.samples and own.forfeits_by_cause["timeout"]:
                raise InputError(
                    f"{entry.name} overran the move timeout of {self._settings['move_timeout']:g} s in its games, "
                    "so it was not asked in every state"
                )
            yield row(
                "win_rate",
                own.win_rate,
                *own.interval,
                games=own.games,
                hands=own.hands,
                stalled_hands=own.stalled_hands,
                forfeits=own.forfeits,
            )

    def _play(self, entry: _Entry, task: Task, pairing: Pairing) -> arena.Result:
        table = [entry.agent, *[pairing.opponent] * (task.rules.players - 1)]
        return run_in_units(
            table,
            task.rules,
            pairing.games,
            pairing.seed,
            pairing.unit,
            progress=lambda played, _: self._report(played),
            **self._settings,
        )

    def _report(self, more: int) -> None:
        if self._progress:
            self._progress(self.played + more, self._most)
