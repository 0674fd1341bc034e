"""`eights solve`"""

from pathlib import Path
from typing import Annotated

import typer

from eights_app._flags import (
    JsonFlag,
    OverwriteFlag,
    RulesFlag,
    SetFlag,
    chosen_rules,
)


def solve(
    rules: RulesFlag = None,
    settings: SetFlag = None,
    tolerance: Annotated[
        float, typer.Option(metavar="E", help="Stop when the exploitability is at most this.")
    ] = 0.0001,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the equilibrium here; DIR then names an agent.")
    ] = None,
    json: JsonFlag = None,
    overwrite: OverwriteFlag = False,
) -> None:
    """Find a small game's value, and an equilibrium.

    The game is a single hand between two players on a short pack. Without --rules it is `tiny`.
    """
    from eights_app._exact import report_solution

    report_solution(chosen_rules(rules or "tiny", None, settings), tolerance, out, json, overwrite)


COMMANDS = [solve]
