"""Running a tournament or a comparison from start to finish."""

import math
import os
import secrets
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack, cast

import eights_env
from eights_agents._outside.command import MOVE_SECONDS
from eights_agents.arena._executors import Executor
from eights_agents.arena._executors.tasks import Plays
from eights_agents.arena._play.patience import Notices, dismissed
from eights_agents.arena._play.roster import Given, Roster, entrants_for, listed
from eights_agents.arena._play.sizing import games_in_first_unit, games_in_unit
from eights_agents.arena._play.units import Unit, UnitSizes, units_of
from eights_agents.arena._result import Comparison, Result, result_of
from eights_agents.arena._statistics.run import Setup
from eights_agents.arena._statistics.schedule import schedule_for
from eights_agents.arena._statistics.sequential import SequentialTest
from eights_agents.arena._storage.checkpoint import Checkpoint
from eights_agents.arena._storage.folder import RESULT_FILE
from eights_env import Rules
from eights_env._rules import as_rules
from eights_env._support import (
    MAX_SEED,
    InputError,
    noting_failure,
    positive_number,
    quoted,
    suggestion,
    warn,
    whole_number,
)

MAX_GAMES = 10**12

_Result = TypeVar("_Result", bound=Result)


class RunSettings(TypedDict, total=False):
    names: Iterable[str] | None  # to show in place of the agents' own
    ray: str | None  # the address of a Ray cluster to play on, or "local"
    move_timeout: float  # seconds; 10 by default
    allow_pickle: bool  # load .zip models, which can run code
    show_output: bool  # pass on what bots print, to standard error
    out: str | os.PathLike[str] | None  # a folder for the result, from which the same call resumes
    record: str | os.PathLike[str] | None  # a file for every match
    overwrite: bool  # replace `record`, or another run in `out`
    progress: Callable[[int, int], object] | None  # called with the games played and the most there will be


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run. `result` holds what had been measured, in the form that the run returns."""

    def __init__(self, result: Any) -> None:
        super().__init__(result)
        self.result = result


class NotSaved(OSError):
    """A run ended, but an output could not be written. `result` holds what was measured."""

    result: Result


def run(
    agents: Iterable[Given],
    rules: Rules | str | None = None,
    games: int = 1000,
    seed: int | None = None,
    workers: int = 1,
    *,
    against: Iterable[Given] | None = None,
    **options: Unpack[RunSettings],
) -> Result:
    """Play `games` matches, rounded up to whole rotations, among agents given as objects or as for `load`.

    A seed gives the same result with any number of `workers`; 0 uses every core. With `against`, each agent
    plays only that panel, which follows the agents in the result. docs/arena.md lists the other arguments.
    """
    games = whole_number("games", games, 1, MAX_GAMES)
    panel = [] if against is None else listed("against", against)
    everyone = [*listed("agents", agents), *panel]
    if against is not None and not 0 < len(panel) < len(everyone):
        raise InputError("a gauntlet needs at least one agent, and at least one to play against")
    return _run(everyone, as_rules(rules), games, seed, workers, None, options, len(panel))


def run_in_units(
    agents: Iterable[Given],
    rules: Rules,
    games: int,
    seed: int,
    unit_games: int,
    workers: int,
    **options: Unpack[RunSettings],
) -> Result:
    """Play as `run` does, with a fixed size of batched unit. That size decides the bots' random choices."""
    return _run(agents, rules, games, seed, workers, None, options, unit_games=unit_games)


def compare(
    a: Given,
    b: Given,
    rules: Rules | str | None = None,
    margin: float = 0.02,
    error: float = 0.05,
    max_games: int = 1_000_000,
    seed: int | None = None,
    workers: int = 1,
    **options: Unpack[RunSettings],
) -> Comparison:
    """Play until it is clear that `a` wins more than half, or less, or within `margin` of half.

    The chance of a wrong verdict is at most `error`. At a larger table the two share the seats equally.
    """
    test = SequentialTest(positive_number("margin", margin, 0.5), positive_number("error", error, 0.5))
    games = whole_number("max_games", max_games, 1, MAX_GAMES)
    return cast(Comparison, _run([a, b], as_rules(rules), games, seed, workers, test, options))


def _run(
    agents: Iterable[Given],
    rules: Rules,
    games: int,
    seed: int | None,
    workers: int,
    test: SequentialTest | None,
    settings: RunSettings,
    panel: int = 0,
    unit_games: int | None = None,
) -> Result:
    refuse_unknown(settings, RunSettings.__optional_keys__)
    executor = Executor(workers, settings.get("ray"))
    seed = None if seed is None else whole_number("seed", seed, 0, MAX_SEED)
    move_timeout = positive_number("move_timeout", settings.get("move_timeout", MOVE_SECONDS))
    entrants = entrants_for(agents, settings.get("names"), settings.get("allow_pickle", False))
    schedule = schedule_for(len(entrants), rules.players, panel)
    progress = settings.get("progress") or (lambda played, most: None)
    checkpoint = Checkpoint(settings.get("out"), settings.get("record"), settings.get("overwrite", False))

    echo = settings.get("show_output", False)
    with closing(checkpoint), Roster(entrants, rules, move_timeout, echo, panel) as roster:
        batched = roster.load_all()
        if seed is None:
            seed = (
                secrets.randbits(52) if checkpoint.seed is None else checkpoint.seed
            )  # exact in any reader of JSON
        setup = Setup(
            eights_env.__version__, rules, seed, roster.names, schedule.deals_for(games), test, panel
        )
        checkpoint.open(setup, roster, _unit_sizes(roster, batched, games, test, schedule.legs, unit_games))

        def decided() -> bool:
            progress(checkpoint.state.deals * schedule.legs, setup.deals * schedule.legs)
            return test is not None and test.verdict(checkpoint.state.tally.shares) != "undecided"

        interrupted = False
        try:
            if not decided():
                with closing(_play_rest(checkpoint, roster, setup, batched, executor)) as plays:
                    for _ in plays:
                        if decided():
                            break
        except KeyboardInterrupt:
            interrupted = True
        result, out = result_of(checkpoint.finish()), settings.get("out")
        if out is not None and result.complete:
            with noting_failure(Path(out, RESULT_FILE), checkpoint.failures):
                result.save(Path(out, RESULT_FILE), overwrite=True)
        return return_or_raise(result, checkpoint.failures, interrupted)


def return_or_raise(result: _Result, failures: list[str], interrupted: bool) -> _Result:
    """Return a result, or raise it in Interrupted after Ctrl-C, or in NotSaved if an output failed."""
    if interrupted:
        for failure in failures:
            warn(failure)
        raise Interrupted(result) from None
    if failures:
        error = NotSaved("; ".join(failures))
        error.result = result
        raise error
    return result


def refuse_unknown(settings: Iterable[str], known: frozenset[str]) -> None:
    for name in set(settings) - known:
        raise TypeError(f"unknown argument {quoted(name)}{suggestion(name, known)}")


def _unit_sizes(
    roster: Roster, batched: bool, games: int, test: SequentialTest | None, legs: int, fixed: int | None
) -> UnitSizes:
    if batched and fixed:
        return UnitSizes(math.ceil(fixed / legs), math.ceil(fixed / legs))
    if test:  # a close comparison takes about this many
        games = int(min(games, (2 / max(test.margin, 1e-6)) ** 2))
    most = games_in_unit(roster, batched, games)
    first = games_in_first_unit(roster, games, most, comparing=test is not None)
    return UnitSizes(math.ceil(first / legs), math.ceil(most / legs))


def _play_rest(
    checkpoint: Checkpoint, roster: Roster, setup: Setup, batched: bool, executor: Executor
) -> Plays:
    """Play the deals that are left, and yield each unit once it is in the checkpoint."""
    notices = Notices(roster.names)
    roster.on_forfeit = notices.forfeit
    while (first := checkpoint.state.deals) < setup.deals:
        absent = dismissed(checkpoint.state.patience, checkpoint.state.tally)
        notices.dismissal(absent)
        rest = Unit(setup.seed, first, setup.deals - first, batched, bool(checkpoint.record), absent)
        with closing(executor.play(units_of(rest, checkpoint.unit_sizes), roster)) as plays:
            for played in plays:
                checkpoint.add(played)
                for agent, forfeit in played.tally.forfeits.items():
                    notices.forfeit(agent, forfeit.reason)
                yield played
                if checkpoint.state.patience.count(0) > len(absent):
                    break  # the units under way would still ask it
