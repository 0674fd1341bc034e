"""The benchmark in a terminal: its agents as typed, its run, and its files."""

import glob
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

from eights_agents.benchmark import Interrupted, Result
from eights_app._arena_progress import showing_progress
from eights_app._documents import Documents
from eights_env._support import InputError, quoted, warn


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


def conduct(play: Callable[..., Result], files: Documents) -> None:
    """Play, then save and show the result. After Ctrl-C, do so with what there is."""
    with files.reserved():
        try:
            # A bot is asked for its exploitability in this process, and may print.
            with showing_progress(has_end=True) as show, redirect_stdout(sys.stderr):
                result = play(progress=show)
        except Interrupted as stop:
            if any(score.value is not None for score in stop.result.scores):
                try:
                    files.deliver(stop.result, str(stop.result))
                except InputError as failure:
                    warn(str(failure))
            raise
        files.deliver(result, str(result))
