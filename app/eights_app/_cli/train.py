"""`eights train` and `eights exploit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from eights_app._flags import AllowPickle, PlayersFlag, RulesFlag, SetFlag, changed_fields, chosen_rules

GAMES = 4000

SeedFlag = Annotated[int | None, typer.Option(metavar="S", help="Decides the first weights and all deals.")]
StartFlag = Annotated[
    str | None, typer.Option(metavar="AGENT", help="Begin from these weights: normal, hard or a file.")
]
CoresFlag = Annotated[int | None, typer.Option(metavar="N", help="Cores to use. [default: up to 2]")]
DeviceFlag = Annotated[str, typer.Option(help="Where to learn: cpu, or the untested cuda, mps or auto.")]
ResumeFlag = Annotated[bool, typer.Option("--resume", help="Go on with the run in the folder.")]
OverwriteFlag = Annotated[bool, typer.Option("--overwrite", help="Replace a run that is in the folder.")]


def _tables(rules: str | None, players: int | None, settings: list[str] | None) -> dict[str, Any]:
    """`--rules` replaces a recipe's tables; `--players` and `--set` alone change each of them."""
    if rules is None:
        return {"changes": changed_fields(players, settings)}
    return {"rules": chosen_rules(rules, players, settings)}


def train(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The run's folder; the bot is DIR/policy.safetensors.")
    ],
    recipe: Annotated[
        str | None,
        typer.Argument(metavar="RECIPE", help="quick (the default), normal, hard, or a TOML file."),
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(metavar="M", help="Train for this long, in place of the recipe's steps.")
    ] = None,
    cpu_time: Annotated[
        bool, typer.Option("--cpu-time", help="Count the minutes in processor time.")
    ] = False,
    rules: RulesFlag = None,
    players: PlayersFlag = None,
    settings: SetFlag = None,
    start: StartFlag = None,
    network: Annotated[
        str | None, typer.Option(metavar="FILE.py:Class", help="Train your own torch.nn.Module.")
    ] = None,
    loss: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="ppo, mmd, dmc, or FILE.py:function. [default: the recipe's]"),
    ] = None,
    seed: SeedFlag = None,
    cores: CoresFlag = None,
    device: DeviceFlag = "cpu",
    resume: ResumeFlag = False,
    overwrite: OverwriteFlag = False,
    allow_pickle: AllowPickle = False,
) -> None:
    """Train a bot by reinforcement learning.

    Example: eights train --out runs/first --minutes 1
    """
    import eights_train
    from eights_app._training import progress_bar, report_bot

    with progress_bar(out) as progress:
        run = eights_train.train(
            recipe,
            out=out,
            minutes=minutes,
            cpu_time=cpu_time,
            start=start,
            network=network,
            loss=loss,
            seed=seed,
            cores=cores,
            device=device,
            resume=resume,
            overwrite=overwrite,
            allow_pickle=allow_pickle,
            progress=progress,
            **_tables(rules, players, settings),
        )
    if run.rank == 0:
        report_bot(run, network)


def exploit(
    agent: Annotated[
        str, typer.Argument(metavar="AGENT", help="The agent to beat: anything that `eights arena` takes.")
    ],
    minutes: Annotated[
        float | None, typer.Option(metavar="M", help="Minutes of processor time to train for. [default: 5]")
    ] = None,
    rules: RulesFlag = None,
    players: PlayersFlag = None,
    settings: SetFlag = None,
    start: Annotated[
        str | None,
        typer.Option(
            metavar="AGENT", help="Begin from scratch, a trained bot or a file. [default: try several]"
        ),
    ] = None,
    games: Annotated[int, typer.Option(metavar="N", help="Fresh games on which to measure it.")] = GAMES,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the exploiter's run here.")] = None,
    seed: SeedFlag = None,
    cores: CoresFlag = None,
    device: DeviceFlag = "cpu",
    resume: ResumeFlag = False,
    overwrite: OverwriteFlag = False,
    allow_pickle: AllowPickle = False,
    exact: Annotated[
        bool, typer.Option("--exact", help="Train nothing, and walk the whole game. [default rules: tiny]")
    ] = False,
    samples: Annotated[
        int | None, typer.Option(metavar="N", help="With --exact: tries in each state, for a random agent.")
    ] = None,
    move_timeout: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="With --exact: the most for one move. [default: 10]"),
    ] = None,
    json: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="With --exact: write the result; - is standard output."),
    ] = None,
) -> None:
    """See how exploitable an agent is, by training a best response.

    It plays single classic hands. With --rules it plays those rules as they are, so `--rules classic` means
    whole matches to 100; add `--set target=none` for single hands.

    Example: eights exploit normal --minutes 1
    """
    from eights_env import InputError

    training = {"minutes": minutes, "start": start, "out": out, "cores": cores, "resume": resume or None}
    training |= {"games": None if games == GAMES else games, "device": None if device == "cpu" else device}
    walking = {"samples": samples, "json": json, "move-timeout": move_timeout}
    for name, value in (training if exact else walking).items():
        if value is not None:
            raise InputError(
                f"--{name} " + ("is for training, so not for --exact" if exact else "needs --exact")
            )
    if exact:
        from eights_app._exact import report_exploitability

        chosen = chosen_rules(rules or "tiny", players, settings)
        seconds = 10.0 if move_timeout is None else move_timeout
        report_exploitability(agent, chosen, samples, seed or 0, json, overwrite, allow_pickle, seconds)
        return

    import eights_train
    from eights_app._training import progress_bar, report_exploiter

    with progress_bar(out) as progress:
        found = eights_train.exploit(
            agent,
            out=out,
            games=games,
            minutes=minutes,
            start=start,
            seed=seed,
            cores=cores,
            device=device,
            resume=resume,
            overwrite=overwrite,
            allow_pickle=allow_pickle,
            progress=progress,
            **_tables(rules, players, settings),
        )
    report_exploiter(agent, found, out)


COMMANDS = [train, exploit]
