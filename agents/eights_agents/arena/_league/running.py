"""Bringing a league up to date, from start to finish."""

import itertools
import math
import os
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, chdir, closing
from pathlib import Path
from typing import TypedDict, Unpack

from eights_agents.arena._executors.cluster import checked_address
from eights_agents.arena._executors.local import MAX_WORKERS, play_all
from eights_agents.arena._executors.ray_executor import play_on_ray
from eights_agents.arena._league.admission import Field
from eights_agents.arena._league.entries import Entry, Source, entries_in, seems_an_entry
from eights_agents.arena._league.opening import clear_matches, opened, settle_sources
from eights_agents.arena._league.planning import deals_wanted, pairs_left, units_for
from eights_agents.arena._league.standings import standings
from eights_agents.arena._league.store import Pair, Store
from eights_agents.arena._play.patience import Notices
from eights_agents.arena._play.roster import checked_names, listed
from eights_agents.arena._result import League
from eights_agents.arena._running import MAX_GAMES, concluded, refuse_unknown
from eights_agents.arena._storage.export import LEAGUE_FILE, RESULT_FILE
from eights_agents.arena._storage.ledger import FOLDER_FILES, FORFEITS_FILE
from eights_agents.arena._storage.spool import digest_of
from eights_env import Rules
from eights_env._rules import as_rules
from eights_env._support import (
    MAX_SEED,
    InputError,
    check_writable,
    locked_file,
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
    workers = whole_number("workers", workers, 0, MAX_WORKERS)
    address = None if options.get("ray") is None else checked_address(options["ray"], workers)
    rules = None if rules is None else as_rules(rules)
    seed = None if seed is None else whole_number("seed", seed, 0, MAX_SEED)
    games = None if games is None else whole_number("games", games, 1, MAX_GAMES)
    timeout, overwrite = options.get("move_timeout"), options.get("overwrite", False)
    timeout = None if timeout is None else positive_number("move_timeout", timeout)
    sources = _sources(agents, options.get("names"))

    with ExitStack() as held:
        store = opened(
            held.enter_context(locked_folder(folder, FOLDER_FILES)), rules, seed, timeout, games, overwrite
        )
        record = _reserved(options.get("record"), store, overwrite, held)
        working_folder = settle_sources(store, sources, options.get("add", False))
        store.folder = store.folder.absolute()
        held.enter_context(chdir(working_folder))
        entries, before = _entries(store, listed("replay", options.get("replay", ()))), store.entered
        if not before and seems_an_entry(store.folder, entries):  # as when the folder has been left out
            warn(f"{folder} comes first, so it is where the league is kept, and not an entry")
        store.entered = [entry.name for entry in entries]
        field = Field(store, options.get("allow_pickle", False), options.get("show_output", False))
        season, interrupted = _Season(field, workers, address, bool(record), options.get("progress")), False
        try:
            for entry in entries:
                field.admit(entry)
                if field.playing:
                    store.save_if_due()
            season.play()
        except KeyboardInterrupt:
            interrupted = True
        except Exception:
            with noting_failure(LEAGUE_FILE, []):  # the first error is the one to report
                store.save()
            raise
        result, failures = _finished(field, record, interrupted)
        result.new_games = season.new_games
        result.dropped = tuple(name for name in before if name not in store.entered)
        return concluded(result, failures, interrupted)


class _Season:
    """The games of one call."""

    def __init__(
        self,
        field: Field,
        workers: int,
        address: str | None,
        recording: bool,
        progress: Callable[[int, int], object] | None,
    ) -> None:
        self._field, self._store, self._workers, self._address = field, field.store, workers, address
        self._recording, self._progress = recording, progress or (lambda played, most: None)
        self.new_games = 0

    def play(self) -> None:
        while pairs := pairs_left(self._store, list(self._field.playing), self._recording):
            names = sorted({name for pair in pairs for name in pair})
            try:
                self._play(pairs, names)
            except (InputError, ModuleNotFoundError):
                if not self._field.drop_unloadable(names):
                    raise

    def _play(self, pairs: list[Pair], names: list[str]) -> None:
        store, notices, wanted = self._store, Notices(names), deals_wanted(self._store)
        most = 2 * wanted * math.comb(len(self._field.playing), 2)
        done, clock = most - 2 * sum(wanted - store.deals(pair) for pair in pairs), time.monotonic()
        self._progress(done, most)
        units, sent = itertools.tee(units_for(store, pairs, names, self._recording))
        with self._field.roster(self._field.playing[name] for name in names) as roster:
            roster.on_forfeit = notices.forfeit
            address = self._address
            plays = play_on_ray(sent, roster, address) if address else play_all(sent, roster, self._workers)
            with closing(plays):
                for played, unit in zip(plays, units, strict=True):
                    store.add((names[unit.pair[0]], names[unit.pair[1]]), played)
                    now = time.monotonic()
                    store.seconds, clock = store.seconds + now - clock, now
                    self.new_games, done = self.new_games + 2 * unit.deals, done + 2 * unit.deals
                    for member, forfeit in played.tally.forfeits.items():
                        notices.forfeit(unit.pair[member], forfeit.reason)
                    store.save_if_due()
                    self._progress(done, most)


def _sources(agents: Iterable[str | os.PathLike[str]], names: Iterable[str] | None) -> list[Source]:
    given = listed("agents", agents)
    for agent in given:
        if not isinstance(agent, str | os.PathLike):
            raise InputError(f"a league needs its agents as names, files or folders, not {quoted(agent)}")
    texts = [os.fspath(agent) for agent in given]
    return list(map(Source, texts) if names is None else map(Source, texts, checked_names(names, len(texts))))


def _reserved(
    record: str | os.PathLike[str] | None, store: Store, overwrite: bool, held: ExitStack
) -> Path | None:
    """A file that holds this league's last record is no obstacle."""
    if record is None:
        return None
    file = held.enter_context(locked_file(record))
    if file.parent == store.folder.resolve() and file.name in FOLDER_FILES:
        raise InputError(f"two outputs would both be written to {record}")
    return check_writable(record, overwrite or digest_of(file) == store.record_sha256 != "")


def _entries(store: Store, replay: list[str]) -> list[Entry]:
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


def _finished(field: Field, record: Path | None, interrupted: bool) -> tuple[League, list[str]]:
    """With a line for each output that could not be written."""
    store, run, failures = field.store, standings(field, interrupted), list[str]()
    if not run.setup.names:
        if interrupted:
            raise KeyboardInterrupt
        raise InputError(
            f"no entry can play. {' '.join(each.rstrip('.') + '.' for each in League(run).warnings[:3])}"
        )
    result = League(run)
    if record and result.complete:
        with noting_failure(record, failures):
            store.write_record(record, list(itertools.combinations(run.setup.names, 2)))
    with noting_failure(store.folder / LEAGUE_FILE, failures):
        store.save()
        clear_matches(store)
    if result.complete:
        with noting_failure(store.folder / RESULT_FILE, failures):
            result.save(store.folder / RESULT_FILE, overwrite=True)
            if not result.forfeits and not result.set_aside:
                (store.folder / FORFEITS_FILE).unlink(missing_ok=True)
    return result, failures
