"""Reading results and progress files of every format version."""

import hashlib
import itertools
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from eights_agents._llm import Usage
from eights_agents.arena._play.fingerprints import dated
from eights_agents.arena._statistics.run import LeagueFacts, Run, Setup
from eights_agents.arena._statistics.schedule import MAX_AGENTS, MAX_ENTRIES, Schedule
from eights_agents.arena._statistics.sequential import SequentialTest
from eights_agents.arena._statistics.tally import COUNTS, WHOLE_WIN, Columns, Floats, Forfeit, Tally
from eights_agents.arena._storage.export import FORMAT, FORMAT_VERSION, PROGRESS_FORMAT, triangle
from eights_agents.arena._storage.folder import LEAGUE_FILE, PROGRESS_FILE, RESULT_FILE
from eights_agents.arena._storage.json_files import read_json, reporting_damage, verify
from eights_env import Rules
from eights_env._support import MAX_SEED, InputError

# The fingerprints of release 1.0's built-in agents, of which it stored only a digest of the name as typed.
BUILT_IN_1_0 = {
    "uniform": "a4c3e0ebd87a43a4",
    "random": "196f2566bcbd8986",
    "easy": "b312d45cba993199",
    "watcher": "3656e8fc6cbdc71e",
    "search": "08f7c7931a0c85da",
    "normal": "97d2bc3239e12254",
    "hard": "b3e5fe988b08a3dd",
}
_MISFIT = "its tally does not fit its agents and rules"

Count = Annotated[int, Field(ge=0, lt=2**63)]
Seed = Annotated[int, Field(ge=0, le=MAX_SEED)]
_Fraction = Annotated[float, Field(gt=0, lt=0.5)]


class _Agent(BaseModel):
    name: str


class _Timing(BaseModel):
    seconds: FiniteFloat
    agent_seconds: list[FiniteFloat]


class StoredTally(BaseModel):
    counts: dict[str, list[Count]]
    columns: list[str]
    moments: dict[Count, str]
    unknown: frozenset[str] = frozenset()
    shares: dict[Annotated[int, Field(ge=0, le=2 * WHOLE_WIN)], Count]
    forfeits: dict[Count, Forfeit]
    hand_lengths: dict[Count, Annotated[int, Field(gt=0, lt=2**63)]] = {}
    largest_hands: dict[Count, Count] = {}
    usage: dict[Count, Usage] = {}

    def rebuilt(self, seconds: list[float], schedule: Schedule) -> Tally:
        """Return the tally, or raise InputError if its sums cannot be right."""
        at, counts = Columns(schedule.legs, schedule.seats), {"unasked": [0] * len(seconds)} | self.counts
        if (
            (self.columns, set(counts)) != (at.names, set(COUNTS))
            or {len(seconds), *map(len, counts.values())} != {schedule.agents}
            or max(self.moments, default=-1) >= schedule.tables
            or max((*self.forfeits, *self.largest_hands, *self.usage), default=0) >= schedule.agents
        ):
            raise InputError(_MISFIT)
        tally = Tally(
            {name: np.array(counts[name], np.int64) for name in COUNTS},
            np.array(seconds),
            {table: _moments(text, at, schedule.legs) for table, text in self.moments.items()},
            Counter(self.shares),
            self.forfeits,
            self.unknown | ({"hand_lengths", "largest_hands"} - self.model_fields_set),
            Counter(self.hand_lengths),
            Counter(self.largest_hands),
            usage=self.usage,
        )
        if tally.shares.total() != (tally.deals if schedule.agents == 2 else 0):
            raise InputError(_MISFIT)
        return tally


class StoredRun(BaseModel):
    format_version: int
    version: str
    seed: Seed
    rules: dict[str, Any]
    agents: Annotated[list[_Agent], Field(min_length=1, max_length=MAX_ENTRIES)]
    planned_deals: Count
    test: Annotated[dict[Literal["margin", "error"], _Fraction], Field(min_length=2)] | None
    timing: _Timing
    tally: StoredTally
    panel: Count = 0
    league: LeagueFacts | None = None
    separate_deals: bool = False
    # Only in a progress file.
    fingerprints: list[str] = []
    move_timeout: str = ""  # as text, since it may be infinite
    recording: bool = False
    unit_size: Annotated[int, Field(ge=1, le=2**20)] = 1  # in deals
    first_unit_size: Annotated[int, Field(ge=1, le=2**20)] | None = None  # if units grow to that size
    patience: list[Count] = []
    blocks: dict[Count, Count] = {}
    record_bytes: Count = 0
    record_crc32: int | None = None
    record_file: str = ""  # where a finished run put its record
    record_sha256: str = ""

    def rebuilt(self) -> Run:
        names, rules = tuple(agent.name for agent in self.agents), Rules(**self.rules)
        most = 2 if self.test else MAX_ENTRIES if self.league else MAX_AGENTS
        if not self.panel < len(names) <= most or len(self.patience) not in (0, len(names)):
            raise InputError(_MISFIT)
        test = SequentialTest(self.test["margin"], self.test["error"]) if self.test else None
        design = self.planned_deals, test, self.panel, self.league, self.separate_deals
        setup = Setup(self.version, rules, self.seed, names, *design)
        tally = self.tally.rebuilt(self.timing.agent_seconds, setup.schedule)
        tally.blocks.update(self.blocks)
        return Run(setup, tally, self.timing.seconds)


def load_run(path: Path) -> Run:
    """Return the run in a result file, an `--out` folder or a league's folder."""
    if path.is_dir() and not (path / RESULT_FILE).exists() and not (path / LEAGUE_FILE).exists():
        return load(path / PROGRESS_FILE)[0]
    return load(path / RESULT_FILE if path.is_dir() else path, FORMAT)[0]


def load(path: Path, format_name: str = PROGRESS_FORMAT) -> tuple[Run, StoredRun]:
    """Return the run in a result or progress file, with the file's other fields."""
    data = read_json(path, format_name, FORMAT_VERSION)
    with reporting_damage(path):
        file = StoredRun.model_validate(_from_version_1(data) if data["format_version"] == 1 else data)
        if file.format_version >= 3:
            fields = {key: data[key] for key in file.model_fields_set - {"format_version", "timing"}}
            verify(data.get("sha256"), fields | {"agents": [{"name": each.name} for each in file.agents]})
        else:
            file.fingerprints = [dated(each, path) for each in file.fingerprints]
        return file.rebuilt(), file


def _moments(text: str, at: Columns, legs: int) -> Floats:
    """Return a table's symmetric matrix of moments from its upper triangle."""
    values, size = np.array(text.split(), np.float64), len(at.names)
    if len(values) != len(triangle(size)[0]) or values[0] < 1 or not ((values >= 0) & (values < 1e30)).all():
        raise InputError("its tally holds impossible sums")
    moments = np.zeros((size, size))
    moments[triangle(size)] = moments.T[triangle(size)] = values
    for wins in ("wins", "place_wins"):  # in a file without a checksum, this is what shows a changed digit
        if not np.allclose(moments[at[wins]].sum(axis=0), WHOLE_WIN * legs * moments[0], 1e-9, 0):
            raise InputError("its wins do not add up to its games")
    return moments


def _from_version_1(data: dict[str, Any]) -> dict[str, Any]:
    """Name the counts and columns, which release 1.0 stored by position."""
    try:
        tally, seats = data["tally"], min(data["rules"]["players"], 8)
        tally["columns"] = Columns(min(seats, len(data["agents"])), seats).names
        tally["counts"] = dict(zip(COUNTS[:8], zip(*tally["counts"], strict=True), strict=True))
        if conditions := data.get("conditions"):
            known = {
                hashlib.sha256("".join(letters).encode()).hexdigest()[:16]: mark
                for name, mark in BUILT_IN_1_0.items()
                for letters in itertools.product(*zip(name, name.upper(), strict=True))
            }
            data["fingerprints"] = [known.get(mark, mark) for mark in conditions["agents' files"]]
            data["move_timeout"], data["recording"] = conditions["--move-timeout"], conditions["--record"]
            data["unit_size"] = conditions["unit size"]
    except KeyError as error:
        raise InputError(f"{error.args[0]} is missing") from None
    except (TypeError, ValueError):
        raise InputError("its tally or conditions are not those of format version 1") from None
    return data
