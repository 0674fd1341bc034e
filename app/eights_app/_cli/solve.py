"""`eights solve`"""

from pathlib import Path
from typing import Annotated

from eights_app._flags import JsonFlag, OverwriteFlag, RuleFlags, RulesFlag, SetFlag, flag


def solve(
    rules: RulesFlag = None,
    settings: SetFlag = None,
    tolerance: Annotated[float, flag("--tolerance", "E", "Stop at this exploitability or less.")] = 0.0001,
    out: Annotated[Path | None, flag("--out", "DIR", "Save the equilibrium; DIR then names it.")] = None,
    json: JsonFlag = None,
    overwrite: OverwriteFlag = False,
) -> None:
    """Find a small game's value, and an equilibrium.

    The game is a single hand between two players on a short pack. Without --rules it is `tiny`.
    """
    from eights_app._exact import report_solution

    report_solution(RuleFlags(rules, None, settings).chosen("tiny"), tolerance, out, json, overwrite)
