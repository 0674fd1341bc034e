"""`eights train` and `eights exploit`."""

from pathlib import Path
from typing import Annotated

import typer

from eights_app._flags import AllowPickle, PlayersFlag, RulesFlag, SetFlag

SeedOption = Annotated[int | None, typer.Option(metavar="S", help="Decides the first weights and all deals.")]
StartOption = Annotated[
    str | None, typer.Option(metavar="AGENT", help="Begin from these weights: normal, hard or a file.")
]
CoresOption = Annotated[int | None, typer.Option(metavar="N", help="Cores to use. [default: up to 2]")]
DeviceOption = Annotated[str, typer.Option(help="Where to learn: cpu, cuda, mps or auto.")]
ResumeOption = Annotated[bool, typer.Option("--resume", help="Go on with the run in the folder.")]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace a run that is in the folder.")]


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
    start: StartOption = None,
    seed: SeedOption = None,
    cores: CoresOption = None,
    device: DeviceOption = "auto",
    resume: ResumeOption = False,
    overwrite: OverwriteOption = False,
    allow_pickle: AllowPickle = False,
) -> None:
    """Train a bot with MaskablePPO."""
    from eights_app import _training
    from eights_train._folder import RunFolder
    from eights_train._plans import planned
    from eights_train._recipe import read_recipe

    folder = RunFolder(out, allow_pickle)
    _training.check_folder(folder, resume, overwrite)
    earlier = folder.read_plan() if resume else None
    base = earlier.recipe if earlier and recipe is None else read_recipe(recipe or "quick")
    if earlier:
        minutes = earlier.minutes if minutes is None else minutes
        seed = earlier.recipe.seed if seed is None else seed
    tables = _training.table_changes(rules, players, settings)
    plan = planned(base, minutes, seed, start, *tables, cpu_time=bool(earlier and earlier.cpu_time))
    _training.run(plan, folder, cores, device, overwrite)
    _training.report_bot(folder)


def exploit(
    agent: Annotated[str, typer.Argument(help="The agent to beat: anything that `eights arena` takes.")],
    minutes: Annotated[
        float | None, typer.Option(metavar="M", help="Minutes of processor time to train for. [default: 5]")
    ] = None,
    rules: RulesFlag = None,
    players: PlayersFlag = None,
    settings: SetFlag = None,
    start: StartOption = None,
    games: Annotated[int, typer.Option(metavar="N", help="Fresh games on which to measure it.")] = 4000,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the exploiter's run here.")] = None,
    seed: SeedOption = None,
    cores: CoresOption = None,
    device: DeviceOption = "auto",
    resume: ResumeOption = False,
    overwrite: OverwriteOption = False,
    allow_pickle: AllowPickle = False,
) -> None:
    """Train a best response to a frozen agent, to see how exploitable it is.

    It plays single classic hands, unless the rules are changed.
    """
    import tempfile

    from eights_app import _training
    from eights_env._support import InputError, seed_or_random, whole_number
    from eights_train._exploit import exploiter_recipe, measure_exploiter
    from eights_train._folder import RunFolder
    from eights_train._plans import planned

    whole_number("--games", games, 1, 10**8)
    if resume and out is None:
        raise InputError("--resume needs --out, the folder of the run")
    with tempfile.TemporaryDirectory() as scratch:
        folder = RunFolder(out or Path(scratch), allow_pickle)
        _training.check_folder(folder, resume, overwrite)
        earlier = folder.read_plan() if resume else None
        seed = earlier.recipe.seed if earlier and seed is None else seed_or_random(seed)
        if minutes is None:
            minutes = (earlier.minutes if earlier else None) or 5.0
        tables = _training.table_changes(rules, players, settings)
        plan = planned(exploiter_recipe(agent), minutes, seed, start, *tables, cpu_time=True)
        _training.run(plan, folder, cores, device, overwrite, kept=out is not None)
        _training.report_exploiter(
            agent, measure_exploiter(plan, folder, games), folder, kept=out is not None
        )


COMMANDS = [train, exploit]
