"""Reading results and progress files back."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from eights_agents.arena._statistics.run import LeagueFacts, Run, Setup
from eights_agents.arena._statistics.schedule import MAX_AGENTS, MAX_ENTRIES, Schedule
from eights_agents.arena._statistics.sequential import SequentialTest
from eights_agents.arena._statistics.tally import (
    HAND_LENGTHS,
    LARGEST_HANDS,
    WHOLE_WIN,
    Columns,
    Floats,
    Forfeit,
    Tally,
)
from eights_agents.arena._storage import version_1
from eights_agents.arena._storage.export import FORMAT, FORMAT_VERSION, PROGRESS_FORMAT, triangle
from eights_agents.arena._storage.folder import LEAGUE_FILE, PROGRESS_FILE, RESULT_FILE
from eights_agents.arena._storage.json_files import read_json, reporting_damage, verify
from eights_env import Rules
from eights_env._support import MAX_SEED, InputError

_MISFIT = "its tally does not fit its agents and rules"

_Count = Annotated[int, Field(ge=0, lt=2**63)]
_Fraction = Annotated[float, Field(gt=0, lt=0.5)]


class _Agent(BaseModel):
    name: str


class _Test(BaseModel):
    margin: _Fraction
    error: _Fraction


class _Timing(BaseModel):
    seconds: FiniteFloat
    agent_seconds: list[FiniteFloat]


class StoredTally(BaseModel):
    counts: dict[str, list[_Count]]
    columns: Annotated[list[str], Field(max_length=1000)]
    moments: dict[_Count, str]
    unknown: frozenset[str] = frozenset()
    shares: dict[Annotated[int, Field(ge=0, le=2 * WHOLE_WIN)], _Count]
    forfeits: dict[_Count, Forfeit]
    hand_lengths: dict[_Count, Annotated[int, Field(gt=0, lt=2**63)]] = {}
    largest_hands: dict[_Count, _Count] = {}


class _File(BaseModel):
    format_version: int
    version: str
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)]
    rules: dict[str, Any]
    agents: Annotated[list[_Agent], Field(min_length=1, max_length=MAX_ENTRIES)]
    planned_deals: _Count
    test: _Test | None
    timing: _Timing
    tally: StoredTally
    panel: _Count = 0
    league: LeagueFacts | None = None
    # Only in a progress file.
    fingerprints: list[str] = []
    move_timeout: str = ""  # as text, since it may be infinite
    recording: bool = False
    unit_size: Annotated[int, Field(ge=1, le=2**20)] = 1  # in deals
    first_unit_size: Annotated[int, Field(ge=1, le=2**20)] | None = None  # if units grow to that size
    patience: list[_Count] = []
    record_bytes: _Count = 0
    record_crc32: int | None = None
    record_file: str = ""  # where a finished run put its record
    record_sha256: str = ""


class Stored(NamedTuple):
    run: Run
    file: _File


def load_run(path: Path) -> Run:
    """Return the run in a result file, an `--out` folder or a league's folder."""
    if path.is_dir() and not (path / RESULT_FILE).exists() and not (path / LEAGUE_FILE).exists():
        return load(path / PROGRESS_FILE, PROGRESS_FORMAT).run
    return load(path / RESULT_FILE if path.is_dir() else path, FORMAT).run


def load(path: Path, format_name: str) -> Stored:
    """Return the run in a result or progress file of any version, with the file's other fields."""
    data = read_json(path, format_name, FORMAT_VERSION)
    with reporting_damage(path):
        file = _File.model_validate(version_1.upgraded(data) if data["format_version"] == 1 else data)
        if file.format_version >= 3:
            fields = {key: data[key] for key in file.model_fields_set - {"format_version", "timing"}}
            verify(data.get("sha256"), fields | {"agents": [{"name": each.name} for each in file.agents]})
        return Stored(_rebuilt(file), file)


def _rebuilt(file: _File) -> Run:
    names = tuple(agent.name for agent in file.agents)
    if (
        (file.test and len(names) != 2)
        or len(file.patience) not in (0, len(names))
        or file.panel >= len(names)
        or (len(names) > MAX_AGENTS and not file.league)
    ):
        raise InputError(_MISFIT)
    test = SequentialTest(file.test.margin, file.test.error) if file.test else None
    rules, planned = Rules(**file.rules), file.planned_deals
    setup = Setup(file.version, rules, file.seed, names, planned, test, file.panel, file.league)
    return Run(
        setup, rebuilt_tally(file.tally, file.timing.agent_seconds, setup.schedule), file.timing.seconds
    )


def rebuilt_tally(stored: StoredTally, seconds: list[float], schedule: Schedule) -> Tally:
    """Return a stored tally in today's columns, or raise InputError if its sums cannot be right."""
    at, empty = Columns(schedule.legs, schedule.seats), Tally.empty(schedule.agents)
    columns = at.names
    unknown = {name.partition(".")[0] for name in columns if name not in stored.columns}
    unknown |= {HAND_LENGTHS, LARGEST_HANDS} - stored.model_fields_set
    tally = Tally(
        empty.counts | {name: np.array(counts, np.int64) for name, counts in stored.counts.items()},
        np.array(seconds),
        {table: _square(text, stored.columns, columns) for table, text in stored.moments.items()},
        Counter(stored.shares),
        stored.forfeits,
        stored.unknown | unknown | (empty.counts.keys() - stored.counts.keys()),
        Counter(stored.hand_lengths),
        Counter(stored.largest_hands),
    )
    if (
        {len(each) for each in (tally.seconds, *tally.counts.values())} != {schedule.agents}
        or tally.unknown & version_1.MEASURES  # which every release has kept
        or max(tally.moments, default=-1) >= schedule.tables
        or max((*tally.forfeits, *tally.largest_hands), default=0) >= schedule.agents
        or tally.shares.total() != (tally.deals if schedule.agents == 2 else 0)
    ):
        raise InputError(_MISFIT)
    for moments in tally.moments.values():  # in a file without a checksum, this is what shows a changed digit
        for wins in (moments[at["wins"]], moments[at["place_wins"]]):
            if (
                abs(wins.sum(axis=0) - WHOLE_WIN * schedule.legs * moments[0]) > 1e-9 * wins.sum(axis=0)
            ).any():
                raise InputError("its wins do not add up to its games")
    return tally


def _square(text: str, stored: list[str], wanted: list[str]) -> Floats:
    """Return a symmetric matrix of the `wanted` columns, from the upper triangle of those `stored`."""
    values, size = np.array(text.split(), np.float64), len(stored)
    if (
        len(values) != size * (size + 1) // 2
        or values[:1].sum() < 1
        or not ((values >= 0) & (values < 1e30)).all()
    ):
        raise InputError("its tally holds impossible sums")
    matrix = np.zeros((size + 1, size + 1))  # the last column stands for any that is missing
    matrix[triangle(size)] = matrix.T[triangle(size)] = values
    if stored == wanted:
        return matrix[:size, :size]
    order = [stored.index(name) if name in stored else size for name in wanted]
    return matrix[np.ix_(order, order)]
