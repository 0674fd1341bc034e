"""Running the arena or the benchmark with a progress display."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from rich import progress as bars
from rich.console import Console

from eights_agents._llm import spending
from eights_agents.arena import Interrupted
from eights_agents.arena._outputs import NotSaved
from eights_env._agent import RunStopped
from eights_env._support import InputError, warn

_QUIET_SECONDS = 1.0  # before the bar appears, so that bad input leaves nothing but its one line
_SECONDS_BETWEEN_LINES = 60.0  # in a file or a pipe


class _Counts(bars.ProgressColumn):
    """The games played, and a language model's requests, which grow between the reports of games."""

    def render(self, task: bars.Task) -> str:
        return task.description + spending()


def play_and_deliver(
    play: Callable[..., Any], deliver: Callable[[Any, list[str], bool], None], has_end: bool
) -> Any:
    """Call `play(progress=...)`, and then `deliver(result, failures, interrupted)`, even after Ctrl-C."""
    failures = []
    try:
        with showing_progress(has_end) as show:
            result = play(progress=show)
    except (Interrupted, RunStopped) as stop:
        try:
            if isinstance(stop, Interrupted) or getattr(stop.result, "games", stop.result):
                deliver(stop.result, [], True)
        except InputError as failure:
            warn(str(failure))
        raise
    except NotSaved as error:
        result, failures = error.result, [str(error)]
    deliver(result, failures, False)
    return result


@contextmanager
def showing_progress(has_end: bool, unit: str = "games") -> Iterator[Callable[[int, int], None]]:
    """Yield a function of the games played and the most there will be. Between its calls, a clock runs."""
    console, over = Console(stderr=True), threading.Event()
    columns: list[Any] = [bars.SpinnerColumn("line"), bars.BarColumn(), _Counts()]
    columns += [bars.TimeElapsedColumn(), *(["so far,", bars.TimeRemainingColumn(), "to go"] * has_end)]
    bar = bars.Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task = bar.add_task("starting", total=None)

    def update(played: int, most: int) -> None:
        count = f"{played:,} of {most:,} {unit}" if has_end else f"{played:,} {unit}"
        if has_end and bar.tasks[0].total is None:  # games from an earlier run say nothing of the pace
            bar.reset(task, total=most, completed=played)
        bar.update(task, completed=played, description=count)

    def show() -> None:
        if console.is_interactive:
            if not over.wait(_QUIET_SECONDS):
                with bar:
                    over.wait()
            return
        while not over.wait(_SECONDS_BETWEEN_LINES):
            elapsed = timedelta(seconds=int(bar.tasks[0].elapsed or 0))
            with suppress(OSError, ValueError):
                print(f"eights: {bar.tasks[0].description}{spending()} after {elapsed}", file=sys.stderr)

    display = threading.Thread(target=show, daemon=True)
    display.start()
    try:
        yield update
    finally:
        over.set()
        display.join()
