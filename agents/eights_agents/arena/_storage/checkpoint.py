"""A run's progress: in memory and, when asked, in a folder from which a killed run resumes."""

import errno
import json
import os
import secrets
import shutil
import time
import zlib
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from eights_agents._llm import transcript_path
from eights_agents.arena._play.fingerprints import Fingerprint
from eights_agents.arena._play.matches import FIRST_PATIENCE, FULL_PATIENCE, patience_after
from eights_agents.arena._play.roster import Roster
from eights_agents.arena._play.units import Played, UnitSizes
from eights_agents.arena._statistics.run import Run, Setup
from eights_agents.arena._statistics.tally import Tally
from eights_agents.arena._storage import folder as files
from eights_agents.arena._storage.export import PROGRESS_FORMAT, stored_run
from eights_agents.arena._storage.folder import PROGRESS_FILE, crc_of, digest_of
from eights_env import _support as support
from eights_env._support import InputError, noting_failure

_MAX_WAITING = 2**28  # bytes of matches that a full disk has refused

_Place = str | os.PathLike[str] | None


class Progress(NamedTuple):
    """What has been played. It is replaced as a whole, so that Ctrl-C cannot leave a unit half counted."""

    tally: Tally
    patience: tuple[int, ...]  # left for each agent
    deals: int = 0
    record_bytes: int = 0
    record_crc32: int = 0


class Checkpoint:
    """Recorded matches gather in a spool file, which becomes the record when the run ends."""

    def __init__(self, out: _Place, record: _Place, overwrite: bool, held: ExitStack) -> None:
        """Lock the folder and the record until `held` closes, and read any run that the folder holds."""
        lock = nullcontext() if out is None else support.locked_folder(out, files.FOLDER_FILES)
        self.folder = held.enter_context(lock)
        self.record, self._overwrite = files.locked_record(record, self.folder, held), overwrite
        self._earlier, self._delivered = None, dict[str, str]()
        self._file = self.folder / PROGRESS_FILE if self.folder else self.record or Path()
        if self.folder:
            from eights_agents.arena._storage.reading import load  # imports Pydantic

            self._spool = self.folder / files.SPOOL_FILE
            earlier = files.read_earlier(self._file, load, overwrite)
            # A bot can change with no change to its files, as with a new library, so --overwrite plays again.
            self._earlier = None if overwrite and earlier and earlier[0].complete else earlier
        elif self.record:  # named as a scratch file, which the next run removes after a kill
            self._spool = self.record.with_name(f".{secrets.token_hex(4)}.{self.record.name}")
            held.callback(self._spool.unlink, missing_ok=True)
        if record is not None and not self._is_own_record():
            support.check_writable(record, overwrite)
        self.seed = self._earlier[1].seed if self._earlier else None

    def open(self, setup: Setup, roster: Roster, unit_sizes: UnitSizes) -> None:
        """Start the run, or go on with the one in the folder."""
        self.setup, self.unit_sizes, self._move_timeout = setup, unit_sizes, str(roster.move_timeout)
        self.state = Progress(Tally.empty(len(setup.names)), (FIRST_PATIENCE,) * len(setup.names))
        self._started, self._is_settled = time.monotonic(), False  # settled: nothing is left to play or write
        self._ended: Run | None = None
        if self.folder:
            self._fingerprints = [Fingerprint(roster, agent, self.record) for agent in roster.agents]
            if not self._resume():
                for name in files.OTHER_FILES:
                    (self.folder / name).unlink(missing_ok=True)
                for agent in roster.models if self._overwrite else ():  # a model can change behind its name
                    transcript_path(self.folder, roster.names[agent]).unlink(missing_ok=True)
        # The bytes in the spool, and the matches that wait to join them.
        self._matches = self.state.record_bytes, bytearray()
        self._autosave = files.Autosave(self._file, self.save)
        self.save()

    def add(self, played: Played) -> None:
        """Count a unit, and save if it is time to."""
        (tally, patience, deals, size, crc), (written, waiting) = self.state, self._matches
        if len(waiting) < _MAX_WAITING:
            waiting[size - written :] = played.records
        tally, patience = tally + played.tally, patience_after(patience, played)
        crc = zlib.crc32(played.records, crc)
        self.state = Progress(tally, patience, deals + played.unit.deals, size + len(played.records), crc)
        if self.record and size == written:  # after a failure, only the autosave tries again
            with suppress(OSError):
                self._spool_matches()
        self._autosave()

    def save(self) -> None:
        if self.record and not self._is_settled:
            self._spool_matches(durably=True)
        if self.folder and not self._is_settled:
            fields = {
                "fingerprints": [each.value for each in self._fingerprints],
                "move_timeout": self._move_timeout,
                "recording": bool(self.record),
                "unit_size": self.unit_sizes.most,
                "first_unit_size": self.unit_sizes.first,
                "blocks": dict(sorted(self.state.tally.blocks.items())),
                **{name: getattr(self.state, name) for name in ("patience", "record_bytes", "record_crc32")},
            }
            progress = stored_run(self._run(), PROGRESS_FORMAT, **fields, **self._delivered)
            support.write_file(self._file, json.dumps(progress) + "\n", overwrite=True)

    def finish(self, failures: list[str]) -> Run:
        """Save, and put the record in place unless the run is to be resumed."""
        run = self._ended = self._run()
        is_due = run.deals and (run.complete or not self.folder) and not self._is_settled
        if record := is_due and self.record:
            with noting_failure(record, failures):
                self._spool_matches(durably=True)
                self._delivered = {"record_file": str(record), "record_sha256": digest_of(self._spool) or ""}
        if self.folder:
            with noting_failure(self._file, failures):
                self.save()
        if record and self._matches[0] == self.state.record_bytes:
            with noting_failure(record, failures):
                _transfer(self._spool, record, keep=bool(failures))  # older progress still needs the spool
        return run

    def _run(self) -> Run:
        return self._ended or Run(self.setup, self.state.tally, time.monotonic() - self._started)

    def _spool_matches(self, durably: bool = False) -> None:
        (written, waiting), size = self._matches, self.state.record_bytes
        if written + len(waiting) < size:  # some were given up; resuming plays them again
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        files.append_matches(self._spool, written, waiting[: size - written], durably)
        self._matches = size, bytearray()

    def _is_own_record(self) -> bool:
        """Return whether the record file holds this folder's matches, or the first of them."""
        if not (self._earlier and self.record and self.record.is_file()):
            return False
        size, delivered = self.record.stat().st_size, self._earlier[1].record_sha256
        return digest_of(self.record) == delivered or crc_of(self._spool, size) == crc_of(self.record, size)

    def _resume(self) -> bool:
        """Take up the folder's run, and return true. Another run is refused, unless it may be overwritten."""
        if not self._earlier:
            return False
        (run, file), now = self._earlier, self.setup
        then, crc, source = run.setup, crc_of(self._spool, file.record_bytes), None
        if file.record_sha256 and not self._spool.exists():  # it has become the record
            places = filter(None, (self.record, Path(file.record_file)))
            source = next((path for path in places if digest_of(path) == file.record_sha256), None)
            crc = crc_of(source, file.record_bytes) if source else None
        lost = f"changed or are no longer in {file.record_file or self._spool}"
        alike = {
            "agents": then.names == now.names and len(file.fingerprints) == len(now.names),
            "--against": then.panel == now.panel,
            "rules": then.rules == now.rules,
            "test": then.test == now.test,
            "number of games, which can only grow": then.deals <= now.deals,
            "seed": then.seed == now.seed,
            "--move-timeout": file.move_timeout == self._move_timeout,
            "--record": file.recording == bool(self.record),
            f"recorded matches, which have {lost}": crc is not None and file.record_crc32 in (None, crc),
        }
        pairs = zip(self._fingerprints, file.fingerprints, strict=False)
        if changed := sorted({new.describe() for new, old in pairs if not new.matches(old)}):
            alike[f"agents' files or play, since {' and '.join(changed)} changed"] = False
        if fact := next((fact for fact, same in alike.items() if not same), None):
            if self._overwrite or not run.deals:  # as after a mistyped URL
                return False
            raise InputError(
                f"{self.folder} holds a run that differs in its {fact}: choose another folder, or pass --overwrite"
            )

        if then.deals == now.deals:  # the size of units fixes the bots' random choices
            self.unit_sizes = UnitSizes(file.first_unit_size or file.unit_size, file.unit_size)
        self.setup, self._started = replace(now, version=then.version), self._started - run.seconds
        patience = tuple(file.patience) or (FULL_PATIENCE,) * len(then.names)
        self.state = Progress(run.tally, patience, run.deals, file.record_bytes, crc or 0)
        if Run(self.setup, run.tally).complete:
            self._ended, self._is_settled = run, source == self.record
        if source and not self._is_settled:
            _transfer(source, self._spool, keep=True)
        return True


def _transfer(source: Path, target: Path, keep: bool) -> None:
    """Copy a file, or unless asked to `keep` it, move it. Renaming comes first, since it needs no room."""
    with suppress(OSError):
        if not keep:
            source.replace(target)
            return
    with support.replacing(target) as scratch:
        shutil.copyfile(source, scratch)
    if not keep:
        source.unlink()
