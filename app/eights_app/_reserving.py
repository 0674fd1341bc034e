"""Holding the place of a command's output file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from eights_app._arena_outputs import STANDARD_OUTPUT
from eights_env._support import check_writable, locked_file


@contextmanager
def reserved(path: Path | None, overwrite: bool) -> Iterator[None]:
    """Before the work, so that it does not end with nowhere to go."""
    if path is None or path in STANDARD_OUTPUT:
        yield
        return
    with locked_file(path):
        check_writable(path, overwrite)
        yield
