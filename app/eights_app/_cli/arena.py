"""`eights arena` and `eights compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from eights_app._flags import AllowPickle, PlayersFlag, RulesFlag, SetFlag, chosen_rules

# The verdicts that meet each choice of --require.
_REQUIREMENTS = {
    "better": ("better",),
    "not-worse": ("better", "within-margin"),
    "within-margin": ("within-margin",),
}
_NOT_MET = 1


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text)


_AGENT = "A name from `eights agents`, a weights file, FILE.py:Class, module:Class, FILE.zip or cmd:PROGRAM."
Seed = Annotated[int | None, _option("--seed", "S", "Fixes every game. By default a random one is reported.")]
Workers = Annotated[int, _option("--workers", "N", "Processes that play; 0 is one for each core.")]
Ray = Annotated[
    str | None, _option("--ray", "ADDRESS", "Play on Ray: HOST:PORT, auto, or local to start it.")
]
Names = Annotated[
    list[str] | None, _option("--name", "TEXT", "What to call the agents: give it once for each.")
]
MoveTimeout = Annotated[
    float, _option("--move-timeout", "SECONDS", "An outside bot that takes longer forfeits.")
]
ShowOutput = Annotated[bool, typer.Option("--show-output", help="Show what bots print, on standard error.")]
Json = Annotated[Path | None, _option("--json", "FILE", "Write the whole result; - is standard output.")]
Csv = Annotated[Path | None, _option("--csv", "FILE", "Write a row for each agent; - is standard output.")]
Report = Annotated[Path | None, _option("--report", "FILE", "Write an HTML page with plots.")]
Record = Annotated[Path | None, _option("--record", "FILE", "Write every match, for `eights replay`.")]
Out = Annotated[Path | None, _option("--out", "DIR", "Keep progress here; the same command then resumes.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace files, or another run in --out.")]


def arena(
    agents: Annotated[list[str], typer.Argument(metavar="AGENT...", help=_AGENT)],
    games: Annotated[int, _option("--games", "N", "In all, rounded up to whole rotations.")] = 1000,
    rules: RulesFlag = None,
    players: PlayersFlag = None,
    settings: SetFlag = None,
    seed: Seed = None,
    workers: Workers = 1,
    ray: Ray = None,
    names: Names = None,
    move_timeout: MoveTimeout = 10.0,
    allow_pickle: AllowPickle = False,
    show_output: ShowOutput = False,
    json: Json = None,
    csv: Csv = None,
    report: Report = None,
    record: Record = None,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Rank agents on duplicate deals, with 95% intervals.

    Outside bots run with all your rights: this is no sandbox.
    """
    from eights_agents.arena import run
    from eights_app._arena import Outputs, conduct

    chosen = chosen_rules(rules, players, settings)
    conduct(
        lambda options: run(agents, chosen, games, seed, workers, **options),
        Outputs(json, csv, report, record, out, overwrite),
        {
            "names": names,
            "ray": ray,
            "move_timeout": move_timeout,
            "allow_pickle": allow_pickle,
            "show_output": show_output,
        },
        has_end=True,
    )


def compare(
    a: Annotated[str, typer.Argument(metavar="A", help=_AGENT)],
    b: Annotated[str, typer.Argument(metavar="B", help="Likewise.")],
    margin: Annotated[str, _option("--margin", "SHARE", "Win rates this near to 50% count as level.")] = "2%",
    error: Annotated[str, _option("--error", "SHARE", "The greatest chance of a wrong verdict.")] = "5%",
    max_games: Annotated[int, _option("--max-games", "N", "Give up undecided after this many.")] = 1_000_000,
    require: Annotated[
        str | None,
        _option("--require", "|".join(_REQUIREMENTS), "Exit with status 1 unless A is shown to be this."),
    ] = None,
    rules: RulesFlag = None,
    players: PlayersFlag = None,
    settings: SetFlag = None,
    seed: Seed = None,
    workers: Workers = 1,
    ray: Ray = None,
    names: Names = None,
    move_timeout: MoveTimeout = 10.0,
    allow_pickle: AllowPickle = False,
    show_output: ShowOutput = False,
    json: Json = None,
    csv: Csv = None,
    report: Report = None,
    record: Record = None,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Play until A or B is shown better, or the two level.

    Outside bots run with all your rights: this is no sandbox.
    """
    from eights_agents import arena
    from eights_app._arena import Outputs, conduct
    from eights_env._support import one_of

    wanted = None if require is None else _REQUIREMENTS[one_of("--require", require, _REQUIREMENTS)]
    chosen, test = (
        chosen_rules(rules, players, settings),
        (_share("--margin", margin), _share("--error", error)),
    )
    result = conduct(
        lambda options: arena.compare(a, b, chosen, *test, max_games, seed, workers, **options),
        Outputs(json, csv, report, record, out, overwrite),
        {
            "names": names,
            "ray": ray,
            "move_timeout": move_timeout,
            "allow_pickle": allow_pickle,
            "show_output": show_output,
        },
        has_end=False,
    )
    if wanted and result.verdict not in wanted:
        raise typer.Exit(_NOT_MET)


def _share(option: str, text: str) -> float:
    from eights_env._support import InputError, quoted

    number, percent, rest = text.strip().partition("%")
    try:
        value = float(number) / (100 if percent else 1)
    except ValueError:
        value = 0
    if rest or not 0 < value < 0.5:
        raise InputError(f"{option} must be above 0 and below 50%, written as 2% or 0.02, not {quoted(text)}")
    return value


COMMANDS = [arena, compare]
