"""A run's recorded matches, from the first unit until they become the record file."""

import errno
import hashlib
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from eights_agents.arena._play.fingerprints import digest
from eights_env._support import naming, replacing, with_retries

_CHUNK = 2**20
_MAX_WAITING = 2**28  # bytes


class Spool:
    """A file of matches. Those that a full disk refuses wait in memory, up to a limit."""

    def __init__(self, record: Path, kept_at: Path | None, size: int) -> None:
        """Open a temporary file, or the one at `kept_at`, of which the first `size` bytes are kept."""
        self._record, self._kept_at = record, kept_at
        if kept_at:
            kept_at.touch()
            self._file = kept_at.open("rb+", buffering=0)
            self._file.truncate(size)
        else:
            self._file = tempfile.TemporaryFile(dir=record.parent, buffering=0)  # noqa: SIM115 - gone after a kill
        self._parts = size, bytearray()  # on disk, and waiting; replaced as a whole, because of Ctrl-C
        self._given_up: OSError | None = None

    def put(self, at: int, matches: bytes = b"") -> None:
        """Replace everything from byte `at` on with these matches."""
        written, waiting = self._parts
        if not self._given_up:
            waiting[at - written :] = matches

    def flush(self, durably: bool = False) -> None:
        if self._given_up:
            raise self._given_up
        written, waiting = self._parts
        try:
            with naming(self._record):
                self._file.seek(written)
                done = 0
                while done < len(waiting):
                    done += self._file.write(waiting[done : done + _CHUNK])
                self._parts = written + done, bytearray()
                if durably:
                    os.fsync(self._file.fileno())
        except OSError as error:
            if len(waiting) > _MAX_WAITING:
                self._given_up, self._parts = error, (written, bytearray())
            raise

    def digest(self) -> str:
        whole = hashlib.sha256()
        for chunk in self._chunks():
            whole.update(chunk)
        return whole.hexdigest()

    def deliver(self, keep: bool) -> None:
        """Make the record file. Unless asked to `keep` the spool, no second copy stays."""
        if self._kept_at and not keep:
            self.flush(durably=True)
            self.close()
            move(self._kept_at, self._record)
        else:
            with replacing(self._record) as scratch, scratch.open("wb") as file:
                file.writelines(self._chunks())

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()

    def _chunks(self) -> Iterator[bytes]:
        if self._given_up:
            raise self._given_up
        written, waiting = self._parts
        self._file.seek(0)
        for start in range(0, written, _CHUNK):
            yield self._file.read(min(_CHUNK, written - start))
        yield bytes(waiting)


def move(source: Path, target: Path) -> None:
    """Move a file, by renaming it where possible, since that needs no room on the disk."""
    try:
        with_retries(lambda: source.replace(target))
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        copy(source, target)
        source.unlink()


def copy(source: Path, target: Path) -> None:
    with replacing(target) as scratch, source.open("rb") as original, scratch.open("wb") as file:
        shutil.copyfileobj(original, file)


def crc_of(path: Path, size: int) -> int | None:
    """Return the CRC-32 of a file's first `size` bytes, or None if it lacks them."""
    crc = 0
    if size:
        with suppress(OSError), path.open("rb") as file:
            while chunk := file.read(min(size, _CHUNK)):
                crc, size = zlib.crc32(chunk, crc), size - len(chunk)
    return None if size else crc


def digest_of(path: Path) -> str | None:
    """Return a file's SHA-256, or None if it cannot be read."""
    try:
        return digest(path).hex() if path.is_file() else None
    except OSError:
        return None
