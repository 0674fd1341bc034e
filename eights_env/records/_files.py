"""Reading and writing record files, a match at a time."""

import io
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from typing import IO, Any

from eights_env._support import (
    InputError,
    as_path,
    cannot_write,
    check_writable,
    flag,
    locked_file,
    naming,
    quoted,
    replacing,
    text_stream,
    warn,
    with_retries,
)
from eights_env.records._record import FORMAT, MAX_LINE, Record

_CHUNK = 2**16
_APPEND_WAIT = 60  # seconds, for other appenders
_OPENING = f'{{"format":"{FORMAT}"'.encode()
# How the commands' JSON results begin. They are easily taken for records.
_RESULT = re.compile(
    rb'\W*"format":\s*"(eights-(?:arena|benchmark|check|exploitability|league|review|solution)[a-z-]*)"'
)


def read(
    source: str | os.PathLike[str] | IO[bytes], on_error: Callable[[InputError], object] | None = None
) -> Iterator[Record]:
    """Yield the matches in a path or binary file, each checked move by move as it is reached.

    The first damaged line raises an InputError that names it, after the matches before it have been yielded.
    With `on_error`, each such error is passed to it, and the line is skipped.
    """
    from eights_env.records._parsing import parse_record  # pydantic is slow to import

    if on_error is not None and not callable(on_error):
        raise InputError(f"on_error must be a function, such as print, not {quoted(on_error)}")
    name = str(source) if isinstance(source, str | os.PathLike) else ""
    for number, line in enumerate(_lines(source, name or "the file"), 1):
        try:
            if len(line) > MAX_LINE:
                raise InputError(f"longer than the limit of {MAX_LINE:,} characters for one match")
            if (text := line.lstrip("\ufeff")).strip():  # files joined end to end keep their byte-order marks
                yield parse_record(text)
        except InputError as error:
            placed = InputError(f"{name}{', ' * bool(name)}line {number}: {error}")
            if on_error is None:
                raise placed from None
            on_error(placed)


def write(path: str | os.PathLike[str], records: Record | Iterable[Record], overwrite: bool = False) -> int:
    """Write a file, which appears only once it is whole. Return the number of matches."""
    overwrite, count = flag("overwrite", overwrite), 0
    with locked_file(path), replacing(check_writable(path, overwrite)) as scratch:
        with scratch.open("xb") as file:
            for record in records if isinstance(records, Iterable) else [records]:
                file.write(_line(record))
                count += 1
        try:
            check_writable(path, overwrite)
        except InputError as error:  # making the records may have taken hours
            kept = scratch.rename(scratch.with_name(scratch.name.removeprefix(".")))
            raise InputError(f"{error}. The new matches are in {kept}") from None
    return count


def append(path: str | os.PathLike[str], record: Record) -> None:
    """Add one match to the end of a file, which is made if need be. Several processes may append at once.

    A crash can damage no earlier match, and the next call removes the part of a match that it left.
    """
    line, tail = _line(record), b""
    with locked_file(path, _APPEND_WAIT) as place, naming(path), _opened_to_append(place) as file:
        if end := file.seek(0, os.SEEK_END):
            file.seek(0)
            start = file.read(_CHUNK)
            if FORMAT.encode() not in start.lower() and not _OPENING.startswith(start):
                raise InputError(f"cannot add to {path}: it is not a record file in UTF-8")
            tail = _unended_line(file, end)
        if _is_torn(tail):
            file.truncate(end - len(tail))
            warn(f"{path} ended in part of a match, left by a crash; that part is now removed")
        elif tail:
            file.write(b"\n")
        file.write(line)


def _opened_to_append(path: os.PathLike[str]) -> IO[bytes]:
    try:
        return with_retries(lambda: as_path(path).open("ab+"))
    except OSError as error:
        raise InputError(cannot_write(path, error)) from None


def _unended_line(file: IO[bytes], end: int) -> bytes:
    file.seek(end - 1)
    if file.read(1) == b"\n":
        return b""
    start = file.seek(max(0, end - MAX_LINE))
    return file.read(end - start).splitlines(keepends=True)[-1]


def _is_torn(tail: bytes) -> bool:
    """Return whether `tail` is the unfinished start of a record. A whole line with a typing error is not."""
    text = tail.strip(b"\0 \r")  # a power cut can leave zeros
    if not tail or not _OPENING.startswith(text[: len(_OPENING)]) or text.endswith(b"}]}"):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return True
    return False


def _line(record: Record) -> bytes:
    if not isinstance(record, Record):
        raise InputError(f"expected a Record (see Record.from_game), not {quoted(record)}")
    return record.to_text().encode()


def _lines(source: Any, name: str) -> Iterator[str]:
    """Yield the lines of a path or a binary file, without their endings. A long one is cut just past the limit."""
    if not (is_path := isinstance(source, str | os.PathLike)) and not hasattr(source, "readinto"):
        raise InputError(
            f"records are read from a path or a file opened in binary mode, not {quoted(source)}"
        )
    try:
        with as_path(source).open("rb") if is_path else nullcontext(source) as file:
            text = text_stream(buffered := io.BufferedReader(file))
            try:
                if result := _RESULT.match(buffered.peek().replace(b"\0", b"")):  # without UTF-16's zeros
                    raise InputError(
                        f"{name} holds results in the format {result[1].decode()}, not recorded matches; "
                        "`eights arena --record FILE` saves those"
                    )
                while line := text.readline(MAX_LINE + 1):
                    yield line.removesuffix("\n")
                    while line and not line.endswith("\n"):
                        line = text.readline(MAX_LINE)
            finally:
                with suppress(ValueError):  # the caller has closed its file
                    text.detach()  # or dropping them would close the file
                    buffered.detach()
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from None
