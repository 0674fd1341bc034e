"""The arena in a terminal: a run, and its figures."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, TextIO

from rich.console import Console
from rich.text import Text

from eights_agents.arena import Comparison, League, Result
from eights_agents.arena._outputs import wording
from eights_app._arena_outputs import Outputs
from eights_app._arena_progress import play_and_deliver
from eights_app._terminal.columns import figures_grid, make_console
from eights_env._support import counted, printable, printable_lines

_WIDEST_MATRIX = 220  # in characters; a pipe has no width of its own


def run_in_terminal(play: Callable[..., Result], outputs: Outputs, has_end: bool) -> Any:
    """Play, then show, save and return the result. After Ctrl-C, show and save what there is."""
    resumed: list[int] = []  # the games that were in the folder already, from the first report

    def start(progress: Callable[[int, int], None]) -> Result:
        def report(played: int, most: int) -> None:
            resumed[:] = resumed or [played]
            progress(played, most)

        return play(out=outputs.out, record=outputs.record, overwrite=outputs.overwrite, progress=report)

    def deliver(result: Result, failures: list[str], interrupted: bool) -> None:
        notes = _origins(result, outputs, sum(resumed))
        if path := outputs.write_forfeits(result, failures):
            notes.append(f"To watch the first forfeit: eights replay {path}")
        if outputs.out and interrupted:
            notes.append("Repeat the command to resume.")
        # Files that are still to come would stop the same command from resuming.
        is_due = result.complete or (result.games > 0 and not outputs.out)
        documents.deliver(result if is_due else None, partial(_summary, result, notes), failures)

    with outputs.reserved() as documents:
        return play_and_deliver(start, deliver, has_end)


def _origins(result: Result, outputs: Outputs, resumed: int) -> list[str]:
    if not isinstance(result, League):
        earlier = f"{resumed:,} of these games were played earlier, and read from {outputs.out}."
        return [earlier] if resumed else []
    dropped = f"No longer entered: {', '.join(result.dropped)}. Their games are kept, in case they return."
    played = f"Played {counted(result.new_games, 'new game')}. The league is kept in {outputs.out}."
    return [dropped, played] if result.dropped else [played]


def _summary(result: Result, notes: list[str], stream: TextIO) -> str:
    """Return the figures as text for a stream. Rich itself would answer a closed pipe by exiting."""
    console = make_console(stderr=stream is sys.stderr)
    with console.capture() as captured:
        _show(console, result, notes)
    return captured.get().removesuffix("\n")


def _show(console: Console, result: Result, notes: list[str]) -> None:
    def say(text: str, style: str = "") -> None:
        console.print(Text(printable_lines(text), style), soft_wrap=True)

    say(wording.heading(result))
    if result.games:
        sections = [(wording.standings(result), [wording.key(result)])]
        if len(result.agents) > 2:
            if 24 + 6 * len(result.agents) <= min(console.width, _WIDEST_MATRIX):
                sections.append((wording.matrix(result, intervals=False), [wording.MATRIX_KEY]))
            else:
                sections[0][1].append(
                    "The head-to-head matrix is too wide to show; --report and --json have it."
                )
        for rows, remarks in (*sections, (wording.habits(result), wording.play(result))):
            console.print()
            console.print(figures_grid(rows, console.width))
            say("\n".join(remarks), "dim")
    if result.warnings or notes:
        console.print()
    for warning in result.warnings:
        say(printable(warning), "yellow")
    for note in notes:
        say(printable(note))
    if isinstance(result, Comparison):
        console.print()
        say(str(result), "bold")
