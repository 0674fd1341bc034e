"""A row of a result, and its statistics: means over a panel, positions or seeds, and differences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, variance
from typing import Any, NamedTuple

from eights_agents._llm import Usage
from eights_agents.benchmark._suites import Measure

_BLOCKS = 50
_COUNTS = "games", "hands", "stalled_hands", "forfeits", "positions"


@dataclass(frozen=True)
class Score:
    """One figure. What does not apply to it is None."""

    method: str
    agent: str | None  # None: the mean of the method's agents
    task: str
    opponent: str | None  # None, with no `kind`: the task's own score
    measure: Measure
    value: float | None = None
    low: float | None = None  # of a 95% interval. One agent's exploitability has none
    high: float | None = None
    seeds: int = 1  # the agents behind it
    games: int = 0
    hands: int = 0
    stalled_hands: int = 0
    forfeits: int = 0  # games, which count as lost, or positions, which count as the worst move
    held_out: float | None = None  # only if the exploitability was sampled: this errs low, and `value` high
    gap: str | None = None  # why there is no value
    kind: str | None = None  # of decision, in the task `positions`
    positions: int = 0
    # For a task's own score, the value in each of 50 fixed blocks of its deals or positions.
    blocks: tuple[float, ...] = field(default=(), repr=False)
    usage: Usage | None = None  # of a language model. Kinds of decision have none of their own

    @property
    def part(self) -> str | None:
        """The opponent or the kind of decision; None for the task's own score."""
        return self.opponent or self.kind


class Difference(NamedTuple):
    """A method's score less a baseline's, with its 95% interval. Two single exploitabilities give no interval."""

    method: str
    baseline: str
    task: str
    value: float
    low: float | None
    high: float | None


class Point(NamedTuple):
    """A checkpoint's score on one task, as a point of a learning curve. The last five fields are as in `Score`."""

    method: str
    run: str
    steps: int
    cpu_seconds: float
    task: str
    measure: Measure
    value: float | None
    low: float | None
    high: float | None
    gap: str | None


def over_panel(scores: Sequence[Score]) -> list[Score]:
    """Return the mean over opponents, and then their rows. Their deals are independent, so errors add in squares."""
    mean = replace(_averaged(scores), opponent=None)
    below, above = (math.hypot(*side) / len(scores) for side in _errors(scores))
    return [_within(mean, below, above), *(replace(score, blocks=()) for score in scores)]


def over_positions(blank: Score, outcomes: Sequence[tuple[float, bool]]) -> Score:
    """Return `blank` with the mean regret. `outcomes` has each position's regret, and whether the agent failed."""
    regrets, failures = zip(*outcomes, strict=True)
    blocks = () if blank.kind else tuple(fmean(regrets[block::_BLOCKS]) for block in range(_BLOCKS))
    mean = replace(blank, value=fmean(regrets), positions=len(regrets), forfeits=sum(failures), blocks=blocks)
    return _within(mean, radius := _radius(regrets), radius)


def over_seeds(scores: Sequence[Score]) -> Score:
    """Return the mean over agents, with Student's t. They share their deals, so that error is added whole."""
    first, seeds = scores[0], len(scores)
    if seeds == 1:
        return replace(first, agent=None)
    if gaps := [score.gap for score in scores if score.gap]:  # a mean of the rest would flatter the method
        return Score(first.method, None, first.task, first.opponent, first.measure, seeds=seeds, gap=gaps[0])
    mean = replace(_averaged(scores), agent=None, seeds=seeds)
    if any(score.held_out is not None for score in scores):
        lower = [score.value if score.held_out is None else score.held_out for score in scores]
        mean = replace(mean, held_out=fmean(_known(lower)))
    across = _radius(_known([score.value for score in scores]))
    below, above = (math.hypot(across, fmean(side)) for side in _errors(scores))
    return _within(mean, below, above)


def difference(ones: Sequence[Score], others: Sequence[Score]) -> Difference | None:
    """Return the difference of two methods, from their agents' scores on one task, or None if either has a gap.

    The error of the deals is that of the differences block by block, so luck that both had drops out. The error
    across seeds is added in squares.
    """
    one, other = over_seeds(ones), over_seeds(others)
    if one.value is None or other.value is None:
        return None
    if one.blocks and other.blocks:
        deals = _radius([ours - theirs for ours, theirs in zip(one.blocks, other.blocks, strict=True)])
    else:  # an exploitability has no such error, and a file of version 1 has no blocks
        deals = math.hypot(*(max(map(fmean, _errors(own))) for own in (ones, others)))
    radius = math.hypot(deals, _radius(*(_known([each.value for each in own]) for own in (ones, others))))
    value, has_interval = one.value - other.value, (one.low, other.low) != (None, None)
    limits = (value - radius, value + radius) if has_interval else (None, None)
    return Difference(one.method, other.method, one.task, value, *limits)


def _radius(*samples: Sequence[float]) -> float:
    """Return half the 95% interval of one sample's mean (Student), or of the difference of two means (Welch)."""
    from scipy.special import stdtrit  # slow to import

    parts = [(variance(sample) / len(sample), len(sample) - 1) for sample in samples if len(sample) > 1]
    if not (total := sum(part for part, _ in parts)):
        return 0.0
    degrees = 1 / sum((part / total) ** 2 / own for part, own in parts)
    return float(stdtrit(degrees, 0.975)) * math.sqrt(total)


def _averaged(scores: Sequence[Score]) -> Score:
    counts: dict[str, Any] = {name: sum(getattr(score, name) for score in scores) for name in _COUNTS}
    for usage in filter(None, (score.usage for score in scores)):
        counts["usage"] = usage + counts.get("usage")
    blocks = tuple(map(fmean, zip(*(score.blocks for score in scores), strict=True)))
    return replace(scores[0], value=fmean(_known([score.value for score in scores])), blocks=blocks, **counts)


def _errors(scores: Sequence[Score]) -> tuple[list[float], list[float]]:
    """Return how far each interval reaches below its value, and above."""
    values = list(zip(scores, _known([score.value for score in scores]), strict=True))
    return (
        [0.0 if score.low is None else value - score.low for score, value in values],
        [0.0 if score.high is None else score.high - value for score, value in values],
    )


def _within(score: Score, below: float, above: float) -> Score:
    assert score.value is not None
    return replace(score, low=max(score.value - below, 0.0), high=min(score.value + above, 1.0))


def _known(values: Sequence[float | None]) -> list[float]:
    return [value for value in values if value is not None]
