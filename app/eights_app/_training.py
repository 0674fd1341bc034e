"""A training run in the terminal: its checks, its progress bar and its last words."""

import os
import sys
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from eights_agents._policy import load_weights
from eights_app._flags import changed_fields, chosen_rules
from eights_env import Rules
from eights_env._support import InputError, printable, whole_number
from eights_train._checkpoint import Progress as StageProgress
from eights_train._folder import Plan, RunFolder

if TYPE_CHECKING:
    from eights_agents.arena import Result


def check_folder(folder: RunFolder, resume: bool, overwrite: bool) -> None:
    if resume and overwrite:
        raise InputError("give --resume or --overwrite, not both")
    if folder.path.exists() and not folder.path.is_dir():
        raise InputError(f"{folder.path} is a file; --out takes a folder")
    if not (resume or overwrite) and folder.holds_a_run():
        raise InputError(f"{folder.path} already holds a run: add --resume to go on with it, or --overwrite")


def table_changes(
    rules: str | None, players: int | None, settings: list[str] | None
) -> tuple[Rules | None, dict[str, Any]]:
    """`--rules` replaces a recipe's tables; `--players` and `--set` alone change each of them."""
    chosen = chosen_rules(rules, players, settings)
    if rules is not None:
        return chosen, {}
    return None, {name: getattr(chosen, name) for name in changed_fields(players, settings)}


def run(
    plan: Plan, folder: RunFolder, cores: int | None, device: str, overwrite: bool, kept: bool = True
) -> None:
    from eights_train._run import check_plan, train

    cores = min(os.cpu_count() or 1, 2) if cores is None else whole_number("--cores", cores, 1, 256)
    check_plan(plan, folder, device)
    if overwrite:
        folder.clear(plan)
    elif folder.holds_a_run():
        folder.check_resumable(plan)
    columns = (
        TextColumn("{task.description}"),
        BarColumn(20),
        TaskProgressColumn(),
        TimeRemainingColumn(compact=True),
    )
    with Progress(
        *columns, TextColumn("{task.fields[status]}", markup=False), console=Console(stderr=True)
    ) as bar:
        tasks: dict[str, Any] = {}

        def show(progress: StageProgress, measured: dict[str, float]) -> None:
            name = progress.stage["name"]
            if name not in tasks:
                tasks[name] = bar.add_task(name, total=1, status="")
            rates = {
                key.removeprefix("league/"): rate
                for key, rate in measured.items()
                if key.startswith("league/")
            }
            status = f"{progress.steps / 1e6:.1f}M steps"
            if rates:
                worst = min(rates, key=lambda opponent: rates[opponent])
                status += f", {rates[worst]:.0%} against {worst[-24:]}"
            bar.update(tasks[name], completed=progress.fraction, status=status)

        try:
            train(plan, folder, cores, device, show)
        except KeyboardInterrupt:
            if kept and folder.holds_a_run():
                print("Stopped. The same command with --resume goes on from the last save.", file=sys.stderr)
            raise


def report_bot(folder: RunFolder) -> None:
    training = load_weights(folder.policy).training
    print(f"Learned from {training['steps']:,} decisions in {training['cpu_seconds']:,.0f} CPU-seconds.")
    print(f"The bot is {folder.policy}; its learning curve is {folder.path / 'curve.png'}.")


def report_exploiter(agent: str, result: "Result", folder: RunFolder, kept: bool) -> None:
    training = load_weights(folder.policy).training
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
