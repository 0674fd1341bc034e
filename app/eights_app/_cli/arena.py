"""`eights arena` and `eights compare`."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from eights_app._flags import (
    AGENT,
    AllowPickle,
    JsonFlag,
    MoveTimeout,
    PlayersFlag,
    ReportFlag,
    RulesFlag,
    SetFlag,
    ShowOutput,
    WorkersFlag,
    chosen_rules,
    flag,
)

# The verdicts that meet each choice of --require.
_REQUIREMENTS = {
    "better": ("better",),
    "not-worse": ("better", "within-margin"),
    "within-margin": ("within-margin",),
}
_NOT_MET = 1


@dataclass(frozen=True)
class Flags:
    """The flags of every command that runs the arena."""

    rules: RulesFlag = None
    players: PlayersFlag = None
    settings: SetFlag = None
    seed: Annotated[
        int | None, flag("--seed", "S", "Fixes every game. By default a random one is reported.")
    ] = None
    workers: WorkersFlag = 1
    ray: Annotated[
        str | None, flag("--ray", "ADDRESS", "Play on Ray: HOST:PORT, auto, or local to start it.")
    ] = None
    names: Annotated[
        list[str] | None, flag("--name", "TEXT", "What to call the agents: give it once for each.")
    ] = None
    move_timeout: MoveTimeout = 10.0
    allow_pickle: AllowPickle = False
    show_output: ShowOutput = False
    json: JsonFlag = None
    csv: Annotated[
        Path | None, flag("--csv", "FILE", "Write a row for each agent; - is standard output.")
    ] = None
    report: ReportFlag = None
    record: Annotated[Path | None, flag("--record", "FILE", "Write every match, for `eights replay`.")] = None
    out: Annotated[Path | None, flag("--out", "DIR", "Keep progress here, to resume or to add games.")] = None
    overwrite: Annotated[bool, flag("--overwrite", None, "Replace files, or another run in --out.")] = False

    def run_in_terminal(self, play: Callable[..., Any], has_end: bool) -> Any:
        """Call `arena.run`, or its like, as the flags say. Show, save and return its result."""
        from eights_app._arena import run_in_terminal
        from eights_app._arena_outputs import Outputs

        passed_on = ("seed", "workers", "ray", "names", "move_timeout", "allow_pickle", "show_output")
        rules = chosen_rules(self.rules, self.players, self.settings)
        play = partial(play, rules=rules, **{name: getattr(self, name) for name in passed_on})
        outputs = Outputs(self.json, self.csv, self.report, self.record, self.out, self.overwrite)
        return run_in_terminal(play, outputs, has_end)


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the fields of Flags in place of its first parameter, since Typer reads signatures.

    A parameter of the command's own takes the place of the field of its name.
    """
    _, *own = inspect.signature(command).parameters.values()
    fields = inspect.signature(Flags).parameters
    shared = {name: field for name, field in fields.items() if all(name != each.name for each in own)}

    @wraps(command)
    def call(**given: Any) -> None:
        command(Flags(**{name: given.pop(name) for name in shared}), **given)

    vars(call)["__signature__"] = inspect.Signature([*own, *shared.values()])
    return call


@with_flags
def arena(
    flags: Flags,
    agents: Annotated[list[str], typer.Argument(metavar="AGENT", help=AGENT)],
    games: Annotated[int, flag("--games", "N", "In all, rounded up to whole rotations.")] = 1000,
    against: Annotated[
        list[str] | None, flag("--against", "AGENT...", "A gauntlet: each agent plays only this panel.")
    ] = None,
) -> None:
    """Rank agents on duplicate deals, with 95% intervals.

    Outside bots run with all your rights: this is no sandbox.

    Example: eights arena easy normal hard
    """
    from eights_agents.arena import run

    flags.run_in_terminal(partial(run, agents, games=games, against=against), has_end=True)


@with_flags
def compare(
    flags: Flags,
    a: Annotated[str, typer.Argument(metavar="A", help=AGENT)],
    b: Annotated[str, typer.Argument(metavar="B", help="Likewise.")],
    margin: Annotated[str, flag("--margin", "SHARE", "Win rates this near to 50% count as level.")] = "2%",
    error: Annotated[str, flag("--error", "SHARE", "The greatest chance of a wrong verdict.")] = "5%",
    max_games: Annotated[int, flag("--max-games", "N", "Give up undecided after this many.")] = 1_000_000,
    require: Annotated[
        str | None,
        flag("--require", "|".join(_REQUIREMENTS), "Exit with status 1 unless A is shown to be this."),
    ] = None,
) -> None:
    """Play until A or B is shown better, or the two level.

    Outside bots run with all your rights: this is no sandbox.

    Example: eights compare normal easy
    """
    from eights_agents import arena
    from eights_env._support import one_of

    wanted = None if require is None else _REQUIREMENTS[one_of("--require", require, _REQUIREMENTS)]
    test: dict[str, Any] = {"margin": _share("--margin", margin), "error": _share("--error", error)}
    result = flags.run_in_terminal(partial(arena.compare, a, b, max_games=max_games, **test), has_end=False)
    if wanted and result.verdict not in wanted:
        raise typer.Exit(_NOT_MET)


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


COMMANDS = [arena, compare]
