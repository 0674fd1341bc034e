"""Taking agents through a suite."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import eights_env
from eights_agents._llm import ModelPlayer, announce_requests, choices_in_match
from eights_agents._loading import player_for
from eights_agents._outside.command import MOVE_SECONDS
from eights_agents._outside.specs import Spec
from eights_agents.arena._parts import (
    MAX_WORKERS,
    Given,
    entrants_for,
    fingerprint,
    gains_from_batches,
    stopped,
)
from eights_agents.benchmark._measuring import Entry, Scorer
from eights_agents.benchmark._result import Result
from eights_agents.benchmark._scores import Score
from eights_agents.benchmark._store import Store
from eights_agents.benchmark._suites import LATEST, SUITES, Task
from eights_agents.benchmark._wording import STOPPED
from eights_env._agent import RunStopped
from eights_env._support import (
    MAX_NAME,
    InputError,
    locked_folder,
    one_of,
    positive_number,
    printable,
    quoted,
    warn,
    whole_number,
)

Progress = Callable[[int, int], object]


def run(
    agents: Iterable[Given] | Mapping[str, Given | Sequence[Given]],
    tasks: Iterable[str] | str | None = None,
    *,
    suite: str = LATEST,
    workers: int = 1,
    move_timeout: float = MOVE_SECONDS,
    allow_pickle: bool = False,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Result:
    """Score agents, given as for the arena, on all of a suite's tasks or on those named.

    A mapping groups them: `{"ppo": [seed_0, seed_1, seed_2]}`. A task that an agent cannot play becomes a gap.
    The folder `out` keeps what has been measured, and a later call reuses it for each agent that is unchanged.
    `progress` is told the games and positions played, and the most there will be. Ctrl-C raises `Interrupted`,
    in whose `result` the tasks that had not ended are gaps.
    """
    suite = one_of("the suite", suite, SUITES)
    chosen, entries = _chosen(SUITES[suite], tasks), _entries(agents, allow_pickle)
    workers = whole_number("workers", workers, 0, MAX_WORKERS)
    scorer = Scorer(workers, positive_number("move_timeout", move_timeout), allow_pickle)
    gaps = [_refusals(entry, chosen, scorer) for entry in entries]
    # Task by task, so that each tree is walked once and only one is held.
    work = [(task, at) for task in chosen for at in range(len(entries)) if task.name not in gaps[at]]
    measured: dict[tuple[str, int], list[Score]] = {}
    done, most = 0, sum(task.size for task, _ in work)
    stop: BaseException | None = None

    def report(more: int) -> None:
        if progress:
            progress(done + more, most)

    with nullcontext() if out is None else locked_folder(out, ["*/*.json"]) as folder:
        if folder:
            entries = [_with_store(entry, folder, suite, scorer) for entry in entries]
        try:
            for task, at in work:
                report(0)
                try:
                    measured[task.name, at] = scorer.scores(entries[at], task, report)
                except RunStopped:
                    raise
                except InputError as error:  # one agent's failure must not cost the others their figures
                    gaps[at][task.name] = str(error)
                done += task.size
        except (KeyboardInterrupt, RunStopped) as error:
            stop = error
    scores = list[Score]()
    for at, entry in enumerate(entries):
        for task in chosen:
            gap = entry.score(task, gap=gaps[at].get(task.name, STOPPED))
            scores += measured.get((task.name, at), [gap])
    result = Result(suite, eights_env.__version__, not stop, tuple(scores))
    if stop:
        raise stopped(stop, result, folder) from None
    return result


def _chosen(suite: tuple[Task, ...], tasks: Iterable[str] | str | None) -> tuple[Task, ...]:
    if tasks is None:
        return suite
    listed = tasks if isinstance(tasks, Iterable) and not isinstance(tasks, str) else [tasks]
    names = {one_of("a task", name, [task.name for task in suite]) for name in listed}
    if not names:
        raise InputError("name at least one task")
    return tuple(task for task in suite if task.name in names)


def _entries(agents: Iterable[Given] | Mapping[str, Any], allow_pickle: bool) -> list[Entry]:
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
    if not given:
        raise InputError("name at least one agent")
    entrants = [entrants_for([agent], None, allow_pickle)[0] for agent in given]  # more than one arena seats
    sources = [_identity(each.source, agent) for each, agent in zip(entrants, given, strict=True)]
    names, entries = [each.name for each in entrants], []
    for at, (method, name) in enumerate(zip(methods, names, strict=True)):
        # It would pass for a second seed, and narrow the interval.
        if (method, sources[at]) in zip(methods[:at], sources, strict=False):
            raise InputError(f"the agent {name} is given twice")
        alike = [index for index, other in enumerate(names) if (methods[index], other) == (method, name)]
        label = f"{name} #{alike.index(at) + 1}" if len(alike) > 1 else name
        entries.append(Entry(method or label, label, given[at]))
    return entries


def _identity(source: object, given: object) -> object:
    """Return a value that is equal for two spellings of one agent."""
    if not isinstance(source, Spec):
        return id(given)
    target = os.path.realpath(source.target) if os.path.isabs(source.target) else source.target  # noqa: PTH117
    paths = source.paths()
    arguments = {
        name: os.path.realpath(each) if each in paths else each for name, each in source.arguments.items()
    }
    return target, source.attribute, arguments


def _refusals(entry: Entry, tasks: Sequence[Task], scorer: Scorer) -> dict[str, str]:
    """Load the agent, and return the reason for each task that it cannot play. Warn if it will be slow."""
    refusals = {}
    with player_for(entry.agent, scorer.allow_pickle, scorer.move_timeout, tasks[0].rules) as player:
        for task in tasks:
            try:
                player.check(task.rules)
            except InputError as error:
                refusals[task.name] = str(error)
        if isinstance(player, ModelPlayer):
            requests = (task.positions or task.size * choices_in_match(task.rules) for task in tasks)
            # Unless its answers never vary, each state is sampled in both chairs.
            most = [2 * task.samples * scorer.tree(task).information_states for task in tasks if task.samples]
            announce_requests(entry.name, sum(requests) + sum(most), at_most=bool(most))
        elif not gains_from_batches(player) and any(
            task.panel and task.name not in refusals for task in tasks
        ):
            warn(
                f"{entry.name} is asked for one move at a time, so a task can take minutes, or hours if it is slow. "
                "An act_batch that decides many at once is far faster, and --tasks positions needs few moves"
            )
    return refusals


def _with_store(entry: Entry, out: Path, suite: str, scorer: Scorer) -> Entry:
    agent = fingerprint(entry.agent, eights_env.Rules(), scorer.allow_pickle)
    identity = {"suite": suite, "agent": agent, "move_timeout": scorer.move_timeout}
    return entry._replace(store=Store.of(out, entry.name, identity))
