"""A league that trains its own exploiters: one stage of a recipe, written out as the plain stages of its loop."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from eights_env._support import InputError

Settings = dict[str, Any]

RIVALS = "rivals"  # among the opponents: the earlier rounds and their exploiters


def written_out(stage: Settings) -> Iterator[Settings]:
    """NAME-1, NAME-exploiter-1, NAME-2 and so on. The last round is NAME, and has no exploiter."""
    name, count, exploiter = stage["name"], stage["rounds"], stage["exploiter"]
    if count == 1:
        if exploiter is not None:
            raise InputError(f"the exploiter of stage {name} trains between rounds, so give 2 or more rounds")
        yield stage
        return
    for key in sorted({"name", "rounds", "exploiter"} & set(exploiter or ())):
        raise InputError(f"the exploiter of stage {name} cannot have its own {key}")
    plain = stage | {"rounds": 1, "exploiter": None, "steps": max(stage["steps"] // count, 1)}
    start, rivals = stage["start"], list[str]()
    for number in range(1, count + 1):
        own = name if number == count else f"{name}-{number}"
        span = (number - 1) / count, number / count
        schedules = {key: _part(stage[key], span) for key in ("learning_rate", "entropy")}
        against = {key: _with_rivals(stage[key], rivals, key) for key in ("opponents", "decision_costs")}
        yield plain | schedules | against | {"name": own, "start": start}
        start = own
        rivals.append(own)
        if exploiter is not None and number < count:
            rivals.append(f"{name}-exploiter-{number}")
            alone = {"opponents": {own: 1}, "judges": [own], "decision_costs": {}, "scripted_openings": 0}
            yield plain | alone | {"start": own} | exploiter | {"name": rivals[-1]}


def _part(schedule: tuple[float, float], span: tuple[float, float]) -> list[float]:
    return [float(f"{value:.6g}") for value in np.interp(span, (0, 1), schedule)]


def _with_rivals(by_name: dict[str, float], rivals: list[str], setting: str) -> dict[str, float]:
    """The rivals share their weight as opponents, and each has their cost."""
    result: dict[str, float] = {}
    for name, value in by_name.items():
        if name.lower() != RIVALS:
            result[name] = value
        elif rivals:
            result |= dict.fromkeys(rivals, value / len(rivals) if setting == "opponents" else value)
    return result
