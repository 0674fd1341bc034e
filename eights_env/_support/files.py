"""Reading files as people save them, and writing files so that a crash loses nothing."""

import codecs
import errno
import io
import json
import os
import secrets
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from eights_env._support.checks import InputError, quoted
from eights_env._support.wording import warn

_Result = TypeVar("_Result")

# Seconds. On Windows, a virus scanner, an indexer or a reader locks a file by opening it.
_PAUSES = (0.01, 0.03, 0.1, 0.3, 1.0, 2.0) if os.name == "nt" else ()
_DISK_FAULTS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO
_failing: set[str] = set()


def as_path(path: str | os.PathLike[str]) -> Path:
    """Return `path` as a Path, or raise InputError if no file can have that name."""
    with suppress(UnicodeError):
        if b"\0" not in os.fsencode(path):
            return Path(path)
    raise InputError(f"{quoted(os.fspath(path))} holds a character that no file's name can")


def _as_windows_1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("eights_windows_1252", _as_windows_1252)


def text_stream(file: "io.BufferedReader[Any]") -> io.TextIOWrapper:
    """Return a binary file as text, with any line ending. Bytes that are not UTF-8, -16 or -32 are Windows-1252."""
    start = file.peek(4)[:4]
    # A power cut can leave zeros, which are no sign of UTF-32.
    return io.TextIOWrapper(file, json.detect_encoding(start * any(start)), "eights_windows_1252")


def read_text(path: str | os.PathLike[str], max_bytes: int) -> str:
    """Return the text of a file of at most `max_bytes`, decoded as `text_stream` does."""
    try:
        with as_path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes:,} bytes")
    return text_stream(io.BufferedReader(io.BytesIO(data))).read()


def with_retries(action: Callable[[], _Result]) -> _Result:
    """Call `action`. On Windows, retry for a few seconds while another program holds the file open."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put the file's name in an error from writing it, since the system gives none."""
    try:
        yield
    except OSError as error:
        if error.filename is None and error.errno in _DISK_FAULTS:
            error.filename = os.fspath(path)
        raise


def cannot_write(path: str | os.PathLike[str], error: OSError | InputError) -> str:
    """Return the message for a failure to write `path`."""
    return f"cannot write {path}: {error.strerror or error}" if isinstance(error, OSError) else str(error)


@contextmanager
def warning_on_failure(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn a failure to write `path` into a warning, given once until a write works. It suits a periodic save."""
    try:
        yield
    except (OSError, InputError) as error:
        if os.fspath(path) not in _failing:
            _failing.add(os.fspath(path))
            warn(f"{cannot_write(path, error)}; going on, and trying again later")
    else:
        _failing.discard(os.fspath(path))


@contextmanager
def noting_failure(path: str | os.PathLike[str], failures: list[str]) -> Iterator[None]:
    """Add a failure to write `path` to `failures` and go on, so that other outputs are still written."""
    try:
        yield
    except (OSError, InputError) as error:
        failures.append(cannot_write(path, error))


def _scratch_for(file: Path) -> Path:
    return file.with_name(f".{secrets.token_hex(4)}.{file.name}")


def remove_scratch(folder: Path, pattern: str) -> None:
    """Remove what killed writers left of the files that a glob pattern names. Nobody may be writing them."""
    parent, slash, name = pattern.rpartition("/")
    for scratch in folder.glob(f"{parent}{slash}.{'[0-9a-f]' * 8}.{name}"):
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` in one step, if the block succeeds."""
    final = Path(path)
    scratch = _scratch_for(final)
    try:
        with naming(final):
            yield scratch
            with with_retries(lambda: scratch.open("rb+")) as file:
                os.fsync(file.fileno())
            with_retries(lambda: scratch.replace(final))
    except OSError as error:
        if error.filename == str(scratch):
            raise OSError(error.errno, error.strerror, str(final)) from None
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


def made_folder(path: str | os.PathLike[str]) -> Path:
    """Make a folder and its parents, if need be, and return it."""
    folder = as_path(path)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        problem = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot use {path} as a folder: {problem}") from None
    return folder


def form_of_file(path: str | os.PathLike[str], forms: Collection[str]) -> str:
    """Return the format among `forms`, such as `json`, that a file's extension asks for."""
    form = Path(path).suffix.lower().removeprefix(".")
    if form not in forms:
        raise InputError(f"cannot tell what to write in {path}: end its name with .{' or .'.join(forms)}")
    return form


def write_file(path: str | os.PathLike[str], contents: str | bytes, overwrite: bool) -> None:
    """Write a whole file atomically. Text is written in UTF-8."""
    with replacing(check_writable(path, overwrite)) as scratch:
        scratch.write_bytes(contents.encode() if isinstance(contents, str) else contents)


def check_writable(path: str | os.PathLike[str], overwrite: bool) -> Path:
    """Return the file that `path` leads to, after making sure that it can be written."""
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
        # Not through tempfile, which on Windows takes a refusal for a clash of names, and tries for hours.
        scratch = _scratch_for(file)
        scratch.touch(exist_ok=False)
        with_retries(lambda: scratch.unlink(missing_ok=True))
        return file
    except OSError as error:
        problem = "its folder does not exist" if isinstance(error, FileNotFoundError) else error.strerror
        raise InputError(f"cannot write {path}: {problem}") from None
