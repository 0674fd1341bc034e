"""`eights league` and `eights check`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from eights_app import _flags as shared
from eights_app._flags import AGENT, ArenaFlags, flag

_TIMEOUT = flag("--move-timeout", "SECONDS", "An outside bot that takes longer forfeits. At first, 10.")
_ENTRIES = typer.Argument(metavar="AGENT|FOLDER", help="All the entries. By default, as last time.")


def league(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that keeps the league.")],
    agents: Annotated[list[str] | None, _ENTRIES] = None,
    games: Annotated[int | None, flag("--games", "N", "For each pairing. At first, 100.")] = None,
    add: Annotated[bool, flag("--add", None, "Keep the earlier entries and folders too.")] = False,
    replay: Annotated[list[str] | None, flag("--replay", "NAME", "Play this entry's games again.")] = None,
    move_timeout: Annotated[float | None, _TIMEOUT] = None,
    *,
    flags: ArenaFlags,
) -> None:
    """Keep standings, playing only what new or changed entries need.

    Settings that are left out stay as they were. Outside bots run with all your rights: this is no sandbox.

    Example: eights league standings easy normal hard
    """
    from eights_agents import arena
    from eights_app._arena import run_in_terminal

    def play(out: Path, **settings: Any) -> Any:
        settings |= {"add": add, "replay": replay or (), "move_timeout": move_timeout}
        return arena.league(out, agents or (), games=games, **settings)

    run_in_terminal(play, replace(flags, out=out))


def check(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=AGENT)],
    rule_flags: shared.RuleFlags,
    seed: Annotated[int, flag("--seed", "S", "Another gives other deals.")] = 0,
    move_timeout: Annotated[float, flag("--move-timeout", "SECONDS", "A slower move fails.")] = 10.0,
    allow_pickle: shared.AllowPickle = False,
    show_output: shared.ShowOutput = False,
    json: shared.JsonFlag = None,
    overwrite: shared.OverwriteFlag = False,
) -> None:
    """Test that a bot loads, plays legally, repeats and is quick.

    Without rules, it meets every phase of the game. A failure gives exit status 1.

    Example: eights check bot.py
    """
    from eights_agents import arena
    from eights_app._documents import Documents, dict_as_json

    chosen = rule_flags.if_chosen()
    files = Documents((json, dict_as_json), overwrite=overwrite)
    with files.reserved():
        found = arena.check(
            agent, chosen, seed, move_timeout=move_timeout, allow_pickle=allow_pickle, show_output=show_output
        )
        files.deliver(found, str(found))
    if not found.passed:
        raise typer.Exit(1)
