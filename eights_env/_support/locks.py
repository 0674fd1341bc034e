"""Keeping two runs off one output. The system holds each lock, so it ends with its process, however that ends."""

import errno
import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from eights_env._support.checks import InputError
from eights_env._support.files import as_path, cannot_write, check_writable, made_folder, remove_scratch
from eights_env._support.wording import warn

_FOLDER_LOCK = ".eights-run.lock"


@contextmanager
def locked_folder(path: str | os.PathLike[str], own_files: Iterable[str] = ()) -> Iterator[Path]:
    """Make a run's folder and keep other runs out. A new folder that stays empty is removed again.

    `own_files` are glob patterns for what the run writes there. Their scratch files from a kill are removed.
    """
    new = [each for each in (as_path(path), *as_path(path).parents) if not os.path.lexists(each)]
    folder = made_folder(path)
    try:
        with _locked(folder.absolute() / _FOLDER_LOCK, path):
            for pattern in own_files:
                remove_scratch(folder, pattern)
            yield folder
    finally:
        with suppress(OSError):
            for each in new:
                each.rmdir()


@contextmanager
def locked_file(path: str | os.PathLike[str], wait: float = 0) -> Iterator[Path]:
    """Keep other runs from a file that is yet to be written, and yield where its path leads.

    If another run has it, wait for up to `wait` seconds.
    """
    file = check_writable(path, overwrite=True)
    marker = file.with_name(f".{file.name}.lock")
    after_a_kill = marker.exists()  # only then is it worth listing a folder that may be huge
    with _locked(marker, path, wait):
        if after_a_kill:
            remove_scratch(file.parent, glob.escape(file.name))
        yield file


@contextmanager
def _locked(marker: Path, output: str | os.PathLike[str], wait: float = 0) -> Iterator[None]:
    from filelock import FileLock, Timeout  # slow to import

    lock = FileLock(marker, timeout=wait, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{output} is in use by another run: wait for it to end, or choose another name"
        ) from None
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):
            raise InputError(cannot_write(output, error)) from None
        warn(f"{output} is on a disk that has no locks, so start no other run on it")
    try:
        yield
    finally:
        # Windows removes no open file. Elsewhere it must go while held, or it could be the next run's.
        if os.name == "nt":
            lock.release()
        with suppress(OSError):
            marker.unlink()
        lock.release()
