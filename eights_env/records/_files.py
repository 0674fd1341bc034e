"""Record files, a match at a time."""

import codecs
import io
import os
from collections.abc import Iterable, Iterator
from typing import IO

from eights_env._support import InputError, as_path, check_writable, flag, quoted, replacing
from eights_env.records._record import FORMAT, MAX_LINE, Record

_CHUNK = 2**16
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read(source: str | os.PathLike[str] | IO[bytes]) -> Iterator[Record]:
    """The matches in a path or binary file, each checked move by move as it is reached.

    The first damaged line raises an InputError that names it, after the matches before it have been yielded.
    """
    if isinstance(source, str | os.PathLike):
        try:
            with as_path(source).open("rb") as file:
                yield from _matches(file, f"{source}, ")
        except OSError as error:
            raise InputError(f"cannot read {source}: {error.strerror}") from None
    elif hasattr(source, "read") and not isinstance(source, io.TextIOBase):
        yield from _matches(source, "")
    else:
        raise InputError(
            f"records are read from a path or a file opened in binary mode, not {quoted(source)}"
        )


def write(path: str | os.PathLike[str], records: Record | Iterable[Record], overwrite: bool = False) -> int:
    """Write a file, which appears only once it is whole. Return the number of matches."""
    overwrite, count = flag("overwrite", overwrite), 0
    with replacing(check_writable(path, overwrite)) as scratch:
        with scratch.open("xb") as file:
            for record in records if isinstance(records, Iterable) else [records]:
                file.write(_line(record))
                count += 1
        check_writable(path, overwrite)  # making the records may have taken hours
    return count


def append(path: str | os.PathLike[str], record: Record) -> None:
    """Add one match to the end of a file, which is made if need be. A crash can damage no earlier match."""
    line = _line(record)
    try:
        file = as_path(path).open("ab+")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    with file:
        if file.seek(0, os.SEEK_END):
            file.seek(0)
            if FORMAT.encode() not in file.read(_CHUNK).lower():
                raise InputError(f"cannot add to {path}: it is not a record file in UTF-8")
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                line = b"\n" + line
        file.write(line)


def _line(record: Record) -> bytes:
    if not isinstance(record, Record):
        raise InputError(f"expected a Record (see Record.from_game), not {quoted(record)}")
    return record.to_text().encode()


def _matches(file: IO[bytes], name: str) -> Iterator[Record]:
    from eights_env.records._parsing import parse_record  # pydantic is slow to import

    for number, line in enumerate(_lines(file), 1):
        try:
            if len(line) > MAX_LINE:
                raise InputError(f"longer than the limit of {MAX_LINE:,} characters for one match")
            # Files joined end to end keep their byte-order marks.
            text = _repaired(line).lstrip("\ufeff")
            record = parse_record(text) if text.strip() else None
        except InputError as error:
            raise InputError(f"{name}line {number}: {error}") from None
        if record:
            yield record


def _lines(file: IO[bytes]) -> Iterator[str]:
    """Lines without their endings. One that runs past the limit is cut there, and is the last."""
    data = file.read(_CHUNK)
    encoding, errors = ("utf-16", "replace") if data.startswith(_WIDE_MARKS) else ("utf-8", "surrogateescape")
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), translate=True)
    pending = ""
    while True:
        *whole, rest = decoder.decode(data, final=not data).split("\n")
        for line in whole:
            yield pending + line
            pending = ""
        pending += rest
        if not data or len(pending) > MAX_LINE:
            yield pending
            return
        data = file.read(_CHUNK)


def _repaired(line: str) -> str:
    """A line that was not UTF-8, read again as Windows-1252."""
    try:
        line.encode()
    except UnicodeEncodeError:
        return line.encode(errors="surrogateescape").decode("cp1252", errors="replace")
    return line
