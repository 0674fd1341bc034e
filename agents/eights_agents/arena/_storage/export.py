"""A result as JSON and CSV."""

import csv
import io
import json
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from eights_agents.arena._result import AgentResult, Comparison, Result
from eights_agents.arena._statistics.intervals import Estimate
from eights_env._rules import stored_fields
from eights_env._support import InputError, printable, write_file

FORMAT = "eights-arena"
FORMAT_VERSION = 1


def restorable(result: Result, format_name: str) -> dict[str, Any]:
    """The part of a file from which everything else in it can be worked out again."""
    setup, tally = result._setup, result._tally
    return {
        "format": format_name,
        "format_version": FORMAT_VERSION,
        "version": setup.version,
        "seed": setup.seed,
        "rules": stored_fields(setup.rules),
        "agents": [{"name": name} for name in setup.names],
        "planned_deals": setup.deals,
        "test": vars(setup.test).copy() if setup.test else None,
        "timing": {"seconds": result.seconds, "agent_seconds": tally.seconds.tolist()},
        "tally": tally.to_dict(),
    }


def as_dict(result: Result) -> dict[str, Any]:
    stored = restorable(result, FORMAT)
    stored["timing"]["seconds_per_move"] = [_or_none(agent.seconds_per_move) for agent in result.agents]
    counts = ("complete", "games", "deals", "hands", "blocked_hands", "stalled_hands", "forfeits", "moves")
    figures = {
        **({"verdict": result.verdict} if isinstance(result, Comparison) else {}),
        **{name: getattr(result, name) for name in counts},
        "moves_per_hand": _or_none(result.moves_per_hand),
        "agents": [_agent_fields(agent) for agent in result.agents],
        "head_to_head": [[_rate(estimate) for estimate in row] for row in result.head_to_head],
        "seats": [_rate(estimate) for estimate in result.seat_win_rates],
        "cycle": list(result.cycle),
        "warnings": list(result.warnings),
    }
    heading = {key: stored.pop(key) for key in ("format", "format_version", "version", "seed", "rules")}
    return heading | figures | {key: value for key, value in stored.items() if key not in figures}


def as_json(result: Result) -> str:
    return json.dumps(as_dict(result), indent=2, allow_nan=False) + "\n"


def as_csv(result: Result) -> str:
    rows = []
    for agent in result.agents:
        row: dict[str, Any] = {}
        for key, value in _agent_fields(agent).items():
            if key.endswith("interval"):
                stem = key.removesuffix("interval") or "win_rate_"
                row[f"{stem}low"], row[f"{stem}high"] = value or (None, None)
            elif key != "forfeits_by_cause":
                row[key] = _inert(value) if isinstance(value, str) else value
        timing = _or_none(agent.seconds_per_move)
        rows.append(row | {"seconds_per_move": timing, "seed": result.seed, "format_version": FORMAT_VERSION})
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_html(result: Result) -> str:
    from eights_agents.arena._report import page  # imports Matplotlib

    return page(result)


def save(result: Result, path: str | os.PathLike[str], overwrite: bool) -> None:
    forms: dict[str, Callable[[Result], str]] = {".json": as_json, ".csv": as_csv, ".html": as_html}
    form = forms.get(Path(path).suffix.lower())
    if form is None:
        raise InputError(f"cannot tell what to write in {path}: end its name with {', '.join(forms)}")
    write_file(path, form(result), overwrite)


def _agent_fields(agent: AgentResult) -> dict[str, Any]:
    counts = ("games", "hands", "stalled_hands", "moves", "needless_draws", "forfeits", "forfeits_by_cause")
    return {
        "name": agent.name,
        **_fields("win_rate", "interval", agent._wins),
        **_fields("rating", "rating_interval", agent.rating),
        **_fields("points_per_hand", "points_interval", agent.points_per_hand),
        **{name: getattr(agent, name) for name in (*counts, "first_forfeit")},
    }


def _rate(estimate: Estimate) -> dict[str, Any] | None:
    return None if math.isnan(estimate.value) else _fields("win_rate", "interval", estimate)


def _fields(value: str, interval: str, estimate: Estimate) -> dict[str, Any]:
    known = not math.isnan(estimate.value)
    return {value: _or_none(estimate.value), interval: [estimate.low, estimate.high] if known else None}


def _or_none(value: float) -> float | None:
    return None if math.isnan(value) else value


def _inert(text: str) -> str:
    """An apostrophe goes wherever a spreadsheet could take a formula to start, after a semicolon too."""
    pieces = printable(text).split(";")
    return ";".join(
        f"'{piece}" if piece.lstrip(' "').startswith(tuple("=+-@")) else piece for piece in pieces
    )
