"""The arena in a terminal: its progress bar, its figures, and the files asked for."""

import itertools
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.text import Text

from eights_agents.arena import Comparison, Interrupted, Result
from eights_agents.arena._outputs import (
    FOLDER_FILES,
    FORFEITS_FILE,
    RESULT_FILE,
    as_csv,
    as_html,
    as_json,
    made_folder,
    wording,
)
from eights_app._terminal.columns import figures_grid, make_console
from eights_env._support import InputError, check_writable, printable_lines, write_file

_Found = TypeVar("_Found", bound=Result)

_STANDARD_OUTPUT = (Path("-"), Path("/dev/stdout"))


@dataclass(frozen=True)
class Outputs:
    json: Path | None
    csv: Path | None
    report: Path | None
    record: Path | None
    out: Path | None
    overwrite: bool

    @property
    def documents(self) -> list[tuple[Path, Callable[[Result], str]]]:
        forms = (self.json, as_json), (self.csv, as_csv), (self.report, as_html)
        return [(path, form) for path, form in forms if path is not None]

    def check(self) -> None:
        """Before any game, so that no run ends with nowhere to go."""
        if self.record in _STANDARD_OUTPUT:
            raise InputError("--record needs a file")
        taken = set()
        if self.out:
            folder = made_folder(self.out).resolve()
            taken = {folder / name for name in FOLDER_FILES}
            if self.json and self.json.resolve() == folder / RESULT_FILE:  # it will be there anyway
                taken.remove(folder / RESULT_FILE)
        for path in filter(None, (self.json, self.csv, self.report, self.record)):
            place = Path("-") if path in _STANDARD_OUTPUT else check_writable(path, self.overwrite)
            if place in taken:
                raise InputError(f"two outputs would both be written to {path}")
            taken.add(place)


def conduct(play: Callable[..., _Found], outputs: Outputs, has_end: bool) -> _Found:
    """Play, then show and save the result. After Ctrl-C, do so with what there is."""
    outputs.check()
    resumed: int | None = None  # the games that were in the folder already

    def progress(played: int, most: int) -> None:
        nonlocal resumed
        resumed = played if resumed is None else resumed
        show(played, most)

    try:
        with _progress_bar(has_end) as show:
            result = play(
                out=outputs.out, record=outputs.record, overwrite=outputs.overwrite, progress=progress
            )
    except Interrupted as stop:
        _deliver(stop.result, outputs, resumed or 0)
        raise
    _deliver(result, outputs, resumed or 0)
    return result


@contextmanager
def _progress_bar(has_end: bool) -> Iterator[Callable[[int, int], None]]:
    console = Console(stderr=True)
    count = "{task.completed:,.0f}" + (" of {task.total:,.0f} games" if has_end else " games")
    columns = BarColumn(), TextColumn(count), TimeRemainingColumn() if has_end else TimeElapsedColumn()
    bar = Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    )

    def update(played: int, most: int) -> None:
        if not bar.task_ids:  # only now, so that bad input leaves nothing but its one line
            bar.add_task("", total=most if has_end else None, completed=played)
            bar.start()
        bar.update(bar.task_ids[0], completed=played)

    try:
        yield update
    finally:
        if bar.live.is_started:
            bar.stop()


def _deliver(result: Result, outputs: Outputs, resumed: int) -> None:
    # Files that are still to come would stop the same command from resuming.
    documents = outputs.documents if result.complete or (result.games and not outputs.out) else []
    console = make_console(stderr=any(path in _STANDARD_OUTPUT for path, _ in documents))
    notes = (
        [f"{resumed:,} of these games were played earlier, and read from {outputs.out}."] if resumed else []
    )
    try:  # files first, since a closed pipe ends the printing; and the figures even if a file fails
        for path, form in documents:
            if path in _STANDARD_OUTPUT:
                sys.stdout.buffer.write(form(result).encode())
                sys.stdout.flush()
            else:
                ours = outputs.out is not None and path.resolve() == (outputs.out / RESULT_FILE).resolve()
                write_file(path, form(result), outputs.overwrite or ours)
        if result.forfeits:
            notes.append(f"To watch the first forfeit: eights replay {_save_forfeits(result, outputs.out)}")
        if outputs.out and not result.complete:
            notes.append("Repeat the command to resume.")
    finally:
        _show(console, result, notes)


def _save_forfeits(result: Result, out: Path | None) -> Path:
    """Each agent's first, earliest first. No other file is replaced, and a repeated run adds none."""
    forfeits = sorted(result.to_dict()["tally"]["forfeits"].values(), key=lambda each: each["game"])
    text = "".join(each["record"] for each in forfeits)
    if out:
        write_file(out / FORFEITS_FILE, text, overwrite=True)
        return out / FORFEITS_FILE
    folder = Path() if os.access(Path(), os.W_OK) else Path(tempfile.mkdtemp())
    paths = (folder / f"forfeits-{result.seed}{f'-{n}' if n > 1 else ''}.jsonl" for n in itertools.count(1))
    path = next(
        path for path in paths if not path.exists() or (path.is_file() and path.read_bytes() == text.encode())
    )
    write_file(path, text, overwrite=True)
    return path


def _show(console: Console, result: Result, notes: list[str]) -> None:
    def say(text: str, style: str = "") -> None:
        console.print(Text(printable_lines(text), style), soft_wrap=True)

    say(wording.heading(result))
    if result.games:
        sections = [(wording.standings(result), [wording.key(result)])]
        if len(result.agents) > 2:
            if 24 + 6 * len(result.agents) <= console.width:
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
        say(warning, "yellow")
    for note in notes:
        say(note)
    if isinstance(result, Comparison):
        console.print()
        say(str(result), "bold")
