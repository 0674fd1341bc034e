"""A fixed suite of tasks, whose figures can be compared between papers. docs/benchmark.md is the guide."""

from eights_agents.arena import Interrupted
from eights_agents.benchmark._curves import Curves, curves
from eights_agents.benchmark._positions import Position, valued_positions
from eights_agents.benchmark._result import Result
from eights_agents.benchmark._running import run
from eights_agents.benchmark._scores import Difference, Point, Score

__all__ = [
    "Curves",
    "Difference",
    "Interrupted",
    "Point",
    "Position",
    "Result",
    "Score",
    "curves",
    "run",
    "valued_positions",
]
