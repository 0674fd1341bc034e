"""Tournaments, comparisons and leagues between bots, with confidence intervals. docs/arena.md is the guide."""

from typing import TYPE_CHECKING, Any

from eights_agents.arena._check.checking import check
from eights_agents.arena._check.findings import Checkup, Finding
from eights_agents.arena._result import Comparison, League, Result
from eights_agents.arena._running import Interrupted, compare, run
from eights_agents.arena._statistics.figures import AgentResult
from eights_agents.arena._statistics.intervals import Estimate

if TYPE_CHECKING:
    from eights_agents.arena._league.running import league

__all__ = [
    "AgentResult",
    "Checkup",
    "Comparison",
    "Estimate",
    "Finding",
    "Interrupted",
    "League",
    "Result",
    "check",
    "compare",
    "league",
    "run",
]


def __getattr__(name: str) -> Any:
    if name != "league":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from eights_agents.arena._league.running import league  # imports Pydantic

    return league
