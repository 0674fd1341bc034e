"""`eights league` and `eights check`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from eights_app._cli.arena import Flags, with_flags
from eights_app._flags import (
    AGENT,
    AllowPickle,
    JsonFlag,
    OverwriteFlag,
    PlayersFlag,
    RulesFlag,
    SetFlag,
    ShowOutput,
    flag,
    rules_if_chosen,
)

_FAILED = 1
_MoveTimeout = Annotated[
    float | None,
    flag("--move-timeout", "SECONDS", "An outside bot that takes longer forfeits. At first, 10."),
]


@with_flags
def league(
    flags: Flags,
    out: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that keeps the league.")],
    agents: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="AGENT|FOLDER",
            help="All the entries, and folders of bots. By default, as last time.",
        ),
    ] = None,
    games: Annotated[int | None, flag("--games", "N", "For each pairing. At first, 100.")] = None,
    add: Annotated[bool, flag("--add", None, "Keep the earlier entries and folders too.")] = False,
    replay: Annotated[
        list[str] | None, flag("--replay", "NAME", "Play this entry again, though it seems unchanged.")
    ] = None,
    move_timeout: _MoveTimeout = None,
) -> None:
    """Keep standings, playing only what new or changed entries need.

    Settings that are left out stay as they were. Outside bots run with all your rights: this is no sandbox.

    Example: eights league standings easy normal hard
    """
    from eights_agents import arena

    def play(out: Path, rules: Any, **settings: Any) -> Any:
        settings |= {"add": add, "replay": replay or (), "move_timeout": move_timeout}
        chosen = rules_if_chosen(flags.rules, flags.players, flags.settings)
        return arena.league(out, agents or (), chosen, games, **settings)

    replace(flags, out=out).run_in_terminal(play, has_end=True)


def check(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=AGENT)],
    rules: RulesFlag = None,
    players: PlayersFlag = None,
    settings: SetFlag = None,
    seed: Annotated[int, flag("--seed", "S", "Another gives other deals.")] = 0,
    move_timeout: Annotated[
        float, flag("--move-timeout", "SECONDS", "A move that takes longer fails.")
    ] = 10.0,
    allow_pickle: AllowPickle = False,
    show_output: ShowOutput = False,
    json: JsonFlag = None,
    overwrite: OverwriteFlag = False,
) -> None:
    """Test that a bot loads, plays legally, repeats and is quick.

    Without rules, it meets every phase of the game. A failure gives exit status 1.

    Example: eights check bot.py
    """
    from eights_agents import arena
    from eights_app._documents import Documents, dict_as_json

    chosen = rules_if_chosen(rules, players, settings)
    files = Documents((json, dict_as_json), overwrite=overwrite)
    with files.reserved():
        found = arena.check(
            agent, chosen, seed, move_timeout=move_timeout, allow_pickle=allow_pickle, show_output=show_output
        )
        files.deliver(found, str(found))
    if not found.passed:
        raise typer.Exit(_FAILED)


COMMANDS = [league, check]
