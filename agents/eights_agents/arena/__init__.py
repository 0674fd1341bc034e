"""Is this bot better than that one, and how sure is that? docs/arena.md is the guide."""

from eights_agents.arena._intervals import Estimate
from eights_agents.arena._result import AgentResult, Comparison, Result
from eights_agents.arena._running import Interrupted, compare, run

__all__ = ["AgentResult", "Comparison", "Estimate", "Interrupted", "Result", "compare", "run"]
