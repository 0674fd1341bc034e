"""A fixed suite of tasks, whose figures can be compared between papers. docs/benchmark.md is the guide."""

from eights_agents.arena import Interrupted
from eights_agents.benchmark._result import Result
from eights_agents.benchmark._running import run
from eights_agents.benchmark._scores import Score

__all__ = ["Interrupted", "Result", "Score", "run"]
