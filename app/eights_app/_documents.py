"""The files that a command is asked for beside its summary. One that fails costs none of the others."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from eights_app._terminal.screen import LETTERS
from eights_env._support import (
    InputError,
    cannot_write,
    check_writable,
    locked_file,
    noting_failure,
    write_file,
)

STANDARD_OUTPUT = (Path("-"), Path("/dev/stdout"))

Form = Callable[[Any], str | bytes]  # turns a result into a file's contents
Summary = str | Callable[[TextIO], str]  # the text, or what makes it for a stream


def dict_as_json(result: Any) -> str:
    return json.dumps(result.to_dict(), indent=2) + "\n"


def holds(path: Path, contents: str | bytes) -> bool:
    """Return whether a file has exactly these contents."""
    data = _as_bytes(contents)
    with suppress(OSError):
        return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data
    return False


class Documents:
    def __init__(self, *forms: tuple[Path | None, Form], overwrite: bool) -> None:
        self.forms = [(path, form) for path, form in forms if path is not None]
        self.replaceable = {path for path, _ in self.forms if overwrite}

    @contextmanager
    def reserved(self, taken: Iterable[Path] = ()) -> Iterator[None]:
        """Check and lock the files before the work starts. `taken` are the real paths of other outputs."""
        places = set(taken)
        with ExitStack() as locks:
            for path, _ in self.forms:
                place = Path("-") if path in STANDARD_OUTPUT else check_writable(path, overwrite=True)
                if place in places:
                    raise InputError(f"two outputs would both be written to {path}")
                places.add(place)
                if path not in STANDARD_OUTPUT:
                    locks.enter_context(locked_file(path))
                    check_writable(path, path in self.replaceable)
            yield

    def deliver(self, result: object, summary: Summary, failures: Iterable[str] = ()) -> None:
        """Write the files, unless `result` is None, and print the summary. Then raise for all that failed.

        The summary goes to standard error if standard output takes a document, or cannot be written.
        """
        failures, piped = list(failures), None
        for path, form in () if result is None else self.forms:  # first, since printing can be made to wait
            contents = form(result)
            if path in STANDARD_OUTPUT:
                piped = _as_bytes(contents)
            elif not holds(path, contents):
                with noting_failure(path, failures):
                    write_file(path, contents, path in self.replaceable)
        aside = piped is not None
        try:
            if piped is None:
                _print(summary, sys.stdout)
            else:
                sys.stdout.buffer.write(piped)
            sys.stdout.flush()
        except OSError as error:
            failures.append(cannot_write("standard output", error))
            aside = True
            with suppress(OSError):  # or Python would try again as it exits, and complain
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        finally:
            if aside:
                with suppress(OSError):
                    _print(summary, sys.stderr)
        if failures:
            raise InputError("; ".join(failures))


def _print(summary: Summary, stream: TextIO) -> None:
    text = summary if isinstance(summary, str) else summary(stream)
    print(text if stream.encoding.lower().startswith("utf") else text.translate(LETTERS), file=stream)


def _as_bytes(contents: str | bytes) -> bytes:
    return contents.encode() if isinstance(contents, str) else contents
