"""Reading results and progress files back."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from eights_agents.arena._statistics.run import Run, Setup
from eights_agents.arena._statistics.schedule import MAX_AGENTS, schedule_for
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
from eights_agents.arena._storage.export import (
    FORMAT,
    FORMAT_VERSION,
    PROGRESS_FILE,
    PROGRESS_FORMAT,
    RESULT_FILE,
)
from eights_env import Rules
from eights_env._support import MAX_SEED, InputError, quoted, read_text

MAX_BYTES = 2**28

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


class _Tally(BaseModel):
    counts: dict[str, list[_Count]]
    columns: Annotated[list[str], Field(max_length=1000)]
    moments: dict[_Count, str]
    unknown: frozenset[str] = frozenset()
    shares: dict[Annotated[int, Field(ge=0, le=2 * WHOLE_WIN)], _Count]
    forfeits: dict[_Count, Forfeit]
    hand_lengths: dict[_Count, Annotated[int, Field(gt=0, lt=2**63)]] = {}
    largest_hands: dict[_Count, _Count] = {}


class _File(BaseModel):
    version: str
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)]
    rules: dict[str, Any]
    agents: Annotated[list[_Agent], Field(min_length=1, max_length=MAX_AGENTS)]
    planned_deals: _Count
    test: _Test | None
    timing: _Timing
    tally: _Tally
    # Only in a progress file.
    fingerprints: list[str] = []
    move_timeout: str = ""  # as text, since it may be infinite
    recording: bool = False
    unit_size: Annotated[int, Field(ge=1, le=2**20)] = 1  # in deals
    first_unit_size: Annotated[int, Field(ge=1, le=2**20)] | None = None  # if units grow to that size
    patience: list[_Count] = []
    record_bytes: _Count = 0
    record_file: str = ""  # where a finished run put its record
    record_sha256: str = ""


class Stored(NamedTuple):
    run: Run
    file: _File


def load_run(path: Path) -> Run:
    if path.is_dir() and not (path / RESULT_FILE).exists():
        return load(path / PROGRESS_FILE, PROGRESS_FORMAT).run
    return load(path / RESULT_FILE if path.is_dir() else path, FORMAT).run


def load(path: Path, format_name: str) -> Stored:
    text = read_text(path, MAX_BYTES)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(f"{path} is damaged: it is not JSON") from None
    if not isinstance(data, dict) or data.get("format") != format_name:
        raise InputError(f"{path} is not in the format {format_name}")
    version = data.get("format_version")
    if version not in (1, FORMAT_VERSION):
        raise InputError(
            f"{path} has format version {quoted(version)}; this release reads 1 to {FORMAT_VERSION}"
        )
    try:
        file = _File.model_validate(version_1.upgraded(data) if version == 1 else data)
        return Stored(_rebuilt(file), file)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None


def _rebuilt(file: _File) -> Run:
    names, rules, stored = tuple(agent.name for agent in file.agents), Rules(**file.rules), file.tally
    schedule = schedule_for(len(names), rules.players)
    columns, empty = Columns(schedule.legs, schedule.seats).names, Tally.empty(len(names))
    unknown = {name.partition(".")[0] for name in columns if name not in stored.columns}
    unknown |= {HAND_LENGTHS, LARGEST_HANDS} - stored.model_fields_set
    tally = Tally(
        empty.counts | {name: np.array(counts, np.int64) for name, counts in stored.counts.items()},
        np.array(file.timing.agent_seconds),
        {table: _square(text, stored.columns, columns) for table, text in stored.moments.items()},
        Counter(stored.shares),
        stored.forfeits,
        stored.unknown | unknown | (empty.counts.keys() - stored.counts.keys()),
        Counter(stored.hand_lengths),
        Counter(stored.largest_hands),
    )
    if (
        {len(each) for each in (tally.seconds, *tally.counts.values())} != {len(names)}
        or tally.unknown & version_1.MEASURES  # which every release has kept
        or max(tally.moments, default=0) >= schedule.tables
        or tally.shares.total() != (tally.deals if len(names) == 2 else 0)
        or (file.test and len(names) != 2)
        or len(file.patience) not in (0, len(names))
    ):
        raise InputError("its tally does not fit its agents and rules")
    test = SequentialTest(file.test.margin, file.test.error) if file.test else None
    return Run(
        Setup(file.version, rules, file.seed, names, file.planned_deals, test), tally, file.timing.seconds
    )


def _square(text: str, stored: list[str], wanted: list[str]) -> Floats:
    """A symmetric matrix of the `wanted` columns, from the upper triangle of those `stored`."""
    values, size = np.array(text.split(), np.float64), len(stored)
    if (
        len(values) != size * (size + 1) // 2
        or values[:1].sum() < 1
        or not ((values >= 0) & (values < 1e30)).all()
    ):
        raise InputError("its tally holds impossible sums")
    matrix = np.zeros((size + 1, size + 1))  # the last column stands for any that is missing
    matrix[np.triu_indices(size)] = matrix.T[np.triu_indices(size)] = values
    order = [stored.index(name) if name in stored else size for name in wanted]
    return matrix[np.ix_(order, order)]
