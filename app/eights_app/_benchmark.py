"""The benchmark in a terminal: its agents as typed, its run, and its files."""

import glob
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

from eights_agents.benchmark import Result
from eights_app._arena_progress import play_and_deliver
from eights_app._documents import Documents
from eights_env._support import InputError, quoted


def grouped(agents: list[str], methods: list[str]) -> dict[str, list[str]]:
    """Return the agents of each method. An agent that is given alone is a method of its own."""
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
    """Return the files that a pattern matches, or else the text itself."""
    path = os.path.expanduser(text)  # noqa: PTH111
    return [text] if os.path.lexists(path) else sorted(glob.glob(path)) or [text]  # noqa: PTH207


def documents(
    json: Path | None, csv: Path | None, report: Path | None, figures: list[Path], overwrite: bool
) -> Documents:
    found = [(json, "json"), (csv, "csv"), (report, "html")]
    for path in figures:
        if (form := path.suffix.lower().removeprefix(".")) not in ("svg", "pdf"):
            raise InputError(f"cannot tell what to draw in {path}: end its name with .svg or .pdf")
        found.append((path, form))
    return Documents(
        *((path, partial(Result.render, form=form)) for path, form in found), overwrite=overwrite
    )


def run_in_terminal(play: Callable[..., Result], files: Documents) -> None:
    """Play, then save and show the result. After Ctrl-C, do so if any task had ended."""

    def start(progress: Callable[[int, int], None]) -> Result:
        with redirect_stdout(sys.stderr):  # a bot may print as it is loaded
            return play(progress=progress)

    def deliver(result: Result, failures: list[str], interrupted: bool) -> None:
        if not interrupted or any(score.value is not None for score in result.scores):
            files.deliver(result, str(result), failures)

    with files.reserved():
        play_and_deliver(start, deliver, has_end=True)
