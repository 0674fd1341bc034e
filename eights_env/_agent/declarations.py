"""What an agent declares about itself. Nothing else is assumed: see docs/writing-bots.md."""

import inspect
from typing import Any, NamedTuple

import numpy as np

from eights_env._rules import Rules, differences, oldest_spelling, presets_for
from eights_env._support import InputError, quoted
from eights_env.history import checked_length

# Each attribute that declares something, its types, and an example for the message that refuses another.
_ATTRIBUTES: dict[str, tuple[Any, str]] = {
    "remembers": (bool, "True or False"),
    "side_by_side": (bool, "True or False"),
    "observations": (str, '"int8" or "float32"'),
    "observation_version": (int | np.integer, "a version's number, or None"),
    "only_rules": (Rules, "a Rules"),
}
DECLARING_NAMES = tuple(_ATTRIBUTES)


class Declarations(NamedTuple):
    """The defaults describe a bot that has only `act`, and declares nothing."""

    batched: bool = False  # its `act_batch` stands for its `act`
    keywords: tuple[str, ...] = ()  # those of history, slots and starts that its `act_batch` takes
    history: int = 0  # how many events that is given
    per_seat: bool = True  # each seat of each match needs an instance of its own
    side_by_side: bool = False  # it has no memory outside its instance, so one process can play many matches
    scaled: bool = False  # it observes float32, from 0 to 1
    observation_version: int | None = None  # None reads whichever the rules need
    only_rules: Rules | None = None

    @property
    def takes_slots(self) -> bool:
        return "slots" in self.keywords or "starts" in self.keywords

    @property
    def remembers(self) -> bool:
        """Return whether a move may depend on what the agent was asked earlier in the match."""
        return self.takes_slots or (self.per_seat and not self.batched)


def declarations_of(agent: Any, name: str) -> Declarations:
    """Read an agent's declarations. Raise InputError, in its `name`, for one that makes no sense."""
    stated = {attribute: _stated(agent, attribute, name) for attribute in _ATTRIBUTES}
    batched = plays_batches(agent)
    parameters = _batch_parameters(agent) if batched else {}
    keywords: list[str] = [word for word in ("slots", "starts") if word in parameters]
    if stated["remembers"] and not keywords:  # its `act_batch` could not tell its matches apart
        batched, parameters = False, {}
    per_seat = stated["remembers"] is not False and not keywords and (not batched or stated["side_by_side"])
    side_by_side = stated["side_by_side"]
    if side_by_side is None:
        side_by_side = stated["remembers"] is False
    history = checked_length(getattr(agent, "history", 0)) if "history" in parameters else 0
    if history:
        keywords.append("history")
    elif "history" in parameters and parameters["history"].default is inspect.Parameter.empty:
        raise InputError(f"{name} takes history in act_batch, so it must say how many events: history = 32")
    version = stated["observation_version"] if hasattr(agent, "observation_version") else batched or None
    return Declarations(
        batched,
        tuple(keywords),
        history,
        bool(per_seat),
        side_by_side and "slots" not in keywords and "starts" not in keywords,
        stated["observations"] == "float32",
        version and int(version),
        stated["only_rules"],
    )


def _stated(agent: Any, attribute: str, name: str) -> Any:
    value, (types, expected) = getattr(agent, attribute, None), _ATTRIBUTES[attribute]
    if value is None or (isinstance(value, types) and (types is not str or value in ("int8", "float32"))):
        return value
    raise InputError(
        f"{name} has {attribute} = {quoted(value)}, but that name is a declaration, which must be {expected}"
    )


def plays_batches(agent: object) -> bool:
    """Return whether `act_batch` stands for `act`. It does not in a subclass that overrides only `act`."""
    for owner in (agent, *type(agent).__mro__):
        own = getattr(owner, "__dict__", {})
        if "act_batch" in own or "act" in own:
            return own.get("act_batch") is not None
    return False


def can_act(agent: Any) -> bool:
    """Return whether it has `act`, or an `act_batch` that takes slots and so makes every move."""
    return callable(getattr(agent, "act", None)) or "slots" in _batch_parameters(agent)


def _batch_parameters(agent: Any) -> dict[str, inspect.Parameter]:
    """Return the parameters of `act_batch` after the observations and masks."""
    try:
        return dict(list(inspect.signature(agent.act_batch).parameters.items())[2:])
    except (AttributeError, TypeError, ValueError):  # compiled code may have no signature
        return {}


def check_only_rules(only: Rules | None, rules: Rules, name: str) -> None:
    """Raise InputError, with the settings that the agent needs, if it was made for `only` other rules."""
    if only is not None and oldest_spelling(only) != oldest_spelling(rules):
        named = (
            f"are the preset {preset}" for preset, its in presets_for(only.players).items() if its == only
        )
        settings = f"have {' '.join(differences(only, rules))}"
        # A preset's name alone would leave out the size of the table.
        needed = next(named, settings) if only.players == rules.players else settings
        raise InputError(f"{name} plays only the rules that it was made for, which {needed}")
