"""The arena in a terminal: a run, its files and its figures."""

import itertools
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from rich.text import Text

from eights_agents.arena import Comparison, League, Result
from eights_agents.arena._outputs import FORMS, folder, wording
from eights_app._arena_progress import play_and_deliver
from eights_app._documents import STANDARD_OUTPUT, Documents, holds
from eights_app._flags import ArenaFlags
from eights_app._terminal.columns import figures_grid, make_console
from eights_env import _support as support
from eights_env._support import InputError, counted, printable, printable_lines

_WIDEST_MATRIX = 220  # in characters; a pipe has no width of its own
_PASSED_ON = "seed workers ray names move_timeout allow_pickle show_output out record overwrite"


def run_in_terminal(play: Callable[..., Result], flags: ArenaFlags, has_end: bool = True) -> Any:
    """Play as the flags say. Show, save and return the result, or after Ctrl-C, show and save what there is."""
    rules, out = flags.if_chosen(), flags.out
    resumed: list[int] = []  # the games that were in the folder already, from the first report

    def start(progress: Callable[[int, int], None]) -> Result:
        def report(played: int, most: int) -> None:
            resumed[:] = resumed or [played]
            progress(played, most)

        passed_on = {name: getattr(flags, name) for name in _PASSED_ON.split()}
        return play(rules=rules, progress=report, **passed_on)

    def deliver(result: Result, failures: list[str], interrupted: bool) -> None:
        notes = []
        if isinstance(result, League):
            if dropped := ", ".join(result.dropped):
                notes.append(f"No longer entered: {dropped}. Their games are kept, in case they return.")
            notes.append(f"Played {counted(result.new_games, 'new game')}. The league is kept in {out}.")
        elif any(resumed):
            notes.append(f"{resumed[0]:,} of these games were played earlier, and read from {out}.")
        if text := _first_forfeits(result):
            path = out / folder.FORFEITS_FILE if out else _place_for_forfeits(result.seed, text)
            with support.noting_failure(path, failures):
                support.write_file(path, text, overwrite=True)
                notes.append(f"To watch the first forfeit: eights replay {path}")
        if out and interrupted:
            notes.append("Repeat the command to resume.")
        # Files that are still to come would stop the same command from resuming.
        is_due = result.complete or (result.games > 0 and not out)
        documents.deliver(result if is_due else None, partial(_summary, result, notes), failures)

    if flags.record in STANDARD_OUTPUT:
        raise InputError("--record needs a file")
    taken = [support.made_folder(out).resolve() / name for name in folder.FOLDER_FILES] if out else []
    taken += [support.check_writable(flags.record, overwrite=True)] if flags.record else []
    with (documents := _documents(flags)).reserved(taken):
        return play_and_deliver(start, deliver, has_end)


def _documents(flags: ArenaFlags) -> Documents:
    """Return the files that are asked for. One that was made from the `--out` folder may be replaced."""
    stored = flags.out and flags.out / folder.RESULT_FILE
    there_anyway = stored and flags.json and flags.json.resolve() == stored.resolve()
    paths = None if there_anyway else flags.json, flags.csv, flags.report
    documents = Documents(*zip(paths, FORMS.values(), strict=True), overwrite=flags.overwrite)
    if stored and (existing := [(path, form) for path, form in documents.forms if path.is_file()]):
        with suppress(InputError, OSError):
            earlier = Result.load(stored.parent)
            documents.replaceable |= {path for path, form in existing if holds(path, form(earlier))}
            # An earlier release wrote an earlier format.
            documents.replaceable |= {path for path, _ in existing if holds(path, stored.read_bytes())}
    return documents


def _first_forfeits(result: Result) -> str:
    """Return the record of each agent's first forfeit."""
    firsts = result.to_dict()["tally"]["forfeits"].values() if result.forfeits else ()
    text = "".join(each["record"] for each in sorted(firsts, key=lambda each: each["game"]))
    return text + "".join(each.record for each in getattr(result, "set_aside", ()))


def _place_for_forfeits(seed: int, text: str) -> Path:
    """Return a free name, or the file that a run like this one wrote."""
    place = Path() if os.access(Path(), os.W_OK) else Path(tempfile.mkdtemp())
    paths = (place / f"forfeits-{seed}{f'-{n}' if n > 1 else ''}.jsonl" for n in itertools.count(1))
    return next(path for path in paths if not path.exists() or holds(path, text))


def _summary(result: Result, notes: list[str], stream: TextIO) -> str:
    """Return the figures as text for a stream. Rich itself would answer a closed pipe by exiting."""
    console = make_console(stderr=stream is sys.stderr)
    console.begin_capture()

    def say(text: str, style: str = "") -> None:
        console.print(Text(printable_lines(text), style), soft_wrap=True)

    say(wording.heading(result))
    if result.games:
        sections = [(wording.standings(result), [wording.key(result)])]
        if 24 + 6 * len(result.agents) > min(console.width, _WIDEST_MATRIX):
            sections[0][1].append("The head-to-head matrix is too wide to show; --report and --json have it.")
        elif len(result.agents) > 2:
            sections.append((wording.matrix(result, intervals=False), [wording.MATRIX_KEY]))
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
    return console.end_capture().removesuffix("\n")
