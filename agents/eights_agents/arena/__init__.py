"""Is this bot better than that one, and how sure is that? docs/arena.md is the guide."""

from eights_agents.arena._result import Comparison, Result
from eights_agents.arena._running import Interrupted, compare, run
from eights_agents.arena._statistics.figures import AgentResult
from eights_agents.arena._statistics.intervals import Estimate

__all__ = ["AgentResult", "Comparison", "Estimate", "Interrupted", "Result", "compare", "run"]
