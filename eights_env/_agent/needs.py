"""What an agent asks for beyond int8 observations and masks."""

import inspect
from typing import Any, NamedTuple

import numpy as np

from eights_env._support import InputError
from eights_env.history import MAX_LENGTH, checked_length


class Needs(NamedTuple):
    scaled: bool = False  # observations as float32, from 0 to 1
    history: int = 0  # how many events
    keywords: tuple[str, ...] = ()  # those of history, slots and starts that its `act_batch` takes
    copies: bool = False  # it remembers in itself, so each seat of each match needs its own

    @property
    def slots(self) -> bool:
        return "slots" in self.keywords or "starts" in self.keywords


def needs_of(agent: Any, batched: bool, name: str) -> Needs:
    """A bot may use these names for its own ends, as in `self.history = []`: only the right type declares."""
    if isinstance(relayed := getattr(agent, "relayed_needs", None), Needs):
        return Needs(history=relayed.history, keywords=relayed.keywords)  # its own Player does the rest
    kind, length = getattr(agent, "observations", None), getattr(agent, "history", None)
    scaled = isinstance(kind, str) and kind.strip().lower() == "float32"
    taken = _parameters(agent.act_batch) if batched else {}
    keywords: list[str] = [word for word in ("slots", "starts") if word in taken]
    if "history" in taken and isinstance(length, int | np.integer) and length:
        keywords.append("history")
    elif "history" in taken and taken["history"].default is inspect.Parameter.empty:
        raise InputError(f"{name} takes history in act_batch, so it must say how many events: history = 32")
    elif batched or type(length) is not int or not 0 < length <= MAX_LENGTH:
        length = 0
    needs = Needs(scaled, checked_length(length), tuple(keywords))
    return needs._replace(copies=getattr(agent, "remembers", None) is True and not needs.slots)


def version_of(agent: Any, batched: bool) -> int | None:
    """The observation version that it reads; None for any. Again, a bot's own "my-v3" declares nothing."""
    usual = 1 if batched else None
    stated = getattr(agent, "observation_version", usual)
    if isinstance(stated, int | np.integer) and not isinstance(stated, bool):
        return int(stated)
    return None if stated is None else usual


def can_act(agent: Any) -> bool:
    """An `act_batch` that takes slots makes every move, so such an agent needs no `act`."""
    return callable(getattr(agent, "act", None)) or "slots" in _parameters(getattr(agent, "act_batch", None))


def _parameters(method: Any) -> dict[str, inspect.Parameter]:
    try:
        return dict(list(inspect.signature(method).parameters.items())[2:])
    except (TypeError, ValueError):  # compiled code may have no signature
        return {}
