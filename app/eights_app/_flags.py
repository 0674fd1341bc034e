"""The flags that choose rules and agents, shared by every command that plays."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from eights_env import Rules

RulesFlag = Annotated[
    str | None,
    typer.Option(
        "--rules", metavar="PRESET|FILE", help="A preset (see `eights rules`), or a TOML or JSON file."
    ),
]
PlayersFlag = Annotated[int | None, typer.Option("--players", metavar="N", help="Seats at the table, 2-8.")]
SetFlag = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="FIELD=VALUE", help="Change one rule, as in target=none. Repeatable."),
]
AllowPickle = Annotated[
    bool, typer.Option("--allow-pickle", help="Load .zip models, which can run any code.")
]


def changed_fields(players: int | None, settings: list[str] | None) -> dict[str, Any]:
    """What `--players` and `--set` ask for."""
    from eights_env._support import InputError, from_text, plain_key, quoted

    fields: dict[str, Any] = {}
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set takes FIELD=VALUE, as in target=none, not {quoted(setting)}")
        fields[plain_key(name)] = from_text(value)
    if players is not None and fields.setdefault("players", players) != players:
        raise InputError(f"--players {players} and --set players={fields['players']} disagree")
    return fields


def chosen_rules(rules: str | None, players: int | None, settings: list[str] | None) -> "Rules":
    from eights_env import Rules
    from eights_env._rules import PRESETS

    fields = changed_fields(players, settings)
    name = "classic" if rules is None else rules
    is_file = name.strip().lower() not in PRESETS and (Path(name).is_file() or Path(name).suffix)
    return Rules.from_file(name, **fields) if is_file else Rules.preset(name, **fields)


def rules_to_seat(
    opponents: int, rules: str | None, players: int | None, settings: list[str] | None
) -> "Rules":
    """The chosen rules. A table that has two seats only by default grows to hold one player and the opponents."""
    chosen = chosen_rules(rules, players, settings)
    if chosen.players == 2 and "players" not in changed_fields(players, settings):
        return chosen_rules(rules, opponents + 1, settings)
    return chosen
