"""`eights benchmark`"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from eights_app._flags import (
    AllowPickle,
    JsonFlag,
    MoveTimeout,
    OverwriteFlag,
    ReportFlag,
    WorkersFlag,
    flag,
)


def benchmark(
    agents: Annotated[
        list[str] | None, typer.Argument(metavar="AGENT", help="Anything that `eights arena` takes.")
    ] = None,
    methods: Annotated[
        list[str] | None,
        flag("--method", "NAME=AGENT", 'A seed of the method NAME. Repeat it, or match files: "ppo=runs/*".'),
    ] = None,
    tasks: Annotated[
        list[str] | None,
        flag("--tasks", "TASK,...", "Only these tasks, as in tiny,classic. docs/benchmark.md lists them."),
    ] = None,
    suite: Annotated[str, flag("--suite", "NAME", "A suite never changes once released.")] = "eights-2",
    curves: Annotated[
        bool, flag("--curves", None, "Score every checkpoint of each run, for --figure and --csv.")
    ] = False,
    workers: WorkersFlag = 1,
    move_timeout: MoveTimeout = 10.0,
    allow_pickle: AllowPickle = False,
    out: Annotated[
        Path | None, flag("--out", "DIR", "Keep what is measured, so that a later run goes on from it.")
    ] = None,
    json: JsonFlag = None,
    csv: Annotated[Path | None, flag("--csv", "FILE", "Write its rows; - is standard output.")] = None,
    report: ReportFlag = None,
    figures: Annotated[
        list[Path] | None, flag("--figure", "FILE", "Draw the scores in FILE.svg or FILE.pdf. Repeatable.")
    ] = None,
    overwrite: OverwriteFlag = False,
) -> None:
    """Score agents on a fixed suite, for figures that can be cited.

    Each takes about a minute if it is batched. Outside bots run with all your rights: this is no sandbox.

    Example: eights benchmark easy
    """
    from eights_agents import benchmark
    from eights_app._benchmark import documents, grouped, run_in_terminal
    from eights_env import InputError

    if curves and (json or report):
        raise InputError("--curves writes --figure and --csv, and no --json or --report")
    named = None if tasks is None else [name for each in tasks for name in each.replace(",", " ").split()]
    groups = grouped(agents or [], methods or [])
    settings: dict[str, Any] = {
        "workers": workers,
        "move_timeout": move_timeout,
        "allow_pickle": allow_pickle,
    }
    measure: Any = benchmark.curves if curves else benchmark.run
    play = partial(measure, groups, named, suite=suite, out=out, **settings)
    run_in_terminal(play, documents(json, csv, report, figures or [], overwrite), out)
