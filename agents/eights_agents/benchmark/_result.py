"""A benchmark's result, and its files."""

import itertools
import json
import math
import os
import unicodedata
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from eights_agents.arena._parts import csv_text, json_files, usage_cells
from eights_agents.benchmark import _wording
from eights_agents.benchmark._scores import Difference, Score, difference, over_seeds
from eights_agents.benchmark._suites import SUITES, Task
from eights_env._rules import stored_fields
from eights_env._support import InputError, as_path, form_of_file, one_of, quoted, write_file

FORMAT, FORMAT_VERSION = "eights-benchmark", 2
CSV_VERSION = 2  # version 1 ended with this column
_FORMS = ("json", "csv", "html", "svg", "pdf")


@dataclass(frozen=True, repr=False)
class Result:
    """What `run` or `Result.load` returns. `print` shows its tables."""

    suite: str
    version: str  # of eights-env
    complete: bool  # False if the run was interrupted
    scores: tuple[Score, ...]  # of each agent

    @cached_property
    def summary(self) -> tuple[Score, ...]:
        """The scores of each method: the mean of its agents, with an interval across them."""
        groups: dict[tuple[str, str, str | None], list[Score]] = {}
        for score in self.scores:
            groups.setdefault((score.method, score.task, score.part), []).append(score)
        # An agent with a gap has no row for any opponent or kind.
        whole = (own for key, own in groups.items() if len(own) == len(groups.get((*key[:2], None), ())))
        return tuple(map(over_seeds, whole))

    @cached_property
    def differences(self) -> tuple[Difference, ...]:
        """The difference of each later method from the first, on each task where neither has a gap."""
        first, *rest = dict.fromkeys(score.method for score in self.scores)
        pairs = (
            (self._seeds(m, task.name), self._seeds(first, task.name)) for task in self._tasks for m in rest
        )
        return tuple(filter(None, itertools.starmap(difference, pairs)))

    def score(self, method: str, task: str, opponent: str | None = None, *, kind: str | None = None) -> Score:
        """Return a row of the `summary`: the task's score, or that against an opponent or in a kind of decision."""
        for score in self.summary:
            if (_nfc(score.method), score.task, score.part) == (_nfc(method), task, opponent or kind):
                return score
        part = f" against {quoted(opponent)}" if opponent else f" of the kind {quoted(kind)}" if kind else ""
        raise InputError(f"this result has no score for {quoted(method)} on {quoted(task)}{part}")

    def difference(self, method: str, baseline: str, task: str) -> Difference:
        """Return a method's score less the baseline's, paired on the same deals, and across their seeds."""
        if found := difference(self._seeds(method, task), self._seeds(baseline, task)):
            return found
        raise InputError(f"{quoted(method)} or {quoted(baseline)} has a gap in {task}")

    def _seeds(self, method: str, task: str) -> list[Score]:
        """Return the task's own score for each agent of a method."""
        wanted = self.score(method, task).method, task, None
        return [score for score in self.scores if (score.method, score.task, score.part) == wanted]

    def __repr__(self) -> str:
        return f"<Result of {self.suite}: {', '.join(dict.fromkeys(score.method for score in self.scores))}>"

    def __str__(self) -> str:
        return _wording.as_text(self._sheet)

    def to_dict(self) -> dict[str, Any]:
        """Return the contents of the JSON file."""
        tasks = [
            {
                "name": task.name,
                "rules": stored_fields(task.rules),
                "panel": [pairing._asdict() for pairing in task.panel],
                "samples": task.samples,
                "positions": task.positions,
            }
            for task in self._tasks
        ]
        contents = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "suite": self.suite,
            "version": self.version,
            "complete": self.complete,
            "tasks": tasks,
            "summary": list(map(_fields, self.summary)),
            "differences": [each._asdict() for each in self.differences],
            "scores": list(map(_fields, self.scores)),
        }
        return contents | {"sha256": json_files.checksum(contents)}

    def render(self, form: str) -> bytes:
        """Return the result as `json`, `csv`, an `html` report, or a figure in `svg` or `pdf`."""
        form = one_of("the form", form, _FORMS)
        if form == "json":
            return f"{json.dumps(self.to_dict(), indent=2, allow_nan=False)}\n".encode()
        if form == "csv":
            return csv_text(list(map(self._csv_row, (*self.summary, *self.scores)))).encode()
        from eights_agents.benchmark import _report  # imports Matplotlib

        return _report.page(self._sheet).encode() if form == "html" else _report.figure(self._sheet, form)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the form that the name's ending says."""
        write_file(path, self.render(form_of_file(path, _FORMS)), overwrite)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Result":
        """Return the result in a JSON file that `save` or `--json` wrote."""
        from pydantic import TypeAdapter  # slow to import

        stored = json_files.read_json(file := as_path(path), FORMAT, FORMAT_VERSION)
        with json_files.reporting_damage(file):
            result = TypeAdapter(Result).validate_python(stored)
            scores = (
                replace(s, method=_nfc(s.method), agent=s.agent and _nfc(s.agent)) for s in result.scores
            )
            result = replace(result, scores=tuple(scores))
            if stored["format_version"] > 1:
                json_files.verify(stored.pop("sha256", None), stored)
            else:
                _check_summary(result, TypeAdapter(list[Score]).validate_python(stored.get("summary")))
        if result.suite not in SUITES:
            raise InputError(f"{path} is of the suite {quoted(result.suite)}, which this release lacks")
        return result

    def _csv_row(self, score: Score) -> dict[str, Any]:
        row = {"suite": self.suite, **asdict(score), "format_version": CSV_VERSION}
        del row["blocks"], row["usage"]
        row |= {name: row.pop(name) for name in ("kind", "positions")}  # after the columns of release 1.1
        own = (each for each in self.differences if (each.method, each.task) == (score.method, score.task))
        found = None if score.agent or score.part else next(own, None)
        columns = "baseline", "difference", "difference_low", "difference_high"
        cells = (found.baseline, found.value, found.low, found.high) if found else (None,) * len(columns)
        return row | dict(zip(columns, cells, strict=True)) | usage_cells(score.usage)

    @cached_property
    def _tasks(self) -> tuple[Task, ...]:
        played = {score.task for score in self.scores}
        return tuple(task for task in SUITES[self.suite] if task.name in played)

    @property
    def _sheet(self) -> _wording.Sheet:
        rows = self.summary, self.scores, self.differences
        return _wording.Sheet(self.suite, self.version, self.complete, self._tasks, *rows)


def _fields(score: Score) -> dict[str, Any]:
    fields = {name: value for name, value in vars(score).items() if name != "usage"}
    return fields | ({"usage": score.usage.to_dict()} if score.usage else {})


def _nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _check_summary(result: Result, stored: list[Score]) -> None:
    """Check a file of version 1, which has no checksum, by the summary that it holds beside its scores."""

    def agree(one: Any, other: Any) -> bool:
        if isinstance(one, float) and isinstance(other, float):
            return math.isclose(one, other, abs_tol=1e-9)
        return _nfc(str(one)) == _nfc(str(other))

    values = [[value for row in rows for value in vars(row).values()] for rows in (result.summary, stored)]
    if not stored or len(values[0]) != len(values[1]) or not all(map(agree, *values)):
        raise InputError("its scores do not give its summary")
