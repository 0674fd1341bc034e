"""The results that users hold: a run's figures, with the means to save and load them."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from eights_agents.arena._statistics.figures import Figures, FiguresWithVerdict, LeagueFigures
from eights_agents.arena._statistics.run import Run
from eights_agents.arena._storage.export import as_csv, as_dict
from eights_env._support import form_of_file, write_file


class Result(Figures):
    """What `run` or `Result.load` returns. A figure with no games behind it is NaN."""

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Result":
        """Return the Result, Comparison or League in a JSON file, an `--out` folder or a league's folder."""
        from eights_agents.arena._storage.reading import load_run  # imports Pydantic

        return result_of(load_run(Path(path)))

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write JSON, CSV or an HTML report, as the name's ending says."""
        write_file(path, FORMS[form_of_file(path, FORMS)](self), overwrite)

    def to_dict(self) -> dict[str, Any]:
        """Return the contents of the JSON file. Only `timing` differs between two runs with one seed."""
        return as_dict(self, self._run)


class Comparison(Result, FiguresWithVerdict):
    """What `compare` returns. The win rates' intervals allow for the early stop; the other intervals do not."""


class League(Result, LeagueFigures):
    """What `league` returns. Its agents are the entries that are rated, in order of name."""

    new_games = 0  # played by the call that made it, apart from trials
    dropped: tuple[str, ...] = ()  # entries that the call before it had, and this one did not


def result_of(run: Run) -> Result:
    if run.setup.league:
        return League(run)
    return (Result if run.setup.test is None else Comparison)(run)


def _as_html(result: Result) -> str:
    from eights_agents.arena._report.page import page  # imports Matplotlib

    return page(result)


FORMS: dict[str, Callable[[Result], str]] = {
    "json": lambda result: json.dumps(result.to_dict(), indent=2, allow_nan=False) + "\n",
    "csv": as_csv,
    "html": _as_html,
}
