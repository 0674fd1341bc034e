"""Tables of decisions in Parquet, for imitation, offline RL and analysis. docs/datasets.md is the guide."""

import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ModuleNotFoundError as error:
    error.add_note('eights_agents.dataset needs the data extra: pip install ".[data]"')
    raise

import eights_env
from eights_agents._dataset import RowGroup, played_rows, recorded_rows
from eights_agents._llm import ModelPlayer
from eights_agents._loading import player_for
from eights_agents._outside.command import MOVE_SECONDS
from eights_env import Agent, Rules, observation
from eights_env._rules import as_rules, stored_fields
from eights_env._support import (
    InputError,
    check_writable,
    counted,
    locked_file,
    one_of,
    positive_number,
    quoted,
    replacing,
    seed_or_random,
    warn,
    whole_number,
)
from eights_env.records import Record

__all__ = ["from_records", "write"]

FORMAT, FORMAT_VERSION = "eights-dataset", 1
MAX_DECISIONS = 10**12

# Dictionaries and statistics of the observations would take half as long again to write.
_ENCODING = {"compression": "zstd", "use_dictionary": ["agent"], "write_statistics": ["match", "agent"]}
_ROWS_IN_CACHE = 512


def write(
    path: str | os.PathLike[str],
    agents: Sequence[str | os.PathLike[str] | Agent],
    decisions: int,
    rules: Rules | str | None = None,
    seed: int | None = None,
    *,
    reward: str = "win",
    hidden_cards: bool = False,
    move_timeout: float = MOVE_SECONDS,
    allow_pickle: bool = False,
    overwrite: bool = False,
    progress: Callable[[int, int], object] | None = None,
) -> int:
    """Play whole matches until they hold at least `decisions` rows, write them, and return the number of rows.

    Agents are objects, or anything that `load` takes. Each match seats them at random. The file appears only once
    it is whole; after Ctrl-C or a bot's failure, the matches so far are kept under another name.
    `progress` is told the rows written, and `decisions`.
    """
    decisions, seed = whole_number("decisions", decisions, 1, MAX_DECISIONS), seed_or_random(seed)
    rules, move_timeout = as_rules(rules), positive_number("move_timeout", move_timeout)
    if isinstance(agents, str) or not isinstance(agents, Sequence) or not agents:
        raise InputError(f"agents must be a list of one agent or more, not {quoted(agents)}")
    with ExitStack() as stack:
        # An agent that fills several seats gets a player for each, so that they share no memory.
        seated = itertools.islice(itertools.cycle(agents), max(len(agents), rules.players))
        players = [
            stack.enter_context(player_for(each, allow_pickle, move_timeout, rules)) for each in seated
        ]
        for player in players:
            player.check(rules)
        if models := [each.name for each in players if isinstance(each, ModelPlayer)]:
            share = decisions * len(models) // len(players)
            warn(f"{models[0]} will be asked for the unforced moves among {share:,} decisions or more")
        about = _about(rules, reward) | {
            "seed": seed,
            "agents": [each.name for each in players[: len(agents)]],
        }
        parts = played_rows(players, rules, decisions, seed, str(about["reward"]), hidden_cards)
        return _write(path, parts, about, overwrite, lambda rows: progress and progress(rows, decisions))


def from_records(
    path: str | os.PathLike[str],
    records: Iterable[Record],
    *,
    reward: str = "win",
    hidden_cards: bool = False,
    overwrite: bool = False,
) -> int:
    """Write the same table for the finished matches among `records`, and return the number of rows."""
    finished = _finished(records)
    if (first := next(finished, None)) is None:
        raise InputError("these records hold no finished match")
    about = _about(first.rules, reward)
    parts = recorded_rows(itertools.chain([first], finished), first.rules, about["reward"], hidden_cards)
    return _write(path, parts, about, overwrite, lambda rows: None)


def _finished(records: Iterable[Record]) -> Iterator[Record]:
    unfinished = 0
    for record in records:
        unfinished += not record.done
        if record.done:
            yield record
    if unfinished:
        warn(f"left out {counted(unfinished, 'record')} of a match that was not finished")


def _about(rules: Rules, reward: str) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "version": eights_env.__version__,
        "rules": stored_fields(rules),
        "observation_version": observation.layout_for(rules).version,
        "reward": one_of("reward", reward, ("win", "points")),
        "seed": None,
        "agents": None,
    }


def _write(
    path: str | os.PathLike[str],
    parts: Iterable[RowGroup],
    about: dict[str, Any],
    overwrite: bool,
    report: Callable[[int], object],
) -> int:
    """Write a row group for each of the `parts`, so that only one is in memory."""
    rows, writer = 0, None
    with locked_file(path), replacing(check_writable(path, overwrite)) as scratch, ExitStack() as stack:
        try:
            for part in parts:
                table = _table(part).replace_schema_metadata({"eights": json.dumps(about)})
                writer = writer or stack.enter_context(pq.ParquetWriter(scratch, table.schema, **_ENCODING))
                writer.write_table(pa.Table.from_batches(table.to_batches(_ROWS_IN_CACHE)))
                report(rows := rows + len(table))
        except (KeyboardInterrupt, InputError):
            if writer and about["agents"]:  # records can simply be converted again
                with suppress(OSError, ValueError):  # the first error is the one to report
                    stack.close()
                    rows = pq.read_metadata(scratch).num_rows  # Ctrl-C can come between writing and counting
                    kept = Path(path).with_suffix(f".first-{rows}.parquet")
                    scratch.replace(check_writable(kept, overwrite=False))
                    warn(f"stopped early; the whole matches so far are in {kept}")
            raise
    return rows


def _table(rows: RowGroup) -> Any:
    """Return the rows in Arrow. Only `probability` may be null, since that costs time for every number."""
    fields, arrays = [], []
    for name, values in rows.columns().items():
        array = pa.array(values.ravel(), from_pandas=True)  # which makes NaN null
        if values.ndim == 2:
            lists = pa.list_(pa.field("element", array.type, nullable=False), values.shape[1])
            array = pa.FixedSizeListArray.from_arrays(array, type=lists)
        fields.append(pa.field(name, array.type, nullable=name == "probability"))
        arrays.append(array)
    return pa.table(arrays, schema=pa.schema(fields))
