"""Rules as OpenSpiel's game parameters, which have one type each and must survive being written as text."""

from collections.abc import Mapping
from typing import Any

from eights_env._rules import FIELDS, Rules
from eights_env.history import checked_length

HISTORY = 32  # events in an information-state tensor

_NUMBER_OR_NONE = ("hand_size", "target", "draw_limit")


def _parameter(name: str, value: Any) -> Any:
    if value is None:
        return 0 if name in _NUMBER_OR_NONE else "none"
    if isinstance(value, Mapping):
        return " ".join(f"{card}:{cards}" for card, cards in value.items()) or "none"
    # Bare digits would be read back from the game's text as a number.
    return f"'{value}'" if isinstance(value, str) and value.isdigit() else value


def parameters_for(rules: Rules) -> dict[str, Any]:
    """Return the parameters in which the rules differ from the classic ones."""
    usual = Rules().to_dict()
    return {name: _parameter(name, value) for name, value in rules.to_dict().items() if value != usual[name]}


# OpenSpiel fills in every default, so a rule's must mean "as the preset has it". A flag has no third value for
# that, but no preset changes one.
DEFAULTS: dict[str, Any] = {"preset": "classic", "history": HISTORY} | {
    name: {int: -1, str: "preset"}.get(type(_parameter(name, value)), value)
    for name, value in Rules().to_dict().items()
}


def read_parameters(given: Mapping[str, Any]) -> tuple[Rules, int, dict[str, Any]]:
    """Return the rules, the length of history, and the same parameters in a spelling that is safe as text."""
    given = DEFAULTS | dict(given)
    changed = {name: _field(name, given[name]) for name in FIELDS if given[name] != DEFAULTS[name]}
    rules = Rules.preset(given["preset"], **changed)
    spelt = {name: _parameter(name, getattr(rules, name)) for name in changed}
    kept = {name: value for name, value in given.items() if value != DEFAULTS[name]}
    return rules, checked_length(given["history"]), kept | spelt


def _field(name: str, value: Any) -> Any:
    if isinstance(value, str):
        return None if value.strip().lower() == "none" else value.strip("'")
    return None if name in _NUMBER_OR_NONE and value == 0 else value
