"""`eights train` and `eights exploit`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from eights_app._flags import AllowPickle, RuleFlags, flag

GAMES = 4000
_DEVICE = typer.Option(help="Where to learn: cpu, or the untested cuda, mps or auto.")


@dataclass(frozen=True)
class RunFlags:
    """The flags of both commands, named as the trainer's parameters are."""

    seed: Annotated[int | None, flag("--seed", "S", "Decides the first weights and all deals.")] = None
    cores: Annotated[int | None, flag("--cores", "N", "Cores to use. [default: up to 2]")] = None
    device: Annotated[str, _DEVICE] = "cpu"
    resume: Annotated[bool, flag("--resume", None, "Go on with the run in the folder.")] = False
    overwrite: Annotated[bool, flag("--overwrite", None, "Replace a run that is in the folder.")] = False
    allow_pickle: AllowPickle = False


def _tables(flags: RuleFlags) -> dict[str, Any]:
    """`--rules` replaces a recipe's tables; `--players` and `--set` alone change each of them."""
    return {"changes": flags.changes()} if flags.rules is None else {"rules": flags.chosen()}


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
    *,
    rule_flags: RuleFlags,
    start: Annotated[
        str | None, typer.Option(metavar="AGENT", help="Begin from these weights: normal, hard or a file.")
    ] = None,
    network: Annotated[
        str | None, typer.Option(metavar="FILE.py:Class", help="Train your own torch.nn.Module.")
    ] = None,
    loss: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="ppo, mmd, dmc, or FILE.py:function. [default: the recipe's]"),
    ] = None,
    run_flags: RunFlags,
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
            progress=progress,
            **asdict(run_flags),
            **_tables(rule_flags),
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
    *,
    rule_flags: RuleFlags,
    start: Annotated[
        str | None,
        typer.Option(
            metavar="AGENT", help="Begin from scratch, a trained bot or a file. [default: try several]"
        ),
    ] = None,
    games: Annotated[int, typer.Option(metavar="N", help="Fresh games on which to measure it.")] = GAMES,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the exploiter's run here.")] = None,
    run_flags: RunFlags,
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

    device, resume = None if run_flags.device == "cpu" else run_flags.device, run_flags.resume or None
    training = {"minutes": minutes, "start": start, "out": out, "cores": run_flags.cores, "resume": resume}
    training |= {"games": None if games == GAMES else games, "device": device}
    walking = {"samples": samples, "json": json, "move-timeout": move_timeout}
    for name, value in (training if exact else walking).items():
        if value is not None:
            raise InputError(
                f"--{name} " + ("is for training, so not for --exact" if exact else "needs --exact")
            )
    if exact:
        from eights_app._exact import report_exploitability

        chosen, seed = rule_flags.chosen("tiny"), run_flags.seed or 0
        seconds = 10.0 if move_timeout is None else move_timeout
        report_exploitability(
            agent, chosen, samples, seed, json, run_flags.overwrite, run_flags.allow_pickle, seconds
        )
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
            progress=progress,
            **asdict(run_flags),
            **_tables(rule_flags),
        )
    report_exploiter(agent, found, out)
