"""`eights arena` and `eights compare`."""

from functools import partial
from typing import Annotated, Any

import typer

from eights_app._flags import AGENT, ArenaFlags, flag

# The verdicts that meet each choice of --require.
_REQUIREMENTS = {
    "better": ("better",),
    "not-worse": ("better", "within-margin"),
    "within-margin": ("within-margin",),
}


def arena(
    agents: Annotated[list[str], typer.Argument(metavar="AGENT", help=AGENT)],
    games: Annotated[int, flag("--games", "N", "In all, rounded up to whole rotations.")] = 1000,
    against: Annotated[
        list[str] | None, flag("--against", "AGENT...", "A gauntlet: each agent plays only this panel.")
    ] = None,
    *,
    flags: ArenaFlags,
) -> None:
    """Rank agents on duplicate deals, with 95% intervals.

    Outside bots run with all your rights: this is no sandbox.

    Example: eights arena easy normal hard
    """
    from eights_agents.arena import run
    from eights_app._arena import run_in_terminal

    run_in_terminal(partial(run, agents, games=games, against=against), flags)


def compare(
    a: Annotated[str, typer.Argument(metavar="A", help=AGENT)],
    b: Annotated[str, typer.Argument(metavar="B", help="Likewise.")],
    margin: Annotated[str, flag("--margin", "SHARE", "Win rates this near to 50% count as level.")] = "2%",
    error: Annotated[str, flag("--error", "SHARE", "The greatest chance of a wrong verdict.")] = "5%",
    max_games: Annotated[int, flag("--max-games", "N", "Give up undecided after this many.")] = 1_000_000,
    require: Annotated[
        str | None,
        flag("--require", "|".join(_REQUIREMENTS), "Exit with status 1 unless A is shown to be this."),
    ] = None,
    *,
    flags: ArenaFlags,
) -> None:
    """Play until A or B is shown better, or the two level.

    Outside bots run with all your rights: this is no sandbox.

    Example: eights compare normal easy
    """
    from eights_agents import arena
    from eights_app._arena import run_in_terminal
    from eights_env._support import one_of

    wanted = None if require is None else _REQUIREMENTS[one_of("--require", require, _REQUIREMENTS)]
    test: dict[str, Any] = {"margin": _share("--margin", margin), "error": _share("--error", error)}
    result = run_in_terminal(partial(arena.compare, a, b, max_games=max_games, **test), flags, has_end=False)
    if wanted and result.verdict not in wanted:
        raise typer.Exit(1)


def _share(flag: str, text: str) -> float:
    from eights_env._support import InputError, quoted

    number, percent, rest = text.strip().partition("%")
    try:
        value = float(number) / (100 if percent else 1)
    except ValueError:
        value = 0
    if rest or not 0 < value < 0.5:
        raise InputError(f"{flag} must be above 0 and below 50%, written as 2% or 0.02, not {quoted(text)}")
    return value
