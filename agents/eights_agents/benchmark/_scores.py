"""A row of a result, and how rows are averaged: over a panel, and over the seeds of a method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Literal

Measure = Literal["exploitability", "win_rate"]


@dataclass(frozen=True)
class Score:
    """One figure. What does not apply to it is None."""

    method: str
    agent: str | None  # None: the mean of the method's agents
    task: str
    opponent: str | None  # None: the task's own score
    measure: Measure
    value: float | None = None
    low: float | None = None  # of a 95% interval. One agent's exploitability has none
    high: float | None = None
    seeds: int = 1  # the agents behind it
    games: int = 0
    hands: int = 0
    stalled_hands: int = 0
    forfeits: int = 0  # of those games, which count as lost
    held_out: float | None = None  # only if the exploitability was sampled: this errs low, and `value` high
    gap: str | None = None  # why there is no value


def over_panel(scores: Sequence[Score]) -> Score:
    """Return the mean over opponents. Their deals are independent, so their errors add in squares."""
    mean = replace(_averaged(scores), opponent=None)
    below, above = (math.hypot(*side) / len(scores) for side in _errors(scores))
    return _within(mean, below, above)


def over_seeds(scores: Sequence[Score]) -> Score:
    """Return the mean over agents, with Student's t. They share their deals, so that error is added whole."""
    from scipy.special import stdtrit  # slow to import

    first, seeds = scores[0], len(scores)
    if seeds == 1:
        return replace(first, agent=None)
    if gaps := [score.gap for score in scores if score.gap]:  # a mean of the rest would flatter the method
        return Score(first.method, None, first.task, first.opponent, first.measure, seeds=seeds, gap=gaps[0])
    mean = replace(_averaged(scores), agent=None, seeds=seeds)
    if any(score.held_out is not None for score in scores):
        lower = [score.value if score.held_out is None else score.held_out for score in scores]
        mean = replace(mean, held_out=fmean(_known(lower)))
    across = stdtrit(seeds - 1, 0.975) * stdev(_known([score.value for score in scores])) / math.sqrt(seeds)
    below, above = (math.hypot(across, fmean(side)) for side in _errors(scores))
    return _within(mean, below, above)


def _averaged(scores: Sequence[Score]) -> Score:
    return replace(
        scores[0],
        value=fmean(_known([score.value for score in scores])),
        games=sum(score.games for score in scores),
        hands=sum(score.hands for score in scores),
        stalled_hands=sum(score.stalled_hands for score in scores),
        forfeits=sum(score.forfeits for score in scores),
    )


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
