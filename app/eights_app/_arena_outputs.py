"""The files that a run of the arena is asked for. One that fails costs none of the others."""

import itertools
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from eights_agents.arena import League, Result
from eights_agents.arena._outputs import FOLDER_FILES, FORFEITS_FILE, RESULT_FILE, as_csv, as_html, as_json
from eights_app._documents import STANDARD_OUTPUT, check_apart
from eights_env._support import (
    InputError,
    cannot_write,
    check_writable,
    locked_file,
    made_folder,
    noting_failure,
    write_file,
)

_Form = Callable[[Result], str]


@dataclass(frozen=True)
class Outputs:
    json: Path | None
    csv: Path | None
    report: Path | None
    record: Path | None
    out: Path | None
    overwrite: bool
    failures: list[str] = field(default_factory=list)  # a line for each that could not be written
    _replaceable: set[Path] = field(default_factory=set, init=False)

    @property
    def uses_standard_output(self) -> bool:
        return any(path in STANDARD_OUTPUT for path, _ in self._documents)

    @property
    def _documents(self) -> list[tuple[Path, _Form]]:
        there_anyway = self.out and self.json and self.json.resolve() == (self.out / RESULT_FILE).resolve()
        forms = (None if there_anyway else self.json, as_json), (self.csv, as_csv), (self.report, as_html)
        return [(path, form) for path, form in forms if path is not None]

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """Before any game, so that no run ends with nowhere to go. The arena locks its folder and record."""
        if self.record in STANDARD_OUTPUT:
            raise InputError("--record needs a file")
        taken = {made_folder(self.out).resolve() / name for name in FOLDER_FILES} if self.out else set()
        check_apart(filter(None, (*(path for path, _ in self._documents), self.record)), taken)
        with ExitStack() as locks:
            for path, form in self._documents:
                if path not in STANDARD_OUTPUT:
                    locks.enter_context(locked_file(path))
                    if self.overwrite or self._was_written_from_folder(path, form):
                        self._replaceable.add(path)
                    check_writable(path, path in self._replaceable)
            yield

    def write_documents(self, result: Result) -> None:
        # Standard output last, since its reader can keep us waiting.
        for path, form in sorted(self._documents, key=lambda each: each[0] in STANDARD_OUTPUT):
            text = form(result)
            if path in STANDARD_OUTPUT:
                with self.printing():
                    sys.stdout.buffer.write(text.encode())
            elif not _holds(path, text):
                with noting_failure(path, self.failures):
                    write_file(path, text, path in self._replaceable)

    def write_forfeits(self, result: Result) -> Path | None:
        """Each agent's first, earliest first. No other file is replaced, and a repeated run adds none."""
        firsts = result.to_dict()["tally"]["forfeits"].values() if result.forfeits else ()
        text = "".join(each["record"] for each in sorted(firsts, key=lambda each: each["game"]))
        text += "".join(each.record for each in result.set_aside) if isinstance(result, League) else ""
        if not text:
            return None
        path = self.out / FORFEITS_FILE if self.out else _place_for_forfeits(result.seed, text)
        with noting_failure(path, self.failures):
            write_file(path, text, overwrite=True)
            return path
        return None

    @contextmanager
    def printing(self) -> Iterator[None]:
        try:
            yield
            sys.stdout.flush()
        except OSError as error:
            self.failures.append(cannot_write("standard output", error))
            with suppress(OSError):  # or Python would try again as it exits, and complain
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    def _was_written_from_folder(self, path: Path, form: _Form) -> bool:
        with suppress(InputError):
            if self.out and path.exists():
                return (earlier := Result.load(self.out)).complete and _holds(path, form(earlier))
        return False


def _place_for_forfeits(seed: int, text: str) -> Path:
    folder = Path() if os.access(Path(), os.W_OK) else Path(tempfile.mkdtemp())
    paths = (folder / f"forfeits-{seed}{f'-{n}' if n > 1 else ''}.jsonl" for n in itertools.count(1))
    return next(path for path in paths if not path.exists() or _holds(path, text))


def _holds(path: Path, text: str) -> bool:
    with suppress(OSError):
        return (
            path.is_file()
            and path.stat().st_size == len(text.encode())
            and path.read_bytes() == text.encode()
        )
    return False
