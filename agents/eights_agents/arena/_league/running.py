"""Bringing a league up to date: admitting its entries, playing what they lack, and rating them."""

import itertools
import math
import operator
import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, chdir, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

import eights_env
from eights_agents._llm import transcript_path
from eights_agents._loading import shown_name
from eights_agents._outside.command import MOVE_SECONDS
from eights_agents._outside.specs import parse_spec
from eights_agents.arena._executors import Executor
from eights_agents.arena._league.entries import Entry, Source, entries_in, seems_an_entry
from eights_agents.arena._league.store import Admission, Header, LeagueStore, Pair
from eights_agents.arena._play.fingerprints import Fingerprint
from eights_agents.arena._play.matches import play_unit
from eights_agents.arena._play.roster import Entrant, Roster, checked_names, listed
from eights_agents.arena._play.units import Unit
from eights_agents.arena._report.wording import rules_name
from eights_agents.arena._result import League
from eights_agents.arena._running import (
    MAX_GAMES,
    SharedSettings,
    deliver,
    random_seed,
    refuse_unknown,
    until_stopped,
)
from eights_agents.arena._statistics.run import FORFEIT_LIMIT, LeagueFacts, NotLoaded, Run, SetAside, Setup
from eights_agents.arena._statistics.tally import FORFEITS, Tally
from eights_agents.arena._storage import folder as files
from eights_env import Rules
from eights_env import _support as support
from eights_env._rules import as_rules, stored_fields
from eights_env._support import MAX_SEED, InputError, noting_failure, quoted, whole_number

GAMES = 100
# Without a trial, a bot that hangs would cost timeouts in every pairing. One that has run out of time sits the long
# trial too. Each is (deals, the forfeits that fail it), and a bot within FORFEIT_LIMIT seldom fails either.
_SHORT_TRIAL, _LONG_TRIAL = (8, 4), (50, 12)


class LeagueSettings(SharedSettings, total=False):
    add: bool  # keep the earlier agents and folders too
    replay: Iterable[str]  # the names of entries to treat as changed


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

    Whatever is left out, the agents too, is as it was last time. docs/arena.md is the guide. During the call,
    the process's working folder is the one in which the agents were given.
    """
    refuse_unknown(options, LeagueSettings.__optional_keys__)
    executor, overwrite = Executor(workers, options.get("ray")), options.get("overwrite", False)
    timeout, sources = options.get("move_timeout"), _sources(agents, options.get("names"))
    given = {
        "rules": None if rules is None else stored_fields(as_rules(rules)),
        "seed": None if seed is None else whole_number("seed", seed, 0, MAX_SEED),
        "games": None if games is None else whole_number("games", games, 1, MAX_GAMES),
        "move_timeout": None if timeout is None else support.positive_number("move_timeout", timeout),
    }
    with ExitStack() as held:
        path = held.enter_context(support.locked_folder(folder, files.FOLDER_FILES))
        store = _open(path, {name: value for name, value in given.items() if value is not None}, overwrite)
        if record := files.locked_record(options.get("record"), path, held):
            is_own = files.digest_of(record) == store.header.record_sha256
            support.check_writable(options["record"] or record, overwrite or is_own)
        if not (sources or store.header.sources):
            advice = "give agents or folders of bots after it, as in `eights league standings bots/`"
            raise InputError(f"{path} holds no league yet: {advice}")
        held.enter_context(chdir(_set_sources(store, sources, options.get("add", False))))
        entries, before = _entries(store, listed("replay", options.get("replay", ()))), store.header.entered
        if not before and seems_an_entry(store.folder, entries):  # as when the folder has been left out
            support.warn(f"{folder} comes first, so it is where the league is kept, and not an entry")
        store.header.entered = [entry.name for entry in entries]
        update, failures = _LeagueUpdate(store, record, options), list[str]()
        for name in store.header.entered if overwrite and not store.header.tried else ():
            transcript_path(store.folder, name).unlink(missing_ok=True)
        stop = until_stopped(lambda: update.play(entries, executor), store.save)
        result = update.finish(bool(stop), failures)
        result.dropped = tuple(name for name in before if name not in store.header.entered)
        return deliver(result, store.folder, failures, stop)


def _sources(agents: Iterable[str | os.PathLike[str]], names: Iterable[str] | None) -> list[Source]:
    for agent in (given := listed("agents", agents)):
        if not isinstance(agent, str | os.PathLike):
            raise InputError(f"a league needs its agents as names, files or folders, not {quoted(agent)}")
    labels = [None] * len(given) if names is None else checked_names(names, len(given))
    texts = [os.fspath(agent) for agent in given]
    shown = [None if (name := shown_name(text)) == text else name for text in texts]
    return [Source(text, label or name) for text, label, name in zip(texts, labels, shown, strict=True)]


def _open(folder: Path, given: dict[str, Any], overwrite: bool) -> LeagueStore:
    """Return the folder's store with the `given` settings, or a new store. Nothing is written."""
    if not (store := files.read_earlier(folder / files.LEAGUE_FILE, LeagueStore.read, overwrite)):
        first = {"seed": random_seed(), "rules": stored_fields(Rules()), "move_timeout": MOVE_SECONDS}
        return LeagueStore(folder, Header.model_validate(first | {"games": GAMES} | given))
    then, now = store.header, store.header.model_copy(update=given)
    alike = {
        f"{rules_name(store.rules)} for {store.rules.players} seats": Rules(**now.rules) == store.rules,
        f"the seed {then.seed}": now.seed == then.seed,
        f"--move-timeout {then.move_timeout:g}": now.move_timeout == then.move_timeout,
        f"{then.games:,} games a pairing": now.games >= then.games,
    }
    if not (fact := next((fact for fact, same in alike.items() if not same), None)):
        store.header = now
        return store
    if not overwrite:
        advice = "keep to that, choose another folder, or pass --overwrite to play it all again"
        raise InputError(f"{folder} holds a league with {fact}: {advice}")
    return LeagueStore(folder, now.model_copy(update={"tried": {}, "seconds": 0.0}))


def _set_sources(store: LeagueStore, given: list[Source], add: bool) -> Path:
    """Put the call's sources in the store. Return the working folder in which their paths were typed."""
    here, folder, header = Path.cwd(), store.folder.resolve(), store.header
    there = Path(os.path.normpath(folder / header.working_folder))
    there = there if header.sources and there.is_dir() else here
    if not given:
        return there
    if add and there != here:
        raise InputError(f"this league's entries were given in {there}: add to them from there")
    texts = {source.text for source in given}
    header.sources = [source for source in header.sources if add and source.text not in texts] + given
    header.working_folder = str(here)
    with suppress(ValueError):  # on another drive; otherwise a contest's folder can move as a whole
        header.working_folder = os.path.relpath(here, folder)
    return here


def _entries(store: LeagueStore, replay: list[str]) -> list[Entry]:
    entries = entries_in(store.header.sources, store.folder)
    if len(names := [entry.name for entry in entries]) < 2:
        hint = "; --add keeps the earlier ones" if store.header.entered else ""
        raise InputError(f"a league needs two entries or more, and this has {len(entries)}{hint}")
    for name in replay:
        if name not in names:
            raise InputError(f"there is no entry {quoted(name)} to replay{support.suggestion(name, names)}")
        store.forget(name)
        transcript_path(store.folder, name).unlink(missing_ok=True)
    return entries


class _LeagueUpdate:
    """One call's work. Its entries are sorted into those that play, those set aside and those not loaded."""

    def __init__(self, store: LeagueStore, record: Path | None, options: LeagueSettings) -> None:
        self._store, self._record, self._options = store, record, options
        self._playing: dict[str, Entrant] = {}  # in order of name
        self._set_aside, self._not_loaded, self._new_games = list[SetAside](), list[NotLoaded](), 0
        self._autosave = files.Autosave(store.folder / files.LEAGUE_FILE, store.save)

    def _admit(self, entry: Entry) -> None:
        """Decide whether an entry plays. A new or changed one loses its games, and plays a trial against `random`."""
        with self._noting_failure_to_load(entry.name):
            if not entry.agent:
                raise InputError("its folder holds no Python bot, weights file or program")
            entrant = Entrant(entry.name, parse_spec(entry.agent, self._options.get("allow_pickle", False)))
            with self._roster([entrant, Entrant("random", parse_spec("random"))]) as roster:
                fingerprint = Fingerprint(roster, 0, self._record, entry.home)
                trial = self._store.header.tried.get(entry.name)
                if not trial or not fingerprint.matches(trial.fingerprint, in_league=True):
                    batched = roster.among((0,)).load_all()
                    failed = None if entrant.ours or entrant.is_model else self._trial(roster, batched)
                    pace = roster.plays_side_by_side(0), roster.player(0).is_remote
                    if trial:
                        kept = self._store.keep_old_standings(trial)
                        support.warn(f"{fingerprint.describe()} has changed, so it plays afresh{kept}")
                    trial = Admission("", batched, failed, *pace, entrant.is_model)
                    self._store.forget(entry.name)
            self._store.header.tried[entry.name] = replace(trial, fingerprint=fingerprint.value)
            if trial.failed:
                self._set_aside.append(trial.failed)
            else:
                self._playing[entry.name] = entrant
                self._autosave()

    def play(self, entries: list[Entry], executor: Executor) -> None:
        for entry in entries:
            self._admit(entry)
        while left := self._store.deals_left(list(self._playing), bool(self._record)):
            names, failures = sorted({name for pair in left for name in pair}), len(self._not_loaded)
            try:
                self._play(executor, left, names)
            except (InputError, ModuleNotFoundError):  # an unchanged entry may have lost a library
                for name in names:
                    with self._noting_failure_to_load(name), self._roster([self._playing[name]]) as roster:
                        roster.load_all()
                if len(self._not_loaded) == failures:
                    raise

    def finish(self, interrupted: bool, failures: list[str]) -> League:
        """Write the record and the store, and return the standings."""
        store, names, deals = self._store, self._rated(), self._store.deals_wanted
        by_name = operator.attrgetter("name")
        set_aside, not_loaded = sorted(self._set_aside, key=by_name), sorted(self._not_loaded, key=by_name)
        facts = LeagueFacts(2 * deals, tuple(set_aside), tuple(not_loaded))
        # Until all have played, it is not known who will be rated.
        planned = deals * math.comb(len(store.header.entered if interrupted else names), 2)
        setup = Setup(eights_env.__version__, store.rules, store.header.seed, names, planned, league=facts)
        result = League(Run(setup, self._joined(names), store.header.seconds))
        if not names:
            reasons = " ".join(f"{each.rstrip('.')}." for each in result.warnings[:3])
            raise KeyboardInterrupt if interrupted else InputError(f"no entry can play. {reasons}")
        if self._record and not interrupted:
            with noting_failure(self._record, failures):
                store.write_record(self._record, names)
        with noting_failure(store.folder / files.LEAGUE_FILE, failures):
            store.save()
            if result.complete and not result.forfeits and not result.set_aside:
                (store.folder / files.FORFEITS_FILE).unlink(missing_ok=True)
        result.new_games = self._new_games
        return result

    def _roster(self, entrants: Iterable[Entrant]) -> Roster:
        echo = self._options.get("show_output", False)
        return Roster(entrants, self._store.rules, self._store.header.move_timeout, echo)

    @contextmanager
    def _noting_failure_to_load(self, name: str) -> Iterator[None]:
        try:
            yield
        except (InputError, ModuleNotFoundError, OSError) as error:
            reason = re.sub(r"^cannot load the agent .+?: ", "", str(error))
            self._not_loaded.append(NotLoaded(name, reason.encode(errors="replace").decode()))
            self._playing.pop(name, None)

    def _trial(self, roster: Roster, batched: bool) -> SetAside | None:
        name, tally = roster.names[0], Tally.empty(2)
        seed = support.hashed_seed("trial", self._store.header.seed, name, size=8)
        for deal in range(_LONG_TRIAL[0]):
            if not (is_short := deal < _SHORT_TRIAL[0]) and not tally.counts[FORFEITS + "timeout"][0]:
                break
            tally += play_unit(Unit(seed, deal, 1, batched, record=False), roster).tally
            if (forfeits := int(tally.forfeited[0])) >= (_SHORT_TRIAL if is_short else _LONG_TRIAL)[1]:
                first = tally.forfeits[0]
                return SetAside(name, forfeits, 2 * tally.deals, first.reason, first.record, in_trial=True)
        return None

    def _play(self, executor: Executor, left: dict[Pair, int], names: list[str]) -> None:
        store, progress = self._store, self._options.get("progress") or (lambda played, most: None)
        most = 2 * store.deals_wanted * math.comb(len(self._playing), 2)
        done, started = most - 2 * sum(left.values()), time.monotonic() - store.header.seconds
        progress(done, most)
        roster = self._roster(self._playing[name] for name in names)
        units = store.units(left, names, bool(self._record))
        with roster, closing(executor.play(units, roster)) as plays:
            deals = sum(left[pair] for pair in left if any(self._playing[name].is_model for name in pair))
            roster.prepare_models(store.folder, deals * store.rules.players / max(len(roster.models), 1))
            for played in plays:
                store.add((names[played.unit.pair[0]], names[played.unit.pair[1]]), played)
                store.header.seconds = time.monotonic() - started
                self._new_games, done = self._new_games + 2 * played.unit.deals, done + 2 * played.unit.deals
                self._autosave()
                progress(done, most)

    def _tallies(self, names: Sequence[str]) -> Iterator[tuple[int, list[int], Tally]]:
        """Yield the table, the two agents and the tally of each pairing that has begun."""
        for table, (one, other) in enumerate(itertools.combinations(range(len(names)), 2)):
            if pairing := self._store.pairings.get((names[one], names[other])):
                yield table, [one, other], pairing.tally

    def _rated(self) -> tuple[str, ...]:
        """Set aside the entries that forfeit too often, worst first, and return the rest."""
        names = list(self._playing)
        games, forfeits = np.zeros((2, len(names), len(names)), np.int64)  # [entry, opponent]
        for _, pair, tally in self._tallies(names):
            games[pair, pair[::-1]], forfeits[pair, pair[::-1]] = 2 * tally.deals, tally.forfeited
        while names and (shares := forfeits.sum(axis=1) / games.sum(axis=1).clip(1)).max() > FORFEIT_LIMIT:
            worst = int(shares.argmax())
            name, rival = names[worst], names[forfeits[worst].nonzero()[0][0]]
            first = self._store.pairings[min(name, rival), max(name, rival)].tally.forfeits[int(name > rival)]
            counts = int(forfeits[worst].sum()), int(games[worst].sum())
            self._set_aside.append(SetAside(name, *counts, first.reason, first.record, in_trial=False))
            games[worst] = games[:, worst] = forfeits[worst] = forfeits[:, worst] = 0
            del self._playing[name]
        return tuple(self._playing)

    def _joined(self, names: Sequence[str]) -> Tally:
        """Return the pairings as one run's tally."""
        whole, games = Tally.empty(len(names)), 2 * self._store.deals_wanted
        for table, pair, tally in self._tallies(names):
            whole.moments[table] = tally.moments[0]
            whole.hand_lengths.update(tally.hand_lengths)
            whole.shares.update(tally.shares if len(names) == 2 else {})
            whole.seconds[pair] += tally.seconds
            for name, counts in whole.counts.items():
                counts[pair] += tally.counts[name]
            for member, agent in enumerate(pair):
                whole.largest_hands[agent] = max(whole.largest_hands[agent], tally.largest_hands[member])
                if usage := tally.usage.get(member):
                    whole.usage[agent] = usage + whole.usage.get(agent)
                if first := tally.forfeits.get(member):
                    whole.forfeits.setdefault(agent, replace(first, game=table * games + first.game))
        return whole
