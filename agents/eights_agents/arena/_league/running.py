"""Bringing a league up to date, from start to finish."""

import itertools
import math
import os
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, chdir, closing
from dataclasses import dataclass
from typing import TypedDict, Unpack

from eights_agents.arena._executors import Executor
from eights_agents.arena._league.admission import Admissions
from eights_agents.arena._league.entries import Entry, Source, entries_in, seems_an_entry
from eights_agents.arena._league.opening import open_store, set_sources
from eights_agents.arena._league.planning import deals_wanted, pairs_left, units_for
from eights_agents.arena._league.standings import standings
from eights_agents.arena._league.store import LeagueStore, Pair
from eights_agents.arena._play.patience import Notices
from eights_agents.arena._play.roster import checked_names, listed
from eights_agents.arena._result import League
from eights_agents.arena._running import MAX_GAMES, refuse_unknown, return_or_raise
from eights_agents.arena._storage.folder import (
    FOLDER_FILES,
    FORFEITS_FILE,
    LEAGUE_FILE,
    RESULT_FILE,
    reserved_record,
)
from eights_agents.arena._storage.spool import digest_of
from eights_env import Rules
from eights_env._rules import as_rules
from eights_env._support import (
    MAX_SEED,
    InputError,
    check_writable,
    locked_folder,
    noting_failure,
    positive_number,
    quoted,
    suggestion,
    warn,
    whole_number,
)


class LeagueSettings(TypedDict, total=False):
    add: bool  # keep the earlier agents and folders too
    replay: Iterable[str]  # the names of entries to treat as changed
    names: Iterable[str] | None
    ray: str | None
    move_timeout: float | None
    allow_pickle: bool
    show_output: bool
    record: str | os.PathLike[str] | None
    overwrite: bool  # replace `record`, or a league with other settings
    progress: Callable[[int, int], object] | None


def league(
    folder: str | os.PathLike[str],
    agents: Iterable[str | os.PathLike[str]] = (),
    rules: Rules | str | None = None,
    games: int | None = None,
    seed: int | None = None,
    workers: int = 1,
    **options: Unpack[LeagueSettings],
) -> League:
    """Play what the league in `folder` lacks: `games` for every two of the agents, and bots in folders, given.

    Whatever is left out, the agents too, is as it was last time. docs/arena.md is the guide.
    """
    refuse_unknown(options, LeagueSettings.__optional_keys__)
    executor = Executor(workers, options.get("ray"))
    rules = None if rules is None else as_rules(rules)
    seed = None if seed is None else whole_number("seed", seed, 0, MAX_SEED)
    games = None if games is None else whole_number("games", games, 1, MAX_GAMES)
    timeout, overwrite = options.get("move_timeout"), options.get("overwrite", False)
    timeout = None if timeout is None else positive_number("move_timeout", timeout)
    sources = _sources(agents, options.get("names"))

    with ExitStack() as held:
        path = held.enter_context(locked_folder(folder, FOLDER_FILES))
        store = open_store(path, rules, seed, timeout, games, overwrite)
        if record := reserved_record(options.get("record"), path, held):  # its own last record is no obstacle
            check_writable(options["record"] or record, overwrite or digest_of(record) == store.record_sha256)
        working_folder = set_sources(store, sources, options.get("add", False))
        store.folder = store.folder.absolute()
        held.enter_context(chdir(working_folder))
        entries, before = _entries(store, listed("replay", options.get("replay", ()))), store.entered
        if not before and seems_an_entry(store.folder, entries):  # as when the folder has been left out
            warn(f"{folder} comes first, so it is where the league is kept, and not an entry")
        store.entered = [entry.name for entry in entries]
        admissions = Admissions(
            store, options.get("allow_pickle", False), options.get("show_output", False), record
        )
        playing, interrupted = (
            _Games(admissions, executor, options.get("progress") or (lambda *_: None)),
            False,
        )
        try:
            for entry in entries:
                admissions.admit(entry)
                if admissions.playing:
                    store.save_if_due()
            playing.play()
        except KeyboardInterrupt:
            interrupted = True
        except Exception:
            with noting_failure(LEAGUE_FILE, []):  # the first error is the one to report
                store.save()
            raise
        result, failures = _finish(admissions, interrupted)
        result.new_games = playing.played
        result.dropped = tuple(name for name in before if name not in store.entered)
        return return_or_raise(result, failures, interrupted)


@dataclass
class _Games:
    """Plays the games of one call."""

    admissions: Admissions
    executor: Executor
    progress: Callable[[int, int], object]
    played: int = 0

    def play(self) -> None:
        while pairs := pairs_left(
            self.admissions.store, list(self.admissions.playing), bool(self.admissions.record)
        ):
            names = sorted({name for pair in pairs for name in pair})
            try:
                self._play(pairs, names)
            except (InputError, ModuleNotFoundError):
                if not self.admissions.drop_unloadable(names):
                    raise

    def _play(self, pairs: list[Pair], names: list[str]) -> None:
        store, notices, wanted = self.admissions.store, Notices(names), deals_wanted(self.admissions.store)
        most = 2 * wanted * math.comb(len(self.admissions.playing), 2)
        done, clock = (
            most - 2 * sum(wanted - store.in_play(pair).tally.deals for pair in pairs),
            time.monotonic(),
        )
        self.progress(done, most)
        units, sent = itertools.tee(units_for(store, pairs, names, bool(self.admissions.record)))
        with self.admissions.roster(self.admissions.playing[name] for name in names) as roster:
            roster.on_forfeit = notices.forfeit
            with closing(self.executor.play(sent, roster)) as plays:
                for played, unit in zip(plays, units, strict=True):
                    store.add((names[unit.pair[0]], names[unit.pair[1]]), played)
                    now = time.monotonic()
                    store.seconds, clock = store.seconds + now - clock, now
                    self.played, done = self.played + 2 * unit.deals, done + 2 * unit.deals
                    for member, forfeit in played.tally.forfeits.items():
                        notices.forfeit(unit.pair[member], forfeit.reason)
                    store.save_if_due()
                    self.progress(done, most)


def _sources(agents: Iterable[str | os.PathLike[str]], names: Iterable[str] | None) -> list[Source]:
    given = listed("agents", agents)
    for agent in given:
        if not isinstance(agent, str | os.PathLike):
            raise InputError(f"a league needs its agents as names, files or folders, not {quoted(agent)}")
    texts = [os.fspath(agent) for agent in given]
    return list(map(Source, texts) if names is None else map(Source, texts, checked_names(names, len(texts))))


def _entries(store: LeagueStore, replay: list[str]) -> list[Entry]:
    entries = entries_in(store.sources, store.folder)
    if len(entries) < 2:
        hint = "; --add keeps the earlier ones" if store.entered else ""
        raise InputError(f"a league needs two entries or more, and this has {len(entries)}{hint}")
    names = [entry.name for entry in entries]
    for name in replay:
        if name not in names:
            raise InputError(f"there is no entry {quoted(name)} to replay{suggestion(name, names)}")
    for name in replay:
        store.forget(name)
    return entries


def _finish(admissions: Admissions, interrupted: bool) -> tuple[League, list[str]]:
    """Write the league's files. Return its result, and a line for each file that could not be written."""
    store, run, failures = admissions.store, standings(admissions, interrupted), list[str]()
    if not run.setup.names:
        if interrupted:
            raise KeyboardInterrupt
        raise InputError(
            f"no entry can play. {' '.join(each.rstrip('.') + '.' for each in League(run).warnings[:3])}"
        )
    result = League(run)
    if admissions.record and not interrupted:
        with noting_failure(admissions.record, failures):
            store.write_record(admissions.record, list(itertools.combinations(run.setup.names, 2)))
    with noting_failure(store.folder / LEAGUE_FILE, failures):
        store.save()
        store.remove_unused_matches()
    if result.complete:
        with noting_failure(store.folder / RESULT_FILE, failures):
            result.save(store.folder / RESULT_FILE, overwrite=True)
            if not result.forfeits and not result.set_aside:
                (store.folder / FORFEITS_FILE).unlink(missing_ok=True)
    return result, failures
