"""`eights benchmark`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from eights_app._flags import AllowPickle


def _flag(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text)


def benchmark(
    agents: Annotated[
        list[str] | None, typer.Argument(metavar="AGENT...", help="Anything that `eights arena` takes.")
    ] = None,
    methods: Annotated[
        list[str] | None,
        _flag(
            "--method", "NAME=AGENT", 'A seed of the method NAME. Repeat it, or match files: "ppo=runs/*".'
        ),
    ] = None,
    tasks: Annotated[
        list[str] | None,
        _flag("--tasks", "TASK,...", "Only these of tiny, small, must-play, action, classic."),
    ] = None,
    suite: Annotated[str, _flag("--suite", "NAME", "A suite never changes once released.")] = "eights-1",
    workers: Annotated[int, _flag("--workers", "N", "Processes that play; 0 is one for each core.")] = 1,
    move_timeout: Annotated[
        float, _flag("--move-timeout", "SECONDS", "An outside bot that takes longer forfeits.")
    ] = 10.0,
    allow_pickle: AllowPickle = False,
    json: Annotated[Path | None, _flag("--json", "FILE", "Write the result; - is standard output.")] = None,
    csv: Annotated[Path | None, _flag("--csv", "FILE", "Write its rows; - is standard output.")] = None,
    report: Annotated[Path | None, _flag("--report", "FILE", "Write an HTML page.")] = None,
    figures: Annotated[
        list[Path] | None, _flag("--figure", "FILE", "Draw the scores in FILE.svg or FILE.pdf. Repeatable.")
    ] = None,
    overwrite: Annotated[bool, _flag("--overwrite", None, "Replace files that exist.")] = False,
) -> None:
    """Score agents on a fixed suite, for figures that can be cited.

    Each takes about a minute if it is batched. Outside bots run with all your rights: this is no sandbox.
    """
    from functools import partial

    from eights_agents.benchmark import run
    from eights_app._benchmark import conduct, documents, grouped

    named = None if tasks is None else [name for each in tasks for name in each.replace(",", " ").split()]
    settings: dict[str, Any] = {
        "workers": workers,
        "move_timeout": move_timeout,
        "allow_pickle": allow_pickle,
    }
    play = partial(run, grouped(agents or [], methods or []), named, suite=suite, **settings)
    conduct(play, documents(json, csv, report, figures or []), overwrite)


COMMANDS = [benchmark]
