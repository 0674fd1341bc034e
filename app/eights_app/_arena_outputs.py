"""The files that a run of the arena is asked for."""

import itertools
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from eights_agents.arena import League, Result
from eights_agents.arena._outputs import FOLDER_FILES, FORFEITS_FILE, RESULT_FILE, as_csv, as_html, as_json
from eights_app._documents import STANDARD_OUTPUT, Documents, holds
from eights_env._support import InputError, check_writable, made_folder, noting_failure, write_file


@dataclass(frozen=True)
class Outputs:
    json: Path | None
    csv: Path | None
    report: Path | None
    record: Path | None
    out: Path | None
    overwrite: bool

    @contextmanager
    def reserved(self) -> Iterator[Documents]:
        """Check and lock the documents before any game. The arena itself locks the folder and the record."""
        if self.record in STANDARD_OUTPUT:
            raise InputError("--record needs a file")
        taken = [made_folder(self.out).resolve() / name for name in FOLDER_FILES] if self.out else []
        taken += [check_writable(self.record, overwrite=True)] if self.record else []
        there_anyway = self.out and self.json and self.json.resolve() == (self.out / RESULT_FILE).resolve()
        forms = (None if there_anyway else self.json, as_json), (self.csv, as_csv), (self.report, as_html)
        documents = Documents(*forms, overwrite=self.overwrite)
        if self.out and (existing := [(path, form) for path, form in documents.forms if path.is_file()]):
            with suppress(InputError, OSError):  # a file that was made from the folder may be replaced
                earlier = Result.load(self.out)
                documents.replaceable |= {path for path, form in existing if holds(path, form(earlier))}
                stored = (self.out / RESULT_FILE).read_bytes()  # which may have an earlier format
                documents.replaceable |= {path for path, _ in existing if holds(path, stored)}
        with documents.reserved(taken):
            yield documents

    def write_forfeits(self, result: Result, failures: list[str]) -> Path | None:
        """Write each agent's first forfeit, and return the file. A repeated run makes no second one."""
        firsts = result.to_dict()["tally"]["forfeits"].values() if result.forfeits else ()
        text = "".join(each["record"] for each in sorted(firsts, key=lambda each: each["game"]))
        text += "".join(each.record for each in result.set_aside) if isinstance(result, League) else ""
        if not text:
            return None
        path = self.out / FORFEITS_FILE if self.out else _place_for_forfeits(result.seed, text)
        with noting_failure(path, failures):
            write_file(path, text, overwrite=True)
            return path
        return None


def _place_for_forfeits(seed: int, text: str) -> Path:
    folder = Path() if os.access(Path(), os.W_OK) else Path(tempfile.mkdtemp())
    paths = (folder / f"forfeits-{seed}{f'-{n}' if n > 1 else ''}.jsonl" for n in itertools.count(1))
    return next(path for path in paths if not path.exists() or holds(path, text))
