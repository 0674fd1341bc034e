"""Record files, a match at a time."""

import codecs
import io
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import IO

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
    warn,
    with_retries,
)
from eights_env.records._record import FORMAT, MAX_LINE, Record

_CHUNK = 2**16
_OPENING = f'{{"format":"{FORMAT}"'.encode()
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# How the commands' JSON results begin. They are easily taken for records.
_RESULT = re.compile(
    rb'\W*"format":\s*"(eights-(?:arena|benchmark|check|exploitability|league|review|solution)[a-z-]*)"'
)


def read(
    source: str | os.PathLike[str] | IO[bytes], on_error: Callable[[InputError], object] | None = None
) -> Iterator[Record]:
    """The matches in a path or binary file, each checked move by move as it is reached.

    The first damaged line raises an InputError that names it, after the matches before it have been yielded.
    With `on_error`, each such error is passed to it, and the line is skipped.
    """
    if on_error is not None and not callable(on_error):
        raise InputError(f"on_error must be a function, such as print, not {quoted(on_error)}")
    for found in _matches_in(source):
        if isinstance(found, Record):
            yield found
        elif on_error is None:
            raise found
        else:
            on_error(found)


def write(path: str | os.PathLike[str], records: Record | Iterable[Record], overwrite: bool = False) -> int:
    """Write a file, which appears only once it is whole. Return the number of matches."""
    overwrite, count = flag("overwrite", overwrite), 0
    with locked_file(path), replacing(check_writable(path, overwrite)) as scratch:
        with scratch.open("xb") as file:
            for record in records if isinstance(records, Iterable) else [records]:
                file.write(_line(record))
                count += 1
        check_writable(path, overwrite)  # making the records may have taken hours
    return count


def append(path: str | os.PathLike[str], record: Record) -> None:
    """Add one match to the end of a file, which is made if need be.

    A crash can damage no earlier match, and the next call blanks the part of a match that it left.
    """
    line, tail = _line(record), b""
    try:
        file = with_retries(lambda: as_path(path).open("ab+"))
    except OSError as error:
        raise InputError(cannot_write(path, error)) from None
    with naming(path), file:
        if end := file.seek(0, os.SEEK_END):
            file.seek(0)
            start = file.read(_CHUNK)
            if FORMAT.encode() not in start.lower() and not _OPENING.startswith(start):
                raise InputError(f"cannot add to {path}: it is not a record file in UTF-8")
            tail = _unended_line(file, end)
        file.write(b"\n" * bool(tail) + line)
    if _is_torn(tail):
        _blank(path, end - len(tail), tail, joined=len(tail) + len(line) <= MAX_LINE)


def _unended_line(file: IO[bytes], end: int) -> bytes:
    file.seek(end - 1)
    if file.read(1) == b"\n":
        return b""
    start = file.seek(max(0, end - MAX_LINE))
    return file.read(end - start).splitlines(keepends=True)[-1]


def _is_torn(tail: bytes) -> bool:
    """Whether it is the beginning of a line of ours. A whole line with a typing error is not."""
    text = tail.strip(b"\0 \r")  # a power cut can leave zeros
    if not tail or not _OPENING.startswith(text[: len(_OPENING)]) or text.endswith(b"}]}"):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return True
    return False


def _blank(path: str | os.PathLike[str], start: int, torn: bytes, joined: bool) -> None:
    """Spaces, which then lead the next line. Cutting the file would need every appender to hold a lock."""
    with naming(path), as_path(path).open("rb+") as file:
        file.seek(start)
        if file.read(len(torn) + 1) == torn + b"\n":  # else another process was still writing it
            file.seek(start)
            file.write(b" " * (len(torn) + joined))
            warn(f"{path} ended in part of a match, left by a crash; that part is now blank")


def _line(record: Record) -> bytes:
    if not isinstance(record, Record):
        raise InputError(f"expected a Record (see Record.from_game), not {quoted(record)}")
    return record.to_text().encode()


def _matches_in(source: str | os.PathLike[str] | IO[bytes]) -> Iterator[Record | InputError]:
    if isinstance(source, str | os.PathLike):
        try:
            with as_path(source).open("rb") as file:
                yield from _matches(file, str(source))
        except OSError as error:
            raise InputError(f"cannot read {source}: {error.strerror}") from None
    elif hasattr(source, "read") and not isinstance(source, io.TextIOBase):
        yield from _matches(source, "")
    else:
        raise InputError(
            f"records are read from a path or a file opened in binary mode, not {quoted(source)}"
        )


def _matches(file: IO[bytes], name: str) -> Iterator[Record | InputError]:
    from eights_env.records._parsing import parse_record  # pydantic is slow to import

    start = file.read(_CHUNK)
    if result := _RESULT.match(start.replace(b"\0", b"")):  # without the zeros of UTF-16
        raise InputError(
            f"{name or 'the file'} holds results in the format {result[1].decode()}, not recorded matches; "
            "`eights arena --record FILE` saves those"
        )
    for number, line in enumerate(_lines(file, start), 1):
        try:
            if len(line) > MAX_LINE:
                raise InputError(f"longer than the limit of {MAX_LINE:,} characters for one match")
            # Files joined end to end keep their byte-order marks.
            text = _repaired(line).lstrip("\ufeff")
            found: Record | InputError | None = parse_record(text) if text.strip() else None
        except InputError as error:
            found = InputError(f"{name}{', ' * bool(name)}line {number}: {error}")
        if found:
            yield found


def _lines(file: IO[bytes], data: bytes) -> Iterator[str]:
    """Lines without their endings, from the `data` read already on. One that runs past the limit is cut there."""
    encoding, errors = ("utf-16", "replace") if data.startswith(_WIDE_MARKS) else ("utf-8", "surrogateescape")
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), translate=True)
    pending, was_cut = "", False
    while True:
        *whole, rest = decoder.decode(data, final=not data).split("\n")
        for line in whole:
            if not was_cut:
                yield pending + line
            pending, was_cut = "", False
        pending += "" if was_cut else rest
        if not data or len(pending) > MAX_LINE:
            yield pending
            pending, was_cut = "", True
        if not data:
            return
        data = file.read(_CHUNK)


def _repaired(line: str) -> str:
    """A line that was not UTF-8, read again as Windows-1252."""
    try:
        line.encode()
    except UnicodeEncodeError:
        return line.encode(errors="surrogateescape").decode("cp1252", errors="replace")
    return line
