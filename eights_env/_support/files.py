"""Reading files as people save them, and writing files so that a crash loses nothing."""

import codecs
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from eights_env._support.checks import quoted
from eights_env._support.errors import InputError


def as_path(path: str | os.PathLike[str]) -> Path:
    with suppress(UnicodeError):
        if b"\0" not in os.fsencode(path):
            return Path(path)
    raise InputError(f"{quoted(os.fspath(path))} holds a character that no file's name can")


def read_text(path: str | os.PathLike[str], max_bytes: int) -> str:
    """A small text file in UTF-8, UTF-16 with a byte-order mark, or Windows-1252; any line ending."""
    try:
        with as_path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes:,} bytes")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` in one step, if the block succeeds."""
    final = Path(path)
    scratch = final.with_name(f".{secrets.token_hex(4)}.{final.name}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)


def write_file(path: str | os.PathLike[str], contents: str | bytes, overwrite: bool) -> None:
    with replacing(check_writable(path, overwrite)) as scratch:
        scratch.write_bytes(contents.encode() if isinstance(contents, str) else contents)


def check_writable(path: str | os.PathLike[str], overwrite: bool) -> Path:
    """The file that `path` leads to, after making sure that it can be written."""
    try:
        file = Path(os.path.realpath(as_path(path)))
        if file.exists() and not file.is_file():
            raise InputError(
                f"cannot write {path}: it is {'a folder' if file.is_dir() else 'not a plain file'}"
            )
        if file.exists() and file.stat().st_size and not overwrite:  # mktemp leaves an empty one
            raise InputError(
                f"{path} already exists: choose another name, or ask to overwrite it (--overwrite)"
            )
        # As long a name as the scratch file will have.
        with tempfile.NamedTemporaryFile(dir=file.parent, prefix="..", suffix=file.name):
            return file
    except OSError as error:
        problem = "its folder does not exist" if isinstance(error, FileNotFoundError) else error.strerror
        raise InputError(f"cannot write {path}: {problem}") from None
