"""Agents that were made for one set of rules, such as a table of moves, and say so in `only_rules`."""

from eights_env._rules import Rules, differences, oldest_spelling
from eights_env._support import InputError


def allows(only: object, rules: Rules) -> bool:
    """A bot may use the name for its own ends: only a `Rules` declares."""
    return not isinstance(only, Rules) or oldest_spelling(only) == oldest_spelling(rules)


def check_only_rules(only: object, rules: Rules, name: str) -> None:
    if isinstance(only, Rules) and not allows(only, rules):
        needed = " ".join(differences(only, rules))
        raise InputError(f"{name} plays only the rules that it was made for, which have {needed}")
