"""A training run in the terminal: its progress bar and its last words."""

import sys
from contextlib import ExitStack
from typing import Any

from rich.console import Console
from rich.progress import Progress as Bar
from rich.progress import TextColumn

from eights_agents.arena import Result
from eights_env._support import printable
from eights_train._api import Plan, Progress, RunFolder, run


def show_run(plan: Plan, folder: RunFolder, cores: int | None, device: str, kept: bool = True) -> None:
    status_column = TextColumn("{task.fields[status]}", markup=False)
    bar = Bar(*Bar.get_default_columns(), status_column, console=Console(stderr=True))
    tasks: dict[str, Any] = {}

    def show(progress: Progress, measured: dict[str, float]) -> None:
        name = progress.stage["name"]
        if not tasks:
            shown.enter_context(bar)  # not before, so that a refusal is one line
        if name not in tasks:
            tasks[name] = bar.add_task(name, total=1, status="")
        status = f"{progress.steps / 1e6:.1f}M steps"
        if opponents := [key for key in measured if key.startswith("league/")]:
            worst = min(opponents, key=lambda key: measured[key])
            status += f", {measured[worst]:.0%} against {worst.removeprefix('league/')[-24:]}"
        bar.update(tasks[name], completed=progress.fraction, status=status)

    try:
        with ExitStack() as shown:
            run(plan, folder, cores, device, show)
    except KeyboardInterrupt:
        if kept and folder.holds_a_run():
            print("Stopped. The same command with --resume goes on from the last save.", file=sys.stderr)
        raise


def report_bot(folder: RunFolder) -> None:
    training = folder.training()
    print(f"Learned from {training['steps']:,} decisions in {training['cpu_seconds']:,.0f} CPU-seconds.")
    print(f"The bot is {folder.policy}; its learning curve is {folder.path / 'curve.png'}.")


def report_exploiter(agent: str, result: Result, folder: RunFolder, kept: bool) -> None:
    training = folder.training()
    rate, (low, high) = result.agents[0].win_rate, result.agents[0].interval
    unit = "single hands" if result.rules.target is None else "matches"
    print(
        f"Trained for {training['cpu_seconds'] / 60:.1f} CPU-minutes ({training['steps']:,} decisions, "
        f"seed {training['seed']})."
    )
    print(
        f"The exploiter wins {rate:.1%} (95% interval {low:.1%} to {high:.1%}) of {result.games:,} fresh {unit} "
        f"against {agent} at {result.rules.players} players; {result.stalled_hands:,} hands stalled."
    )
    print(
        f"A fair share is {1 / result.rules.players:.0%}. This is a lower bound: a better opponent may exist."
    )
    for warning in result.warnings if result.forfeits else ():
        print(printable(warning))
    if kept:
        print(f"The exploiter is {folder.policy}.")
