"""`eights export`"""

from pathlib import Path
from typing import Annotated

import typer

from eights_app._flags import OverwriteFlag, PlayersFlag, RulesFlag, SetFlag, flag, rules_if_chosen


def export(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="normal, hard or a weights file.")],
    out: Annotated[Path, flag("--out", "DIR", "A new or empty folder.")],
    rules: RulesFlag = None,
    players: PlayersFlag = None,
    settings: SetFlag = None,
    overwrite: OverwriteFlag = False,
) -> None:
    """Write a trained bot for JavaScript and ONNX.

    It plays any rules. With --rules, --players or --set, only the network for those rules is kept.

    Example: eights export hard --out hard-bot
    """
    import eights_agents
    from eights_env._support import printable

    folder = eights_agents.export(agent, out, rules_if_chosen(rules, players, settings), overwrite)
    print(printable(f"Exported {agent} to {folder}. Start with {folder / 'README.md'}."))


COMMANDS = [export]
