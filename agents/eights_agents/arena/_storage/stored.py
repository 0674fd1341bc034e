"""Reading results and progress files back."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from eights_agents.arena._result import Result, Setup, result_of
from eights_agents.arena._statistics.schedule import MAX_AGENTS, schedule_for
from eights_agents.arena._statistics.sequential import SequentialTest
from eights_agents.arena._statistics.tally import DEALS, WHOLE_WIN, Columns, Floats, Forfeit, Tally
from eights_agents.arena._storage.export import FORMAT, FORMAT_VERSION
from eights_agents.arena._storage.ledger import PROGRESS_FILE, PROGRESS_FORMAT, RESULT_FILE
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
    counts: list[list[_Count]]
    moments: dict[_Count, str]
    shares: dict[Annotated[int, Field(ge=0, le=2 * WHOLE_WIN)], _Count]
    forfeits: dict[_Count, Forfeit]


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
    conditions: dict[str, Any] = {}
    record_bytes: _Count = 0


class Progress(NamedTuple):
    result: Result
    conditions: dict[str, Any]
    record_bytes: int


def load_result(path: str | os.PathLike[str]) -> Result:
    if not Path(path).is_dir():
        return _load(path, FORMAT).result
    finished = Path(path, RESULT_FILE)
    return (
        _load(finished, FORMAT).result
        if finished.exists()
        else load_progress(Path(path, PROGRESS_FILE)).result
    )


def load_progress(path: Path) -> Progress:
    return _load(path, PROGRESS_FORMAT)


def _load(path: str | os.PathLike[str], format_name: str) -> Progress:
    text = read_text(path, MAX_BYTES)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(f"{path} is damaged: it is not JSON") from None
    if not isinstance(data, dict) or data.get("format") != format_name:
        raise InputError(f"{path} is not in the format {format_name}")
    if data.get("format_version") != FORMAT_VERSION:
        version = quoted(data.get("format_version"))
        raise InputError(f"{path} has format version {version}; this release reads version {FORMAT_VERSION}")
    try:
        file = _File.model_validate(data)
        return Progress(_rebuilt(file), file.conditions, file.record_bytes)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None


def _rebuilt(file: _File) -> Result:
    names, rules, stored = tuple(agent.name for agent in file.agents), Rules(**file.rules), file.tally
    schedule = schedule_for(len(names), rules.players)
    size = Columns(schedule.legs, schedule.seats).size
    moments = {table: _square(text, size) for table, text in stored.moments.items()}
    seconds = np.array(file.timing.agent_seconds)
    tally = Tally(
        np.array(stored.counts, np.int64), seconds, moments, Counter(stored.shares), stored.forfeits
    )
    if (
        tally.counts.shape != Tally.empty(len(names)).counts.shape
        or len(seconds) != len(names)
        or max(moments, default=0) >= schedule.tables
        or tally.shares.total() != (tally.total(DEALS) if len(names) == 2 else 0)
        or (file.test and len(names) != 2)
    ):
        raise InputError("its tally does not fit its agents and rules")
    test = SequentialTest(file.test.margin, file.test.error) if file.test else None
    setup = Setup(file.version, rules, file.seed, names, file.planned_deals, test)
    return result_of(setup, tally, file.timing.seconds)


def _square(text: str, size: int) -> Floats:
    """A symmetric matrix from its upper triangle."""
    values = np.array(text.split(), np.float64)
    if len(values) != size * (size + 1) // 2 or values[0] < 1 or not ((values >= 0) & (values < 1e30)).all():
        raise InputError("its tally holds impossible sums")
    matrix = np.zeros((size, size))
    matrix[np.triu_indices(size)] = matrix.T[np.triu_indices(size)] = values
    return matrix
