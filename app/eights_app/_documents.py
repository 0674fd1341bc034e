"""The files that a command is asked for beside its summary. One that fails costs none of the others."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from eights_app._terminal.screen import LETTERS
from eights_env._support import InputError, check_writable, locked_file, noting_failure, write_file

STANDARD_OUTPUT = (Path("-"), Path("/dev/stdout"))

Form = Callable[[Any], str | bytes]  # a result, as a file's contents


def dict_as_json(result: Any) -> str:
    return json.dumps(result.to_dict(), indent=2) + "\n"


def check_apart(paths: Iterable[Path], taken: Iterable[Path] = ()) -> None:
    """Refuse a path that cannot be written, or that leads where another does. Those `taken` are resolved."""
    places = set(taken)
    for path in paths:
        place = Path("-") if path in STANDARD_OUTPUT else check_writable(path, overwrite=True)
        if place in places:
            raise InputError(f"two outputs would both be written to {path}")
        places.add(place)


class Documents:
    def __init__(self, *forms: tuple[Path | None, Form], overwrite: bool) -> None:
        self._forms = [(path, form) for path, form in forms if path is not None]
        self._overwrite = overwrite

    @contextmanager
    def reserved(self, taken: Iterable[Path] = ()) -> Iterator[None]:
        """Before the work, so that it does not end with nowhere to go."""
        check_apart((path for path, _ in self._forms), taken)
        with ExitStack() as locks:
            for path, _ in self._forms:
                if path not in STANDARD_OUTPUT:
                    locks.enter_context(locked_file(path))
                    check_writable(path, self._overwrite)
            yield

    def deliver(self, result: object, summary: str) -> None:
        """Files first, since printing can be made to wait. The summary makes way for a piped document."""
        failures: list[str] = []
        for path, form in self._forms:
            if path not in STANDARD_OUTPUT:
                with noting_failure(path, failures):
                    write_file(path, form(result), self._overwrite)
        piped = [form(result) for path, form in self._forms if path in STANDARD_OUTPUT]
        stream = sys.stderr if piped else sys.stdout
        # Not wrapped, so that a command in it can be copied whole.
        print(
            summary if stream.encoding.lower().startswith("utf") else summary.translate(LETTERS), file=stream
        )
        for contents in piped:
            sys.stdout.buffer.write(contents.encode() if isinstance(contents, str) else contents)
        if failures:
            raise InputError("; ".join(failures))
