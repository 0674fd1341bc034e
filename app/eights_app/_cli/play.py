"""The command `eights play`."""

from pathlib import Path
from typing import Annotated

import typer

from eights_app._flags import AllowPickle, RuleFlags, flag

MAX_PACE = 10


def play(
    agents: Annotated[
        list[str] | None,
        typer.Argument(metavar="AGENT", help="Your opponents, repeated to fill the table. [default: normal]"),
    ] = None,
    *,
    rule_flags: RuleFlags,
    seed: Annotated[int | None, flag("--seed", "S", "Repeat the same deals and bots' choices.")] = None,
    name: Annotated[str, flag("--name", "NAME", "Your name at the table.")] = "You",
    coach: Annotated[str | None, flag("--coach", "AGENT", "Who gives the hints. [default: hard]")] = None,
    pace: Annotated[float, flag("--pace", "SECONDS", "The pause before a bot's turn.")] = 0.4,
    save: Annotated[Path | None, flag("--save", "FILE", "Keep the match as a record.")] = None,
    overwrite: Annotated[bool, flag("--overwrite", None, "Let --save replace a file.")] = False,
    allow_pickle: AllowPickle = False,
) -> None:
    """Play a match against bots in the terminal."""
    from eights_agents._loading import parse_spec
    from eights_app._terminal.advice import seated
    from eights_app._terminal.match import TerminalMatch
    from eights_env import Game, observation
    from eights_env._support import InputError, check_writable

    chosen, agents = rule_flags.table_for("you", agents or ["normal"])
    if not 0 <= pace <= MAX_PACE:
        raise InputError(f"--pace must be from 0 to {MAX_PACE} seconds, not {pace}")
    if save:
        check_writable(save, overwrite)

    game = Game(chosen, seed)
    adviser = parse_spec("hard" if coach is None else coach, allow_pickle)
    opponents = [parse_spec(agent, allow_pickle) for agent in agents]
    if coach is not None and observation.layout_for(chosen).version > 1:
        with seated([adviser], seed, chosen):  # refused now, and not at the first hint
            pass
    with seated(opponents, seed, chosen) as bots:
        match = TerminalMatch(game, name, [adviser, *opponents], bots, pace)
        if save:
            match.save(save, overwrite)
        match.run()
