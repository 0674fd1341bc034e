"""A league's folder: its terms, the entries that it has tried, and the tally of each pairing."""

import hashlib
import json
import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field, FiniteFloat

import eights_env
from eights_agents.arena._league.entries import Source
from eights_agents.arena._play.units import Played
from eights_agents.arena._statistics.run import SetAside
from eights_agents.arena._statistics.schedule import schedule_for
from eights_agents.arena._statistics.tally import Columns, Tally
from eights_agents.arena._storage.export import LEAGUE_FILE, MATCHES_FOLDER, stored_tally
from eights_agents.arena._storage.ledger import next_save
from eights_agents.arena._storage.reading import StoredTally, blaming, read_json, rebuilt_tally
from eights_agents.arena._storage.spool import digest_of
from eights_env import Rules
from eights_env._rules import stored_fields
from eights_env._support import MAX_SEED, InputError, naming, replacing, warning_on_failure, write_file

FORMAT, FORMAT_VERSION = "eights-league", 1

Pair = tuple[str, str]  # two entries' names, in order


class Terms(NamedTuple):
    """With the two entries, all that decides a pairing's games."""

    rules: Rules
    seed: int
    move_timeout: float


@dataclass(frozen=True)
class Tried:
    """An entry that has loaded, and had its trial."""

    fingerprint: str
    batched: bool
    failed: SetAside | None


class Pairing(NamedTuple):
    """Replaced as a whole, so that Ctrl-C cannot leave a unit half counted."""

    tally: Tally
    record_bytes: int  # of its file of matches; 0 unless that holds all of them
    stored: str = ""  # as JSON, once it has been saved


class _Pairing(BaseModel):
    entries: Pair
    seconds: list[FiniteFloat]
    record_bytes: Annotated[int, Field(ge=0)]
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
    tried: dict[str, Tried]
    pairings: list[_Pairing]


class Store:
    """The caller holds the folder's lock. Games of entries that have left are kept, in case they return."""

    def __init__(self, folder: Path, terms: Terms, games: int) -> None:
        self.folder, self.terms, self.games = folder, terms, games
        self.sources: list[Source] = []
        self.working_folder = ""  # in which the sources were typed, as a path from this folder
        self.entered: list[str] = []  # the names that they came to last time
        self.seconds, self.record_sha256 = 0.0, ""
        self.tried: dict[str, Tried] = {}
        self.pairings: dict[Pair, Pairing] = {}
        self._next_save = 0.0

    @classmethod
    def read(cls, folder: Path) -> "Store":
        data = read_json(folder / LEAGUE_FILE, FORMAT, FORMAT_VERSION)
        with blaming(folder / LEAGUE_FILE):
            file = _File.model_validate(data)
            store = cls(folder, Terms(Rules(**file.rules), file.seed, file.move_timeout), file.games)
            store.sources, store.working_folder = file.sources, file.working_folder
            store.entered, store.tried = file.entered, file.tried
            store.seconds, store.record_sha256 = file.seconds, file.record_sha256
            schedule = schedule_for(2, store.terms.rules.players)
            for each, fields in zip(file.pairings, data["pairings"], strict=True):
                tally = rebuilt_tally(each.tally, each.seconds, schedule)
                if not set(tally.forfeited.nonzero()[0]) <= tally.forfeits.keys():
                    raise InputError("a pairing counts forfeits, and lacks the first of them")
                store.pairings[each.entries] = Pairing(tally, each.record_bytes, _compact(fields))
        return store

    def deals(self, pair: Pair) -> int:
        return self.pairings[pair].tally.deals if pair in self.pairings else 0

    def forget(self, name: str) -> None:
        self.pairings = {pair: each for pair, each in self.pairings.items() if name not in pair}
        self.tried.pop(name, None)

    def add(self, pair: Pair, played: Played) -> None:
        before, size = self.pairings.get(pair), 0
        if played.records:
            self._matches(pair).parent.mkdir(exist_ok=True)
            with naming(self._matches(pair)), self._matches(pair).open("ab") as file:
                size = file.truncate(before.record_bytes if before else 0)
                size += file.write(played.records.encode())
        self.pairings[pair] = Pairing(before.tally + played.tally if before else played.tally, size)

    def has_matches(self, pair: Pair) -> bool:
        file = self._matches(pair)
        return file.is_file() and 0 < self.pairings[pair].record_bytes <= file.stat().st_size

    def write_record(self, path: Path, pairs: list[Pair]) -> None:
        with replacing(path) as scratch, scratch.open("wb") as record:
            for pair in filter(self.pairings.__contains__, pairs):
                os.truncate(self._matches(pair), self.pairings[pair].record_bytes)
                with self._matches(pair).open("rb") as matches:
                    shutil.copyfileobj(matches, record)
        self.record_sha256 = digest_of(path) or ""

    def save_if_due(self) -> None:
        if (began := time.monotonic()) >= self._next_save:
            with warning_on_failure(self.folder / LEAGUE_FILE):
                self.save()
            self._next_save = next_save(began)

    def save(self) -> None:
        columns = Columns(2, self.terms.rules.players).names
        for pair, (tally, size, stored) in self.pairings.items():
            if not stored:
                fields = {"entries": pair, "seconds": tally.seconds.tolist(), "record_bytes": size}
                text = _compact(fields | {"tally": stored_tally(tally, columns)})
                self.pairings[pair] = Pairing(tally, size, text)
        heading = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "version": eights_env.__version__,
            "seed": self.terms.seed,
            "rules": stored_fields(self.terms.rules),
            "move_timeout": str(self.terms.move_timeout),
            "games": self.games,
            "sources": self.sources,
            "working_folder": self.working_folder,
            "entered": self.entered,
            "seconds": self.seconds,
            "record_sha256": self.record_sha256,
            "tried": self.tried,
        }
        # Joined as text, since thousands of pairings are saved again and again, and few of them change.
        lines = ",\n".join(self.pairings[pair].stored for pair in sorted(self.pairings))
        text = f'{_compact(heading)[:-1]},"pairings":[\n{lines}\n]}}\n'
        write_file(self.folder / LEAGUE_FILE, text, overwrite=True)

    def _matches(self, pair: Pair) -> Path:
        return self.folder / MATCHES_FOLDER / f"{hashlib.sha256(ascii(pair).encode()).hexdigest()[:16]}.jsonl"


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=vars)
