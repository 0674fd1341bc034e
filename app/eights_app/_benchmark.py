"""The benchmark in a terminal: its agents as typed, its run, and its files."""

import glob
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

from eights_agents.benchmark import Interrupted, Result
from eights_app._arena_outputs import STANDARD_OUTPUT
from eights_app._arena_progress import showing_progress
from eights_app._reserving import reserved
from eights_env._support import InputError, check_writable, noting_failure, quoted, warn, write_file

Documents = list[tuple[Path, str]]  # each file, and its form


def grouped(agents: list[str], methods: list[str]) -> dict[str, list[str]]:
    """An agent that is given alone is a method of its own."""
    groups: dict[str, list[str]] = {}
    for agent in agents:
        groups.setdefault(agent.strip(), []).append(agent)
    alone = set(groups)
    for method in methods:
        name, _, agent = (part.strip() for part in method.partition("="))
        if not (name and agent) or "(" in name.rpartition(")")[2]:  # as in search(playouts=50)
            raise InputError(f'--method takes NAME=AGENT, as in "ppo=runs/ppo-*", not {quoted(method)}')
        if name in alone:  # they would pass for seeds of one method
            raise InputError(f"the method {quoted(name)} has the name of an agent that is given alone")
        groups.setdefault(name, []).extend(_matching(agent))
    if not groups:
        raise InputError("name an agent, as in: eights benchmark easy")
    return groups


def _matching(text: str) -> list[str]:
    """The files that a pattern matches. Any other text names an agent itself."""
    path = os.path.expanduser(text)  # noqa: PTH111
    return [text] if os.path.lexists(path) else sorted(glob.glob(path)) or [text]  # noqa: PTH207


def documents(json: Path | None, csv: Path | None, report: Path | None, figures: list[Path]) -> Documents:
    found = [(path, form) for path, form in ((json, "json"), (csv, "csv"), (report, "html")) if path]
    for path in figures:
        if (form := path.suffix.lower().removeprefix(".")) not in ("svg", "pdf"):
            raise InputError(f"cannot tell what to draw in {path}: end its name with .svg or .pdf")
        found.append((path, form))
    return found


def conduct(play: Callable[..., Result], files: Documents, overwrite: bool) -> None:
    """Play, then save and show the result. After Ctrl-C, do so with what there is."""
    places = [Path("-") if path in STANDARD_OUTPUT else check_writable(path, overwrite) for path, _ in files]
    for at, place in enumerate(places):
        if place in places[:at]:
            raise InputError(f"two outputs would both be written to {files[at][0]}")
    with ExitStack() as locks:
        for path, _ in files:
            locks.enter_context(reserved(path, overwrite))
        try:
            # A bot is asked for its exploitability in this process, and may print.
            with showing_progress(has_end=True) as show, redirect_stdout(sys.stderr):
                result = play(progress=show)
        except Interrupted as stop:
            if any(score.value is not None for score in stop.result.scores):
                for failure in _deliver(stop.result, files, overwrite):
                    warn(failure)
            raise
        if failures := _deliver(result, files, overwrite):
            raise InputError("; ".join(failures))


def _deliver(result: Result, files: Documents, overwrite: bool) -> list[str]:
    """Return a line for each file that could not be written."""
    failures: list[str] = []
    for path, form in files:
        if path not in STANDARD_OUTPUT:
            with noting_failure(path, failures):
                write_file(path, result.render(form), overwrite)
    piped = [form for path, form in files if path in STANDARD_OUTPUT]
    print(result, file=sys.stderr if piped else sys.stdout)
    for form in piped:
        sys.stdout.buffer.write(result.render(form))
    return failures
