"""The arena in a terminal: a run, and its figures."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

from rich.console import Console
from rich.text import Text

from eights_agents.arena import Comparison, Interrupted, League, Result
from eights_agents.arena._outputs import NotSaved, wording
from eights_app._arena_compiling import compiling_on_two_cores
from eights_app._arena_outputs import Outputs
from eights_app._arena_progress import showing_progress
from eights_app._terminal.columns import figures_grid, make_console
from eights_env._support import InputError, counted, printable, printable_lines, warn

_Found = TypeVar("_Found", bound=Result)

_WIDEST_MATRIX = 220  # in characters; a pipe has no width of its own


def conduct(play: Callable[..., _Found], outputs: Outputs, has_end: bool) -> _Found:
    """Play, then show and save the result. After Ctrl-C, do so with what there is."""
    resumed: int | None = None  # the games that were in the folder already

    def progress(played: int, most: int) -> None:
        nonlocal resumed
        resumed = played if resumed is None else resumed
        show(played, most)

    with outputs.reserved(), compiling_on_two_cores():
        try:
            with showing_progress(has_end) as show:
                result = play(
                    out=outputs.out, record=outputs.record, overwrite=outputs.overwrite, progress=progress
                )
        except Interrupted as stop:
            _deliver(stop.result, outputs, resumed or 0)
            for failure in outputs.failures:
                warn(failure)
            raise
        except NotSaved as error:
            outputs.failures.append(str(error))
            result = cast(_Found, error.result)
        _deliver(result, outputs, resumed or 0)
    if outputs.failures:
        raise InputError("; ".join(outputs.failures))
    return result


def _deliver(result: Result, outputs: Outputs, resumed: int) -> None:
    # Files that are still to come would stop the same command from resuming.
    is_due = result.complete or (result.games > 0 and not outputs.out)
    notes = _origins(result, outputs, resumed)
    try:  # files first, since printing can be made to wait
        if path := outputs.write_forfeits(result):
            notes.append(f"To watch the first forfeit: eights replay {path}")
        if is_due:
            outputs.write_documents(result)
        if outputs.out and not result.complete:
            notes.append("Repeat the command to resume.")
    finally:
        failures, aside = len(outputs.failures), is_due and outputs.uses_standard_output
        if not aside:
            with outputs.printing():
                sys.stdout.write(_shown(make_console(), result, notes))
        if aside or len(outputs.failures) > failures:
            with suppress(OSError):
                sys.stderr.write(_shown(make_console(stderr=True), result, notes))


def _origins(result: Result, outputs: Outputs, resumed: int) -> list[str]:
    if not isinstance(result, League):
        return [f"{resumed:,} of these games were played earlier, and read from {outputs.out}."] * bool(
            resumed
        )
    dropped = f"No longer entered: {', '.join(result.dropped)}. Their games are kept, in case they return."
    played = f"Played {counted(result.new_games, 'new game')}. The league is kept in {outputs.out}."
    return [dropped, played] if result.dropped else [played]


def _shown(console: Console, result: Result, notes: list[str]) -> str:
    """As text, since Rich would answer a closed pipe by exiting."""
    with console.capture() as captured:
        _show(console, result, notes)
    return captured.get()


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
