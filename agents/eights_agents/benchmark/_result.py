"""A benchmark's result, and its files."""

import csv
import io
import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

from eights_agents.arena._parts import escape_formula
from eights_agents.benchmark import _wording
from eights_agents.benchmark._scores import Score, over_seeds
from eights_agents.benchmark._suites import SUITES, Task
from eights_env._rules import stored_fields
from eights_env._support import InputError, as_path, form_of_file, one_of, quoted, read_text, write_file

FORMAT, FORMAT_VERSION = "eights-benchmark", 1
_FORMS = ("json", "csv", "html", "svg", "pdf")
_MAX_BYTES = 2**24


@dataclass(frozen=True, repr=False)
class Result:
    """Made by `run` or `Result.load`. `print` shows its tables."""

    suite: str
    version: str  # of eights-env
    complete: bool  # False if the run was interrupted
    scores: tuple[Score, ...]  # of each agent

    @cached_property
    def summary(self) -> tuple[Score, ...]:
        """The scores of each method: the mean of its agents, with an interval across them."""
        groups: dict[tuple[str, str, str | None], list[Score]] = {}
        for score in self.scores:
            groups.setdefault((score.method, score.task, score.opponent), []).append(score)
        # An agent with a gap has no row for any opponent.
        whole = (own for key, own in groups.items() if len(own) == len(groups[(*key[:2], None)]))
        return tuple(map(over_seeds, whole))

    def score(self, method: str, task: str, opponent: str | None = None) -> Score:
        """A row of the `summary`."""
        for score in self.summary:
            if (score.method, score.task, score.opponent) == (method, task, opponent):
                return score
        against = "" if opponent is None else f" against {quoted(opponent)}"
        raise InputError(f"this result has no score for {quoted(method)} on {quoted(task)}{against}")

    def __repr__(self) -> str:
        return f"<Result of {self.suite}: {', '.join(dict.fromkeys(score.method for score in self.scores))}>"

    def __str__(self) -> str:
        return _wording.as_text(self._sheet)

    def to_dict(self) -> dict[str, Any]:
        """The contents of the JSON file."""
        tasks = [
            {
                "name": task.name,
                "rules": stored_fields(task.rules),
                "panel": [pairing._asdict() for pairing in task.panel],
                "samples": task.samples,
            }
            for task in self._tasks
        ]
        return {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "suite": self.suite,
            "version": self.version,
            "complete": self.complete,
            "tasks": tasks,
            "summary": list(map(asdict, self.summary)),
            "scores": list(map(asdict, self.scores)),
        }

    def render(self, form: str) -> bytes:
        """As `json`, `csv`, an `html` report, or a figure in `svg` or `pdf`."""
        form = one_of("the form", form, _FORMS)
        if form == "json":
            return f"{json.dumps(self.to_dict(), indent=2, allow_nan=False)}\n".encode()
        if form == "csv":
            return self._csv((*self.summary, *self.scores)).encode()
        from eights_agents.benchmark import _report  # imports Matplotlib

        return _report.page(self._sheet).encode() if form == "html" else _report.figure(self._sheet, form)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the form that the name's ending says."""
        write_file(path, self.render(form_of_file(path, _FORMS)), overwrite)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Result":
        """From a JSON file that `save` or `--json` wrote."""
        from pydantic import TypeAdapter  # slow to import

        text, refusal = read_text(as_path(path), _MAX_BYTES), f"{path} is not a result of `eights benchmark`"
        try:
            stored = TypeAdapter(dict[str, Any]).validate_json(text)
        except ValueError:
            raise InputError(refusal) from None
        if stored.get("format") != FORMAT:
            raise InputError(refusal)
        if (version := stored.get("format_version")) != FORMAT_VERSION:
            raise InputError(f"{path} has version {quoted(version)}; this release reads {FORMAT_VERSION}")
        try:
            result = TypeAdapter(Result).validate_python(stored)
        except ValueError:
            raise InputError(f"{path} is damaged") from None
        if result.suite not in SUITES:
            raise InputError(f"{path} is of the suite {quoted(result.suite)}, which this release lacks")
        if not result._is_whole():  # noqa: SLF001
            raise InputError(f"{path} is damaged")
        return result

    def _is_whole(self) -> bool:
        """Every agent has each of its rows once, and every row is a share or a gap."""
        rows = {(score.method, score.agent, score.task, score.opponent) for score in self.scores}
        gaps = {(score.method, score.agent, score.task) for score in self.scores if score.gap}
        expected = {
            (method, agent, task.name, opponent)
            for method, agent in {row[:2] for row in rows}
            for task in self._tasks
            for opponent in (None, *(pairing.opponent for pairing in task.panel))
            if opponent is None or (method, agent, task.name) not in gaps
        }
        return (
            0 < len(rows) == len(self.scores)
            and rows == expected
            and all(bool(score.gap) == (score.value is None) for score in self.scores)
            and all(
                share is None or -1 <= share <= 1
                for score in self.scores
                for share in (score.value, score.low, score.high, score.held_out)
            )
        )

    @cached_property
    def _tasks(self) -> tuple[Task, ...]:
        played = {score.task for score in self.scores}
        return tuple(task for task in SUITES[self.suite] if task.name in played)

    @property
    def _sheet(self) -> _wording.Sheet:
        return _wording.Sheet(self.suite, self.version, self.complete, self._tasks, self.summary, self.scores)

    def _csv(self, scores: Iterable[Score]) -> str:
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(["suite", *(field.name for field in fields(Score)), "format_version"])
        for score in scores:
            cells = (
                escape_formula(value) if isinstance(value, str) else value for value in asdict(score).values()
            )
            writer.writerow([self.suite, *cells, FORMAT_VERSION])
        return text.getvalue()
