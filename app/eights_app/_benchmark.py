"""The benchmark in a terminal: its agents as typed, its run, and its files."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from operator import methodcaller
from pathlib import Path

from eights_agents.benchmark import Curves, Result
from eights_agents.benchmark._patterns import matching
from eights_app._arena_progress import play_and_deliver
from eights_app._documents import Documents
from eights_env._support import InputError, quoted, warn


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
        groups.setdefault(name, []).extend(matching(agent))
    if not groups:
        raise InputError("name an agent, as in: eights benchmark easy")
    return groups


def documents(
    json: Path | None, csv: Path | None, report: Path | None, figures: list[Path], overwrite: bool
) -> Documents:
    found = [(json, "json"), (csv, "csv"), (report, "html")]
    for path in figures:
        if (form := path.suffix.lower().removeprefix(".")) not in ("svg", "pdf"):
            raise InputError(f"cannot tell what to draw in {path}: end its name with .svg or .pdf")
        found.append((path, form))
    return Documents(*((path, methodcaller("render", form)) for path, form in found), overwrite=overwrite)


def run_in_terminal(play: Callable[..., Result | Curves], files: Documents, out: Path | None) -> None:
    """Play, then save and show the result. After Ctrl-C, do so if any task had ended.

    A stopped run that `out` keeps writes no files, since they would be in the way of the same command.
    """

    def start(progress: Callable[[int, int], None]) -> Result | Curves:
        with redirect_stdout(sys.stderr):  # a bot may print as it is loaded
            return play(progress=progress)

    def deliver(result: Result | Curves, failures: list[str], interrupted: bool) -> None:
        rows = result.points if isinstance(result, Curves) else result.scores
        if not interrupted or any(row.value is not None for row in rows):
            files.deliver(None if interrupted and out else result, str(result), failures)
        if interrupted and out and files.forms:
            warn(f"no file is written yet: {out} keeps the figures, and the same command goes on")

    with files.reserved():
        play_and_deliver(start, deliver, has_end=True)
