"""`eights train` and `eights exploit`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from eights_app._flags import AllowPickle, PlayersFlag, RulesFlag, SetFlag, changed_fields, chosen_rules

if TYPE_CHECKING:
    from eights_env import Rules

SeedFlag = Annotated[int | None, typer.Option(metavar="S", help="Decides the first weights and all deals.")]
StartFlag = Annotated[
    str | None, typer.Option(metavar="AGENT", help="Begin from these weights: normal, hard or a file.")
]
CoresFlag = Annotated[int | None, typer.Option(metavar="N", help="Cores to use. [default: up to 2]")]
DeviceFlag = Annotated[str, typer.Option(help="Where to learn: cpu, cuda, mps or auto.")]
ResumeFlag = Annotated[bool, typer.Option("--resume", help="Go on with the run in the folder.")]
OverwriteFlag = Annotated[bool, typer.Option("--overwrite", help="Replace a run that is in the folder.")]


def _table_changes(
    rules: str | None, players: int | None, settings: list[str] | None
) -> tuple["Rules | None", dict[str, Any]]:
    """`--rules` replaces a recipe's tables; `--players` and `--set` alone change each of them."""
    chosen = chosen_rules(rules, players, settings)
    if rules is not None:
        return chosen, {}
    return None, {name: getattr(chosen, name) for name in changed_fields(players, settings)}


def train(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The run's folder; the bot is DIR/policy.safetensors.")
    ],
    recipe: Annotated[
        str | None, typer.Argument(help="quick (the default), normal, hard, or a TOML file.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(metavar="M", help="Train for this long, in place of the recipe's steps.")
    ] = None,
    rules: RulesFlag = None,
    players: PlayersFlag = None,
    settings: SetFlag = None,
    start: StartFlag = None,
    seed: SeedFlag = None,
    cores: CoresFlag = None,
    device: DeviceFlag = "auto",
    resume: ResumeFlag = False,
    overwrite: OverwriteFlag = False,
    allow_pickle: AllowPickle = False,
) -> None:
    """Train a bot with MaskablePPO."""
    from eights_app import _training
    from eights_train._api import Changes, RunFolder, plan_run

    folder = RunFolder(out, allow_pickle, overwrite)
    changes = Changes(minutes, seed, start, *_table_changes(rules, players, settings))
    _training.show_run(plan_run(recipe, changes, folder.earlier_plan(resume)), folder, cores, device)
    _training.report_bot(folder)


def exploit(
    agent: Annotated[str, typer.Argument(help="The agent to beat: anything that `eights arena` takes.")],
    minutes: Annotated[
        float | None, typer.Option(metavar="M", help="Minutes of processor time to train for. [default: 5]")
    ] = None,
    rules: RulesFlag = None,
    players: PlayersFlag = None,
    settings: SetFlag = None,
    start: StartFlag = None,
    games: Annotated[int, typer.Option(metavar="N", help="Fresh games on which to measure it.")] = 4000,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the exploiter's run here.")] = None,
    seed: SeedFlag = None,
    cores: CoresFlag = None,
    device: DeviceFlag = "auto",
    resume: ResumeFlag = False,
    overwrite: OverwriteFlag = False,
    allow_pickle: AllowPickle = False,
) -> None:
    """Train a best response to a frozen agent, to see how exploitable it is.

    It plays single classic hands, unless the rules are changed.
    """
    from eights_app import _training
    from eights_env._support import InputError, whole_number
    from eights_train._api import Changes, RunFolder, measure_exploiter, plan_exploiter

    whole_number("--games", games, 1, 10**8)
    if resume and out is None:
        raise InputError("--resume needs --out, the folder of the run")
    with tempfile.TemporaryDirectory() as scratch:
        folder, kept = RunFolder(out or Path(scratch), allow_pickle, overwrite), out is not None
        changes = Changes(minutes, seed, start, *_table_changes(rules, players, settings))
        plan = plan_exploiter(agent, changes, folder.earlier_plan(resume))
        _training.show_run(plan, folder, cores, device, kept)
        _training.report_exploiter(agent, measure_exploiter(plan, folder, games), folder, kept)


COMMANDS = [train, exploit]
