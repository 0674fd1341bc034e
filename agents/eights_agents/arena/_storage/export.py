"""A result as JSON and CSV."""

import csv
import io
import json
import math
import re
from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np

from eights_agents._llm import Usage
from eights_agents.arena._statistics.figures import AgentResult, Figures
from eights_agents.arena._statistics.intervals import Estimate
from eights_agents.arena._statistics.run import Run
from eights_agents.arena._statistics.tally import Tally
from eights_agents.arena._storage.json_files import checksum
from eights_env._rules import stored_fields
from eights_env._support import printable

FORMAT, PROGRESS_FORMAT = "eights-arena", "eights-arena-progress"
FORMAT_VERSION, CSV_VERSION = 3, 2

triangle = cache(np.triu_indices)  # the part of a symmetric matrix that is stored


def stored_run(run: Run, format_name: str, **more: Any) -> dict[str, Any]:
    """Return the fields from which a run can be rebuilt, with `more`, and a checksum over all but the times."""
    setup, tally = run.setup, run.tally
    fields = {
        "version": setup.version,
        "seed": setup.seed,
        "rules": stored_fields(setup.rules),
        "agents": [{"name": name} for name in setup.names],
        "planned_deals": setup.deals,
        "test": vars(setup.test).copy() if setup.test else None,
        **({"panel": setup.panel} if setup.panel else {}),
        **({"league": json.loads(json.dumps(asdict(setup.league)))} if setup.league else {}),  # as lists
        **({"separate_deals": True} if setup.separate_deals else {}),
        "tally": stored_tally(tally, run.at.names),
        **more,
    }
    timing = {"seconds": run.seconds, "agent_seconds": tally.seconds.tolist()}
    heading = {"format": format_name, "format_version": FORMAT_VERSION}
    return heading | fields | {"timing": timing, "sha256": checksum(fields)}


def stored_tally(tally: Tally, columns: list[str]) -> dict[str, Any]:
    """Return a tally, without its seconds, as JSON values."""
    usage = {str(agent): asdict(each) for agent, each in sorted(tally.usage.items())}
    return {
        "counts": {name: counts.tolist() for name, counts in tally.counts.items()},
        "columns": list(columns),
        "moments": {
            str(table): " ".join(map(str, map(int, moments[triangle(len(columns))].tolist())))
            for table, moments in sorted(tally.moments.items())
        },
        "hand_lengths": {str(moves): hands for moves, hands in sorted(tally.hand_lengths.items())},
        "largest_hands": {str(agent): cards for agent, cards in sorted(tally.largest_hands.items())},
        "unknown": sorted(tally.unknown),
        "shares": {str(wins): deals for wins, deals in sorted(tally.shares.items())},
        "forfeits": {str(agent): vars(first).copy() for agent, first in sorted(tally.forfeits.items())},
        **({"usage": usage} if usage else {}),
    }


def as_dict(result: Figures, run: Run) -> dict[str, Any]:
    stored = stored_run(run, FORMAT)
    stored["timing"]["seconds_per_move"] = [_or_none(agent.seconds_per_move) for agent in result.agents]
    counts = ("complete", "games", "deals", "hands", "blocked_hands", "stalled_hands", "forfeits", "moves")
    figures = {
        **({"verdict": run.verdict} if run.setup.test else {}),
        **{name: getattr(result, name) for name in counts},
        "moves_per_hand": _or_none(result.moves_per_hand),
        **_hand_moves(result),
        "agents": [_agent_fields(agent) | _later_fields(agent) | _usage(agent) for agent in result.agents],
        "head_to_head": [[_rate(estimate) for estimate in row] for row in result.head_to_head],
        "seats": [_rate(estimate) for estimate in result.seat_win_rates],
        "cycle": list(result.cycle),
        "warnings": list(result.warnings),
    }
    heading = {key: stored.pop(key) for key in ("format", "format_version", "version", "seed", "rules")}
    return heading | figures | {key: value for key, value in stored.items() if key not in figures}


def as_csv(result: Figures) -> str:
    rows = []
    for agent in result.agents:
        row = _cells(_agent_fields(agent)) | {"seconds_per_move": _or_none(agent.seconds_per_move)}
        row |= {"seed": result.seed, "format_version": CSV_VERSION, "largest_hand": None}
        rows.append(row | _hand_moves(result) | _cells(_later_fields(agent)) | usage_cells(agent.usage))
    return csv_text(rows)


def csv_text(rows: list[dict[str, Any]]) -> str:
    """Return rows as CSV with a header. No cell can pass for a formula."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}))
    writer.writeheader()
    for row in rows:
        writer.writerow({key: _escape_formula(v) if isinstance(v, str) else v for key, v in row.items()})
    return text.getvalue()


def _usage(agent: AgentResult) -> dict[str, Any]:
    return {"usage": agent.usage.to_dict()} if agent.usage else {}


def usage_cells(usage: Usage | None) -> dict[str, Any]:
    """Return the columns that CSV has only for a language model."""
    return usage.to_dict() | {"settings": json.dumps(usage.settings)} if usage else {}


def _cells(fields: dict[str, Any]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for key, value in fields.items():
        if key.endswith("interval"):
            stem = key.removesuffix("interval") or "win_rate_"
            row[f"{stem}low"], row[f"{stem}high"] = value or (None, None)
        elif key != "forfeits_by_cause":
            row[key] = value
    return row


def _later_fields(agent: AgentResult) -> dict[str, Any]:
    """Return the fields that version 2 added, which CSV has after the others."""
    rate = _fields("win_rate_without_flagged", "without_flagged_interval", agent.win_rate_without_flagged)
    flags = {"flagged": agent.flagged, "in_panel": agent.in_panel}
    return {"largest_hand": _or_none(agent.largest_hand), **flags, **rate}


def _agent_fields(agent: AgentResult) -> dict[str, Any]:
    counts = ("games", "hands", "stalled_hands", "moves", "needless_draws", "forfeits", "forfeits_by_cause")
    return {
        "name": agent.name,
        **_fields("win_rate", "interval", Estimate(agent.win_rate, *agent.interval)),
        **_fields("rating", "rating_interval", agent.rating),
        **_fields("points_per_hand", "points_interval", agent.points_per_hand),
        **{name: getattr(agent, name) for name in (*counts, "first_forfeit")},
    }


def _hand_moves(result: Figures) -> dict[str, float | None]:
    return {name: _or_none(getattr(result, name)) for name in ("median_hand_moves", "p95_hand_moves")}


def _rate(estimate: Estimate) -> dict[str, Any] | None:
    return None if math.isnan(estimate.value) else _fields("win_rate", "interval", estimate)


def _fields(value: str, interval: str, estimate: Estimate) -> dict[str, Any]:
    known = not math.isnan(estimate.value)
    return {value: _or_none(estimate.value), interval: [estimate.low, estimate.high] if known else None}


def _or_none(value: float) -> float | None:
    return None if math.isnan(value) else value


def _escape_formula(text: str) -> str:
    """Put an apostrophe wherever a spreadsheet could take a formula to start, after a semicolon too."""
    return re.sub(r'(^|;)(?=[ "]*[=+@-])', r"\1'", printable(text))
