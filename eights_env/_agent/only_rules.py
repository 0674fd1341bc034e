"""Agents that were made for one set of rules, such as a table of moves, and say so in `only_rules`."""

from eights_env._rules import Rules, differences, oldest_spelling, presets_for
from eights_env._support import InputError


def allows(only: object, rules: Rules) -> bool:
    """A bot may use the name for its own ends: only a `Rules` declares."""
    return not isinstance(only, Rules) or oldest_spelling(only) == oldest_spelling(rules)


def check_only_rules(only: object, rules: Rules, name: str) -> None:
    if isinstance(only, Rules) and not allows(only, rules):
        named = (
            f"are the preset {preset}" for preset, its in presets_for(only.players).items() if its == only
        )
        settings = f"have {' '.join(differences(only, rules))}"
        # A preset's name alone would leave out the size of the table.
        needed = next(named, settings) if only.players == rules.players else settings
        raise InputError(f"{name} plays only the rules that it was made for, which {needed}")
