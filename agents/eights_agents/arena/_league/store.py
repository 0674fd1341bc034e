"""A league's folder: its settings, the trial of each entry, and the games that each pairing has and lacks."""

import hashlib
import itertools
import json
import shutil
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field, FiniteFloat

import eights_env
from eights_agents.arena._league.entries import Source
from eights_agents.arena._play.fingerprints import dated
from eights_agents.arena._play.roster import MOST_PROCESSES
from eights_agents.arena._play.units import Played, Unit, UnitSizes
from eights_agents.arena._statistics.run import SetAside
from eights_agents.arena._statistics.schedule import schedule_for
from eights_agents.arena._statistics.tally import Columns, Tally
from eights_agents.arena._storage.export import stored_tally
from eights_agents.arena._storage.folder import (
    LEAGUE_FILE,
    MATCHES_FOLDER,
    RESULT_FILE,
    append_matches,
    crc_of,
    digest_of,
)
from eights_agents.arena._storage.json_files import checksum, read_json, reporting_damage, verify
from eights_agents.arena._storage.reading import Count, Seed, StoredTally
from eights_env import Rules
from eights_env._support import InputError, counted, hashed_seed, replacing, warn, write_file

FORMAT, FORMAT_VERSION = "eights-league", 2
# A unit's size fixes the random choices of bots that play many matches at once, so these are part of the format.
BATCHED_SIZES, SIDE_BY_SIDE_SIZES = UnitSizes(128, 1024), UnitSizes(1, 64)
MODEL_SIZES = UnitSizes(64, 64)  # a small unit would leave a language model's server idle

Pair = tuple[str, str]  # two entries' names, in order


@dataclass(frozen=True)
class Admission:
    """What was found when an entry was last loaded and tried."""

    fingerprint: str
    batched: bool
    failed: SetAside | None
    side_by_side: bool = False
    is_remote: bool = False
    is_model: bool = False


class Header(BaseModel):
    """All that the file holds apart from its pairings."""

    seed: Seed
    rules: dict[str, Any]
    move_timeout: Annotated[float, Field(gt=0)]  # stored as text, since it may be infinite
    games: Annotated[int, Field(ge=1)]
    sources: list[Source] = []
    working_folder: str = ""  # in which the sources were typed, as a path from the league's folder
    entered: list[str] = []  # the names that they came to last time
    seconds: FiniteFloat = 0.0
    record_sha256: str = ""
    tried: dict[str, Admission] = {}


class _Lists(BaseModel):
    pairings: list[dict[str, Any]]
    replays: list[dict[str, Any]] = []


class _StoredPairing(BaseModel):
    entries: Pair
    seconds: list[FiniteFloat]
    record_bytes: Count
    record_crc32: int | None = None
    tally: StoredTally


class Pairing(NamedTuple):
    """Two entries' games. It is replaced as a whole, so that Ctrl-C cannot leave a unit half counted."""

    tally: Tally
    record_bytes: int = 0  # of its file of matches; 0 unless that holds all of them
    record_crc32: int = 0
    text: str = ""  # as JSON, once it has been saved


class LeagueStore:
    """The caller holds the folder's lock. Games of entries that have left are kept, in case they return."""

    def __init__(self, folder: Path, header: Header) -> None:
        self.folder, self.header, self.rules = folder.absolute(), header, Rules(**header.rules)
        self.schedule = schedule_for(2, self.rules.players)
        self.pairings: dict[Pair, Pairing] = {}
        # Pairings that are being played from the start again. Each replaces the old one once it has caught up.
        self._replays: dict[Pair, Pairing] = {}

    @classmethod
    def read(cls, path: Path) -> "LeagueStore":
        """Return the store in a file. A pairing whose checksum is wrong is left out, to be played again."""
        data = read_json(path, FORMAT, FORMAT_VERSION)
        is_old, damaged = data["format_version"] == 1, 0
        with reporting_damage(path):
            store, lists = cls(path.parent, Header.model_validate(data)), _Lists.model_validate(data)
            if not is_old:
                verify(data.get("sha256"), _without(data, "sha256", "pairings", "replays"))
            for name, trial in store.header.tried.items() if is_old else ():
                store.header.tried[name] = replace(trial, fingerprint=dated(trial.fingerprint, path))
            for stored, pairings in (lists.pairings, store.pairings), (lists.replays, store._replays):
                for fields in stored:
                    if is_old or fields.get("sha256") == checksum(_without(fields, "sha256")):
                        pairings.update([store._read_pairing(fields, "" if is_old else _compact(fields))])
                    else:
                        damaged += 1
        if damaged:
            warn(f"{path} is damaged in {counted(damaged, 'pairing')}, which will be played again")
        return store

    @property
    def deals_wanted(self) -> int:
        return self.schedule.deals_for(self.header.games)

    def keep_old_standings(self, trial: Admission) -> str:
        """Copy the standings if release 1.1 tried the entry, since its bots are gone. Return a note of where."""
        standings, copy = self.folder / RESULT_FILE, self.folder / "result-1.1.json"
        if "@" not in trial.fingerprint or not standings.exists():
            return ""
        if not copy.exists():
            write_file(copy, standings.read_bytes(), overwrite=False)
        return f"; the earlier standings are kept in {copy}"

    def forget(self, name: str) -> None:
        """Drop an entry's trial and games."""
        self.pairings = {pair: games for pair, games in self.pairings.items() if name not in pair}
        self._replays = {pair: games for pair, games in self._replays.items() if name not in pair}
        self.header.tried.pop(name, None)

    def deals_left(self, names: Sequence[str], recording: bool) -> dict[Pair, int]:
        """Return what each pairing lacks, in the order to play. One that cannot go on begins a replay."""

        def can_go_on(pair: Pair, pairing: Pairing) -> bool:
            (tally, size, crc, _), wanted = pairing, self.deals_wanted
            if recording and not (size and crc_of(self._matches(pair), size) == crc):
                return False
            if tally.deals == wanted or (sizes := self._sizes(pair)).most == 1:
                return True
            starts = (unit.first for unit in sizes.split(Unit(0, 0, wanted, True, False)))
            return next((first for first in starts if first >= tally.deals), None) == tally.deals

        pairs = list(itertools.combinations(names, 2))
        for pair in pairs:
            replay = self._replays.pop(pair, None)
            if pair in self.pairings and not can_go_on(pair, self.pairings[pair]):
                is_sound = replay is not None and can_go_on(pair, replay)
                self._replays[pair] = replay if replay and is_sound else Pairing(Tally.empty(2))
        # A block of entries stays running while each of the others is started once to meet them all.
        block = {name: at // (MOST_PROCESSES // self.rules.players - 2) for at, name in enumerate(names)}
        pairs.sort(key=lambda pair: (block[pair[0]], pair[1], pair[0]))
        left = {pair: self.deals_wanted - self._in_play(pair).tally.deals for pair in pairs}
        return {pair: deals for pair, deals in left.items() if deals > 0}

    def units(self, left: dict[Pair, int], names: list[str], recording: bool) -> Iterator[Unit]:
        """Yield the units of those deals, which depend on the seed and the two names alone."""
        for pair, deals in left.items():
            seed = hashed_seed("pairing", self.header.seed, ascii(pair), size=8)
            whole = Unit(seed, self.deals_wanted - deals, deals, self._is_batched(pair), recording)
            yield from self._sizes(pair).split(whole._replace(pair=tuple(map(names.index, pair))))

    def add(self, pair: Pair, played: Played) -> None:
        before, size, crc = self._in_play(pair), 0, 0
        if played.records:
            self._matches(pair).parent.mkdir(exist_ok=True)
            append_matches(self._matches(pair), before.record_bytes, played.records)
            size = before.record_bytes + len(played.records)
            crc = zlib.crc32(played.records, before.record_crc32)
        after = Pairing(before.tally + played.tally, size, crc)
        if pair in self._replays and after.tally.deals < self.pairings.get(pair, after).tally.deals:
            self._replays[pair] = after
        else:
            self.pairings[pair] = after
            self._replays.pop(pair, None)

    def write_record(self, path: Path, names: Sequence[str]) -> None:
        with replacing(path) as scratch, scratch.open("wb") as record:
            for pair in itertools.combinations(names, 2):
                append_matches(self._matches(pair), self.pairings[pair].record_bytes, b"")
                with self._matches(pair).open("rb") as matches:
                    shutil.copyfileobj(matches, record)
        self.header.record_sha256 = digest_of(path) or ""

    def save(self) -> None:
        heading = {"format": FORMAT, "format_version": FORMAT_VERSION, "version": eights_env.__version__}
        heading |= vars(self.header) | {"move_timeout": str(self.header.move_timeout)}
        lists = f'"replays":[{self._lines(self._replays)}],"pairings":[\n{self._lines(self.pairings)}\n]'
        write_file(self.folder / LEAGUE_FILE, f"{_with_checksum(heading)[:-1]},{lists}}}\n", overwrite=True)
        if not any(each.record_bytes for each in (*self.pairings.values(), *self._replays.values())):
            shutil.rmtree(self.folder / MATCHES_FOLDER, ignore_errors=True)

    def _in_play(self, pair: Pair) -> Pairing:
        return self._replays.get(pair) or self.pairings.get(pair) or Pairing(Tally.empty(2))

    def _is_batched(self, pair: Pair) -> bool:
        return all(self.header.tried[name].batched for name in pair)

    def _sizes(self, pair: Pair) -> UnitSizes:
        if self._is_batched(pair):
            return BATCHED_SIZES
        one, other = (self.header.tried[name] for name in pair)
        shares_round_trips = one.side_by_side and other.side_by_side and (one.is_remote or other.is_remote)
        if shares_round_trips and (one.is_model or other.is_model):
            return MODEL_SIZES
        return SIDE_BY_SIDE_SIZES if shares_round_trips else UnitSizes(1, 1)

    def _lines(self, pairings: dict[Pair, Pairing]) -> str:
        """Return pairings as JSON. Each keeps its text, since thousands are saved often and few of them change."""
        columns = Columns(2, self.rules.players).names
        for pair, (tally, size, crc, text) in pairings.items():
            if not text:
                fields = {"entries": pair, "seconds": tally.seconds.tolist(), "record_bytes": size}
                fields |= {"record_crc32": crc, "tally": stored_tally(tally, columns)}
                pairings[pair] = Pairing(tally, size, crc, _with_checksum(fields))
        return ",\n".join(pairings[pair].text for pair in sorted(pairings) if pairings[pair].tally.moments)

    def _read_pairing(self, fields: dict[str, Any], text: str) -> tuple[Pair, Pairing]:
        stored = _StoredPairing.model_validate(fields)
        tally = stored.tally.rebuilt(stored.seconds, self.schedule)
        if not set(tally.forfeited.nonzero()[0]) <= tally.forfeits.keys():
            raise InputError("a pairing counts forfeits, and lacks the first of them")
        crc = stored.record_crc32 or crc_of(self._matches(stored.entries), stored.record_bytes) or 0
        return stored.entries, Pairing(tally, stored.record_bytes, crc, text)

    def _matches(self, pair: Pair) -> Path:
        return self.folder / MATCHES_FOLDER / f"{hashlib.sha256(ascii(pair).encode()).hexdigest()[:16]}.jsonl"


def _without(fields: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in keys}


def _with_checksum(fields: dict[str, Any]) -> str:
    return _compact(fields | {"sha256": checksum(fields)})


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=vars)
