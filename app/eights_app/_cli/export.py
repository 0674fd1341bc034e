"""`eights export`"""

from pathlib import Path
from typing import Annotated

import typer

from eights_app._flags import OverwriteFlag, RuleFlags, flag


def export(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="normal, hard or a weights file.")],
    out: Annotated[Path, flag("--out", "DIR", "A new or empty folder.")],
    *,
    rule_flags: RuleFlags,
    overwrite: OverwriteFlag = False,
) -> None:
    """Write a trained bot for JavaScript and ONNX.

    It plays any rules. With --rules, --players or --set, only the network for those rules is kept.

    Example: eights export hard --out hard-bot
    """
    import eights_agents
    from eights_env._support import printable

    folder = eights_agents.export(agent, out, rule_flags.if_chosen(), overwrite)
    print(printable(f"Exported {agent} to {folder}. Start with {folder / 'README.md'}."))
