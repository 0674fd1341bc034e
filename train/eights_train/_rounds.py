"""A league that trains its own exploiters: one stage of a recipe, written out as the plain stages of its loop."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from eights_env._support import InputError, quoted

Settings = dict[str, Any]

SELF, PAST = "self", "past"  # among the opponents: the learner, and its snapshots
RIVALS = "rivals"  # among the opponents: the earlier rounds and their exploiters
SCRATCH = "scratch"  # as a start: random weights. An exploiter's SELF is the round that it attacks
_LETTERS = "abcdefgh"  # that tell a round's exploiters apart


def expand_rounds(stage: Settings) -> Iterator[Settings]:
    """Yield the stages NAME-1, NAME-exploiter-1, NAME-2 and so on. The last round is NAME, and has no exploiter."""
    name, count, exploiter = stage["name"], stage["rounds"], stage["exploiter"]
    if count == 1:
        if exploiter is not None:
            raise InputError(f"the exploiter of stage {name} trains between rounds, so give 2 or more rounds")
        yield stage
        return
    for key in sorted({"name", "rounds", "exploiter"} & set(exploiter or ())):
        raise InputError(f"the exploiter of stage {name} cannot have its own {key}")
    plain = stage | {"rounds": 1, "exploiter": None, "steps": max(stage["steps"] // count, 1)}
    origin, rivals = {key: stage[key] for key in ("start", "start_from_best")}, list[str]()
    exploiter, starts = dict(exploiter or {}), _exploiter_starts(name, exploiter)
    continues = exploiter.pop("continues", False)
    if not isinstance(continues, bool):
        raise InputError(f"continues must be true or false, not {quoted(continues)}")
    scheduled = ["learning_rate", "entropy"] + ["exploration"] * (stage["loss"] == "dmc")
    for number in range(1, count + 1):
        own = name if number == count else f"{name}-{number}"
        span = (number - 1) / count, number / count
        schedules = {key: _schedule_over(stage[key], span) for key in scheduled}
        against = {key: _with_rivals(stage[key], rivals, key) for key in ("opponents", "decision_costs")}
        yield plain | schedules | against | origin | {"name": own}
        origin = {"start": own, "start_from_best": []}
        rivals.append(own)
        alone = {"opponents": {own: 1}, "judges": [own], "decision_costs": {}, "scripted_openings": 0}
        for index, start in enumerate(starts if number < count else ()):
            rivals.append(f"{name}-exploiter-{number}{_LETTERS[index] if starts[1:] else ''}")
            first = {SELF: own, SCRATCH: None}.get(start.lower(), start)
            yield plain | alone | origin | exploiter | {"name": rivals[-1], "start": first}
            if continues:
                starts[index] = rivals[-1]


def _exploiter_starts(name: str, exploiter: Settings | None) -> list[str]:
    """Return where each of a round's exploiters starts."""
    if exploiter is None:
        return []
    given = exploiter.get("start", SELF) or SCRATCH
    starts = list(given) if isinstance(given, list) else [given]
    if len(starts) > len(_LETTERS) or not all(isinstance(start, str) for start in starts):
        raise InputError(f"the exploiter of stage {name} must start from up to 8 names, not {quoted(given)}")
    return starts


def _schedule_over(schedule: tuple[float, float], span: tuple[float, float]) -> list[float]:
    return [float(f"{value:.6g}") for value in np.interp(span, (0, 1), schedule)]


def _with_rivals(by_name: dict[str, float], rivals: list[str], setting: str) -> dict[str, float]:
    """Return the setting with `rivals` spelt out. They share its weight as opponents, and each has its cost."""
    result: dict[str, float] = {}
    for name, value in by_name.items():
        if name.lower() != RIVALS:
            result[name] = value
        elif rivals:
            result |= dict.fromkeys(rivals, value / len(rivals) if setting == "opponents" else value)
    return result
