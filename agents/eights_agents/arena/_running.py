"""Running a tournament or a comparison from start to finish."""

import math
import os
import secrets
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack, cast

import eights_env
from eights_agents._outside.command import MOVE_SECONDS
from eights_agents.arena._executors import Executor
from eights_agents.arena._play.roster import Given, Roster, entrants_for, listed
from eights_agents.arena._play.units import Unit, UnitSizes, unit_sizes
from eights_agents.arena._result import Comparison, Result, result_of
from eights_agents.arena._statistics.run import Setup
from eights_agents.arena._statistics.sequential import SequentialTest
from eights_agents.arena._statistics.tally import FORFEITS
from eights_agents.arena._storage.checkpoint import Checkpoint
from eights_agents.arena._storage.folder import RESULT_FILE
from eights_env import Rules
from eights_env import _support as support
from eights_env._agent import CAUSES, Cause, RunStopped
from eights_env._rules import as_rules
from eights_env._support import MAX_SEED, InputError, positive_number, warn, whole_number

MAX_GAMES = 10**12
_ADVICE = "; the replies so far are kept, so repeat the command to go on"

_Result = TypeVar("_Result", bound=Result)


class SharedSettings(TypedDict, total=False):
    names: Iterable[str] | None  # to show in place of the agents' own
    ray: str | None  # the address of a Ray cluster to play on, or "local"
    move_timeout: float | None  # seconds; 10 by default
    allow_pickle: bool  # load .zip models, which can run code
    show_output: bool  # pass on what bots print, to standard error
    record: str | os.PathLike[str] | None  # a file for every match
    overwrite: bool  # replace `record`, or what the folder holds if its settings differ
    progress: Callable[[int, int], object] | None  # called with the games played and the most there will be


class RunSettings(SharedSettings, total=False):
    out: str | os.PathLike[str] | None  # a folder for the result, from which the same call resumes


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
    return _run(everyone, as_rules(rules), games, seed, workers, options, panel=len(panel))


def run_in_units(
    agents: list[Given], rules: Rules, games: int, seed: int, unit_games: int, workers: int, **options: Any
) -> Result:
    """Play as `run` does, with a fixed size of batched unit. That size decides the bots' random choices."""
    return _run(agents, rules, games, seed, workers, cast(RunSettings, options), unit_games=unit_games)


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
    return cast(Comparison, _run([a, b], as_rules(rules), games, seed, workers, options, test))


def _run(
    agents: list[Given],
    rules: Rules,
    games: int,
    seed: int | None,
    workers: int,
    settings: RunSettings,
    test: SequentialTest | None = None,
    panel: int = 0,
    unit_games: int = 0,
) -> Result:
    refuse_unknown(settings, RunSettings.__optional_keys__)
    executor, failures = Executor(workers, settings.get("ray")), list[str]()
    seed = None if seed is None else whole_number("seed", seed, 0, MAX_SEED)
    timeout = settings.get("move_timeout")
    timeout = MOVE_SECONDS if timeout is None else positive_number("move_timeout", timeout)
    entrants = entrants_for(agents, settings.get("names"), settings.get("allow_pickle", False))
    roster = Roster(entrants, rules, timeout, settings.get("show_output", False), panel)
    deals, legs = roster.schedule.deals_for(games), roster.schedule.legs

    with ExitStack() as held, roster:
        out, record = settings.get("out"), settings.get("record")
        checkpoint = Checkpoint(out, record, settings.get("overwrite", False), held)
        if (batched := roster.load_all()) and unit_games:
            sizes = UnitSizes(math.ceil(unit_games / legs), math.ceil(unit_games / legs))
        else:  # a close comparison takes about (2 / margin)² games
            expected = int(min(games, (2 / max(test.margin, 1e-6)) ** 2)) if test else games
            sizes = unit_sizes(roster, batched, expected, comparing=bool(test))
        seed = next(each for each in (seed, checkpoint.seed, random_seed()) if each is not None)
        separate = legs > 1 and not all(roster.may_repeat_deals)
        setup = Setup(eights_env.__version__, rules, seed, roster.names, deals, test, panel, None, separate)
        checkpoint.open(setup, roster, sizes)
        seats = (deals - checkpoint.state.deals) * legs * rules.players / len(entrants)
        roster.prepare_models(checkpoint.folder, 0 if unit_games else seats, at_most=bool(test))
        progress = settings.get("progress")
        stop = until_stopped(lambda: _play(checkpoint, roster, batched, executor, progress), checkpoint.save)
        return deliver(result_of(checkpoint.finish(failures)), checkpoint.folder, failures, stop)


def _play(checkpoint: Checkpoint, roster: Roster, batched: bool, executor: Executor, progress: Any) -> None:
    """Play the deals that are left, or until there is a verdict."""
    setup, legs, dismissed = checkpoint.setup, roster.schedule.legs, dict[int, Cause]()

    def is_over() -> bool:
        tally, _, deals, *_ = checkpoint.state
        if progress:
            progress(deals * legs, setup.deals * legs)
        return deals >= setup.deals or bool(setup.test and setup.test.verdict(tally.shares) != "undecided")

    over = is_over()
    while not over:
        tally, patience, first, *_ = checkpoint.state
        for agent in (agent for agent in roster.agents if not patience[agent] and agent not in dismissed):
            warn(f"{roster.names[agent]} keeps failing, so it forfeits its other games without being asked")
            dismissed[agent] = max(CAUSES, key=lambda cause: tally.counts[FORFEITS + cause][agent])
            roster.unwarned.discard(agent)
        rest = Unit(setup.seed, first, setup.deals - first, batched, bool(checkpoint.record), dict(dismissed))
        with closing(executor.play(checkpoint.unit_sizes.split(rest), roster)) as plays:
            for played in plays:
                checkpoint.add(played)
                # After a dismissal, the units that are under way would still ask the agent.
                if (over := is_over()) or checkpoint.state.patience.count(0) > len(dismissed):
                    break


def until_stopped(play: Callable[[], None], save: Callable[[], None]) -> BaseException | None:
    """Play, and return the Ctrl-C or RunStopped that cut it short. Any other error is raised after a save."""
    try:
        play()
    except (KeyboardInterrupt, RunStopped) as stop:
        return stop
    except BaseException:
        with suppress(OSError, InputError):  # the first error is the one to report
            save()
        raise
    return None


def deliver(result: _Result, folder: Path | None, failures: list[str], stop: BaseException | None) -> _Result:
    """Save a complete result in its folder, and return it. After a `stop` or `failures`, an error carries it."""
    if folder and result.complete:
        with support.noting_failure(folder / RESULT_FILE, failures):
            result.save(folder / RESULT_FILE, overwrite=True)
    if stop:
        for failure in failures:
            warn(failure)
        raise stopped(stop, result, folder) from None
    if failures:
        error = NotSaved("; ".join(failures))
        error.result = result
        raise error
    return result


def stopped(stop: BaseException, result: Any, folder: Path | None) -> BaseException:
    """Return the error that carries what was measured before Ctrl-C or a RunStopped."""
    if not isinstance(stop, RunStopped):
        return Interrupted(result)
    message = str(stop).removesuffix(_ADVICE)  # which a run inside a benchmark has added already
    error = RunStopped(message + _ADVICE if folder else message)
    error.result = result
    return error


def random_seed() -> int:
    return secrets.randbits(52)  # exact in any reader of JSON


def refuse_unknown(settings: Iterable[str], known: frozenset[str]) -> None:
    for name in set(settings) - known:
        raise TypeError(f"unknown argument {support.quoted(name)}{support.suggestion(name, known)}")
