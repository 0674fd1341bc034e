"""A training run in the terminal: its progress bar and its last words."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress, TextColumn

from eights_env._support import printable
from eights_train import Exploitation, TrainingRun, Update


@contextmanager
def progress_bar(out: Path | None) -> Iterator[Callable[[Update], None]]:
    status_column = TextColumn("{task.fields[status]}", markup=False)
    bar = Progress(*Progress.get_default_columns(), status_column, console=Console(stderr=True))
    tasks: dict[str, Any] = {}

    def show(update: Update) -> None:
        if not tasks:
            shown.enter_context(bar)  # not before, so that a refusal is one line
        if update.stage not in tasks:
            tasks[update.stage] = bar.add_task(update.stage, total=1, status="")
        status, measures = f"{update.steps / 1e6:.1f}M steps", update.measures
        if opponents := [key for key in measures if key.startswith("league/")]:
            worst = min(opponents, key=lambda key: measures[key])
            status += f", {measures[worst]:.0%} against {printable(worst.removeprefix('league/')[-24:])}"
        bar.update(tasks[update.stage], completed=update.fraction, status=status)

    try:
        with ExitStack() as shown:
            yield show
    except KeyboardInterrupt:
        if out is not None and (out / "run.json").exists():
            print("Stopped. The same command with --resume goes on from the last save.", file=sys.stderr)
        raise


def report_bot(run: TrainingRun, network: str | None) -> None:
    curve, bot = run.policy.with_name("curve.png"), str(run.policy)
    if network:
        source, _, arguments = network.strip().removesuffix(")").partition("(")
        weights = f"weights={str(run.policy.parent)!r}"
        bot = f'"{source}({weights}, {arguments})"' if arguments else f'"{source}({weights})"'
    print(f"Learned from {run.steps:,} decisions in {run.cpu_seconds:,.0f} CPU-seconds.")
    print(f"The bot is {bot}" + (f"; its learning curve is {curve}." if curve.is_file() else "."))


def report_exploiter(agent: str, found: Exploitation, out: Path | None) -> None:
    result, rules, (low, high) = found.result, found.result.rules, found.interval
    unit = "single hands" if rules.target is None else f"matches to {rules.target:,}"
    print(
        f"Trained for {found.cpu_seconds / 60:.1f} CPU-minutes ({found.steps:,} decisions, seed {found.seed})."
    )
    if found.trials:
        tried = ", ".join(f"{start} {rate:.0%}" for start, rate in found.trials.items())
        print(f"The best start was {found.start}. After a brief trial they won: {tried}.")
    print(
        f"The exploiter wins {found.win_rate:.1%} (95% interval {low:.1%} to {high:.1%}) of {result.games:,} "
        f"fresh {unit} against {printable(agent)} at {rules.players} players; "
        f"{result.stalled_hands:,} of {result.hands:,} hands stalled."
    )
    print(f"A fair share is {1 / rules.players:.0%}. This is a lower bound: a better opponent may exist.")
    for warning in found.warnings:
        print(f"Warning: {printable(warning)}")
    if out is not None:
        print(f"The exploiter is {out / 'policy.safetensors'}.")
