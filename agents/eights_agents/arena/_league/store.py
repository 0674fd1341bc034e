"""A league's folder: its conditions, the trial of each entry, and the tally of each pairing."""

import hashlib
import json
import os
import shutil
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field, FiniteFloat

import eights_env
from eights_agents.arena._league.entries import Source
from eights_agents.arena._play.fingerprints import dated
from eights_agents.arena._play.units import Played
from eights_agents.arena._statistics.run import SetAside
from eights_agents.arena._statistics.schedule import schedule_for
from eights_agents.arena._statistics.tally import Columns, Tally
from eights_agents.arena._storage.export import stored_tally
from eights_agents.arena._storage.folder import LEAGUE_FILE, MATCHES_FOLDER, SaveTimer
from eights_agents.arena._storage.json_files import checksum, read_json, reporting_damage, verify
from eights_agents.arena._storage.reading import StoredTally, rebuilt_tally
from eights_agents.arena._storage.spool import crc_of, digest_of
from eights_env import Rules
from eights_env._rules import stored_fields
from eights_env._support import (
    MAX_SEED,
    InputError,
    counted,
    naming,
    replacing,
    warn,
    warning_on_failure,
    write_file,
)

FORMAT, FORMAT_VERSION = "eights-league", 2

Pair = tuple[str, str]  # two entries' names, in order


class Conditions(NamedTuple):
    """What decides a pairing's games, apart from its two entries."""

    rules: Rules
    seed: int
    move_timeout: float


@dataclass(frozen=True)
class Trial:
    """What was found when an entry was last loaded and tried."""

    fingerprint: str
    batched: bool
    failed: SetAside | None


class Pairing(NamedTuple):
    """Two entries' games. It is replaced as a whole, so that Ctrl-C cannot leave a unit half counted."""

    tally: Tally
    record_bytes: int = 0  # of its file of matches; 0 unless that holds all of them
    record_crc32: int = 0
    text: str = ""  # as JSON, once it has been saved


class _Pairing(BaseModel):
    entries: Pair
    seconds: list[FiniteFloat]
    record_bytes: Annotated[int, Field(ge=0)]
    record_crc32: int | None = None
    tally: StoredTally


class _File(BaseModel):
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)]
    rules: dict[str, Any]
    move_timeout: Annotated[float, Field(gt=0)]  # stored as text, since it may be infinite
    games: Annotated[int, Field(ge=1)]
    sources: list[Source]
    working_folder: str
    entered: list[str]
    seconds: FiniteFloat
    record_sha256: str
    tried: dict[str, Trial]
    pairings: list[dict[str, Any]]
    replays: list[dict[str, Any]] = []


class LeagueStore:
    """The caller holds the folder's lock. Games of entries that have left are kept, in case they return."""

    def __init__(self, folder: Path, conditions: Conditions, games: int) -> None:
        self.folder, self.conditions, self.games = folder, conditions, games
        self.sources: list[Source] = []
        self.working_folder = ""  # in which the sources were typed, as a path from this folder
        self.entered: list[str] = []  # the names that they came to last time
        self.seconds, self.record_sha256, self._timer = 0.0, "", SaveTimer()
        self.trials: dict[str, Trial] = {}
        self.pairings: dict[Pair, Pairing] = {}
        # Pairings that are being played from the start again. Each replaces the old one once it has caught up.
        self.replays: dict[Pair, Pairing] = {}

    @classmethod
    def read(cls, path: Path) -> "LeagueStore":
        """Return the store in a file. A pairing whose checksum is wrong is left out, to be played again."""
        data = read_json(path, FORMAT, FORMAT_VERSION)
        is_old, damaged = data["format_version"] == 1, 0
        with reporting_damage(path):
            file = _File.model_validate(data)
            if not is_old:
                verify(data.get("sha256"), _without(data, "sha256", "pairings", "replays"))
            store = cls(
                path.parent, Conditions(Rules(**file.rules), file.seed, file.move_timeout), file.games
            )
            store.sources, store.working_folder, store.entered = (
                file.sources,
                file.working_folder,
                file.entered,
            )
            store.seconds, store.record_sha256 = file.seconds, file.record_sha256
            for name, trial in file.tried.items():
                store.trials[name] = (
                    replace(trial, fingerprint=dated(trial.fingerprint, path)) if is_old else trial
                )
            for stored, pairings in ((file.pairings, store.pairings), (file.replays, store.replays)):
                for fields in stored:
                    if is_old or fields.get("sha256") == checksum(_without(fields, "sha256")):
                        pairings.update([store._read_pairing(fields, "" if is_old else _compact(fields))])
                    else:
                        damaged += 1
        if damaged:
            warn(f"{path} is damaged in {counted(damaged, 'pairing')}, which will be played again")
        return store

    def in_play(self, pair: Pair) -> Pairing:
        """Return the games to which a pairing's next ones are added."""
        return self.replays.get(pair) or self.pairings.get(pair) or Pairing(Tally.empty(2))

    def forget(self, name: str) -> None:
        """Drop an entry's trial and games."""
        for pairings in (self.pairings, self.replays):
            for pair in [pair for pair in pairings if name in pair]:
                del pairings[pair]
        self.trials.pop(name, None)

    def add(self, pair: Pair, played: Played) -> None:
        before, size, crc = self.in_play(pair), 0, 0
        if matches := played.records.encode():
            self._matches(pair).parent.mkdir(exist_ok=True)
            with naming(self._matches(pair)), self._matches(pair).open("ab") as file:
                size = file.truncate(before.record_bytes) + file.write(matches)
            crc = zlib.crc32(matches, before.record_crc32)
        after = Pairing(before.tally + played.tally, size, crc)
        if pair in self.replays and after.tally.deals < self.pairings.get(pair, after).tally.deals:
            self.replays[pair] = after
        else:
            self.pairings[pair] = after
            self.replays.pop(pair, None)

    def has_matches(self, pair: Pair, pairing: Pairing) -> bool:
        """Return whether all of these games are recorded, and their file is intact."""
        size = pairing.record_bytes
        return size > 0 and crc_of(self._matches(pair), size) == pairing.record_crc32

    def write_record(self, path: Path, pairs: list[Pair]) -> None:
        with replacing(path) as scratch, scratch.open("wb") as record:
            for pair in filter(self.pairings.__contains__, pairs):
                os.truncate(self._matches(pair), self.pairings[pair].record_bytes)
                with self._matches(pair).open("rb") as matches:
                    shutil.copyfileobj(matches, record)
        self.record_sha256 = digest_of(path) or ""

    def remove_unused_matches(self) -> None:
        """Remove the folder of recorded matches if no pairing has any."""
        if not any(each.record_bytes for each in (*self.pairings.values(), *self.replays.values())):
            shutil.rmtree(self.folder / MATCHES_FOLDER, ignore_errors=True)

    def save_if_due(self) -> None:
        if self._timer.is_due:
            with self._timer, warning_on_failure(self.folder / LEAGUE_FILE):
                self.save()

    def save(self) -> None:
        heading = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "version": eights_env.__version__,
            "seed": self.conditions.seed,
            "rules": stored_fields(self.conditions.rules),
            "move_timeout": str(self.conditions.move_timeout),
            "games": self.games,
            "sources": self.sources,
            "working_folder": self.working_folder,
            "entered": self.entered,
            "seconds": self.seconds,
            "record_sha256": self.record_sha256,
            "tried": self.trials,
        }
        lists = f'"replays":[{self._lines(self.replays)}],"pairings":[\n{self._lines(self.pairings)}\n]'
        write_file(self.folder / LEAGUE_FILE, f"{_with_checksum(heading)[:-1]},{lists}}}\n", overwrite=True)

    def _lines(self, pairings: dict[Pair, Pairing]) -> str:
        """Return them as JSON. Each keeps its text, since thousands are saved often and few of them change."""
        columns = Columns(2, self.conditions.rules.players).names
        for pair, (tally, size, crc, text) in pairings.items():
            if not text:
                fields = {"entries": pair, "seconds": tally.seconds.tolist(), "record_bytes": size}
                fields |= {"record_crc32": crc, "tally": stored_tally(tally, columns)}
                pairings[pair] = Pairing(tally, size, crc, _with_checksum(fields))
        return ",\n".join(pairings[pair].text for pair in sorted(pairings) if pairings[pair].tally.moments)

    def _read_pairing(self, fields: dict[str, Any], text: str) -> tuple[Pair, Pairing]:
        stored = _Pairing.model_validate(fields)
        tally = rebuilt_tally(stored.tally, stored.seconds, schedule_for(2, self.conditions.rules.players))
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
