"""A run's progress: in memory and, when asked, in a folder from which a killed run resumes."""

import errno
import json
import os
import time
import zlib
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from eights_agents.arena._play.fingerprints import Fingerprint, dated
from eights_agents.arena._play.patience import AT_FIRST, ONCE_PROVED, patience_after
from eights_agents.arena._play.roster import Roster
from eights_agents.arena._play.units import Played, UnitSizes
from eights_agents.arena._statistics.run import Run, Setup
from eights_agents.arena._statistics.tally import Tally
from eights_agents.arena._storage.export import PROGRESS_FORMAT, stored_run
from eights_agents.arena._storage.folder import (
    FOLDER_FILES,
    LEAGUE_FILE,
    OTHER_FILES,
    PROGRESS_FILE,
    SPOOL_FILE,
    SaveTimer,
    read_earlier,
    reserved_record,
)
from eights_agents.arena._storage.spool import Spool, copy, crc_of, digest_of
from eights_env._support import (
    InputError,
    check_writable,
    locked_folder,
    noting_failure,
    warning_on_failure,
    write_file,
)

if TYPE_CHECKING:
    from eights_agents.arena._storage.reading import Stored


class State(NamedTuple):
    """What has been played. It is replaced as a whole, so that Ctrl-C cannot leave a unit half counted."""

    tally: Tally
    patience: tuple[int, ...]  # left for each agent
    deals: int = 0
    record_bytes: int = 0
    record_crc32: int = 0


class Checkpoint:
    def __init__(
        self, out: str | os.PathLike[str] | None, record: str | os.PathLike[str] | None, overwrite: bool
    ) -> None:
        """Lock the folder and the record until `close`, and read any run that the folder holds."""
        self.failures: list[str] = []  # a line for each output that could not be written at the end
        self._spool: Spool | None = None
        self._overwrite, self._unsaved, self._timer = overwrite, False, SaveTimer()
        self._finished: Run | None = None
        self._delivery: dict[str, str] = {}  # where the finished record went, and its digest
        with ExitStack() as locks:
            self._folder = None if out is None else locks.enter_context(locked_folder(out, FOLDER_FILES))
            self._earlier = self._folder and _read_earlier(self._folder, overwrite)
            self.record = reserved_record(record, self._folder, locks)
            if record is not None and not self._is_own_record():
                check_writable(record, overwrite)
            self._files = locks.pop_all()
        self.seed = self._earlier.run.setup.seed if self._earlier else None

    def open(self, setup: Setup, roster: Roster, unit_sizes: UnitSizes) -> None:
        """Start the run, or go on with the one in the folder."""
        agents = len(setup.names)
        self._setup, self.state, seconds = setup, State(Tally.empty(agents), (AT_FIRST,) * agents), 0.0
        self.unit_sizes, self._move_timeout = unit_sizes, str(roster.move_timeout)
        if self._folder:
            self._fingerprints = [Fingerprint(roster, agent, self.record) for agent in range(agents)]
            if self._earlier and self._resumes(self._earlier, self._folder):
                seconds = self._earlier.run.seconds
                self._resume(self._earlier, self._folder / SPOOL_FILE)
            else:
                for name in OTHER_FILES:
                    (self._folder / name).unlink(missing_ok=True)
        self._started, self._unsaved = time.monotonic() - seconds, not self._finished
        if self.record and not self._delivery:
            self._spool = Spool(
                self.record, self._folder and self._folder / SPOOL_FILE, self.state.record_bytes
            )
            self._files.callback(self._spool.close)
        if not self._finished:
            with self._timer:
                self._save()

    def add(self, played: Played) -> None:
        """Count a unit, and save if it is time to."""
        tally, patience, deals, size, crc = self.state
        patience, matches = patience_after(patience, played.tally, played.finishers), played.records.encode()
        if self._spool:
            self._spool.put(size, matches)
        deals, size, crc = deals + played.tally.deals, size + len(matches), zlib.crc32(matches, crc)
        self.state = State(tally + played.tally, patience, deals, size, crc)
        if self._spool and self.record:
            with warning_on_failure(self.record):
                self._spool.flush()
        if self._folder and self._timer.is_due:
            with self._timer, warning_on_failure(self._folder / PROGRESS_FILE):
                self._save()

    def finish(self) -> Run:
        """Save, and put the record in place unless the run is to be resumed. Failures join `failures`."""
        run = self._finished = self._run()
        self._unsaved = False
        if self.record and not self._spool:
            with noting_failure(self.record, self.failures):
                self._copy_delivered_record(self.record)
            return run
        if self._spool:
            self._spool.put(self.state.record_bytes)
        spool = self._spool if run.deals and (run.complete or not self._folder) else None
        failures = len(self.failures)
        if self._folder:
            if spool:
                with suppress(OSError):  # delivering will report it
                    self._delivery = {"record_file": str(self.record), "record_sha256": spool.digest()}
            with noting_failure(self._folder / PROGRESS_FILE, self.failures):
                self._save()
        if spool and self.record:
            with noting_failure(self.record, self.failures):
                spool.deliver(keep=len(self.failures) > failures)  # older progress still needs it
        return run

    def close(self) -> None:
        with self._files:
            if self._unsaved and self._folder:
                with warning_on_failure(self._folder / PROGRESS_FILE):
                    self._save()

    def _is_own_record(self) -> bool:
        """Return whether the record file holds this folder's matches, or the first of them."""
        if not (self._folder and self._earlier and self.record and self.record.is_file()):
            return False
        size = self.record.stat().st_size
        return digest_of(self.record) == self._earlier.file.record_sha256 or (
            crc_of(self._folder / SPOOL_FILE, size) == crc_of(self.record, size)
        )

    def _resumes(self, earlier: "Stored", folder: Path) -> bool:
        """Return whether the folder holds this run. Another is refused, unless it may be overwritten."""
        then, now, file = earlier.run.setup, self._setup, earlier.file
        stored = [
            dated(each, folder / PROGRESS_FILE) if file.format_version < 3 else each
            for each in file.fingerprints
        ]
        crc, spool = crc_of(folder / SPOOL_FILE, file.record_bytes), folder / SPOOL_FILE
        is_delivered = bool(file.record_sha256) and not spool.exists()
        alike = {
            "agents": then.names == now.names and len(stored) == len(now.names),
            "--against": then.panel == now.panel,
            "rules": then.rules == now.rules,
            "test": then.test == now.test,
            "number of games, which can only grow": then.deals <= now.deals,
            "seed": then.seed == now.seed,
            "--move-timeout": file.move_timeout == self._move_timeout,
            "--record": file.recording == bool(self.record),
            "recorded matches": is_delivered or (crc is not None and file.record_crc32 in (None, crc)),
        }
        pairs = zip(self._fingerprints, stored, strict=False)
        if differences := [fact for fact, same in alike.items() if not same]:
            problem = f"differs in its {differences[0]}: repeat its command to resume it,"
        elif changed := dict.fromkeys(new.describe() for new, old in pairs if not new.matches(old)):
            problem = f"differs in its agents' files or play, since {' and '.join(changed)} changed:"
        else:
            return True
        if self._overwrite:
            return False
        raise InputError(f"{folder} holds a run that {problem} choose another folder, or pass --overwrite")

    def _resume(self, earlier: "Stored", spool: Path) -> None:
        run, file = earlier
        if run.setup.deals == self._setup.deals:  # the size of units fixes the bots' random choices
            self.unit_sizes = UnitSizes(file.first_unit_size or file.unit_size, file.unit_size)
        self._setup = replace(run.setup, deals=self._setup.deals)
        self._finished = run if Run(self._setup, run.tally).complete else None
        if file.record_sha256 and not spool.exists():
            self._delivery = {"record_file": file.record_file, "record_sha256": file.record_sha256}
            if not self._finished:  # more games are to be added to it
                self._copy_delivered_record(spool)
                self._delivery = {}
        patience = tuple(file.patience) or (ONCE_PROVED,) * len(run.setup.names)
        crc = file.record_crc32 or crc_of(spool, file.record_bytes) or 0
        self.state = State(run.tally, patience, run.deals, file.record_bytes, crc)

    def _copy_delivered_record(self, target: Path) -> None:
        first, digest = Path(self._delivery["record_file"]), self._delivery["record_sha256"]
        source = next((path for path in (self.record, first) if path and digest_of(path) == digest), None)
        if source is None:
            raise FileNotFoundError(
                errno.ENOENT,
                f"{self._folder} keeps no copy of its finished run's record, which is no longer in {first}; "
                "add --overwrite to play the run again",
            )
        if source != target:
            copy(source, target)

    def _run(self) -> Run:
        return self._finished or Run(self._setup, self.state.tally, time.monotonic() - self._started)

    def _save(self) -> None:
        if self._folder is None:
            return
        if self._spool:
            self._spool.put(self.state.record_bytes)
            self._spool.flush(durably=True)
        progress = stored_run(
            self._run(),
            PROGRESS_FORMAT,
            fingerprints=[each.value for each in self._fingerprints],
            move_timeout=self._move_timeout,
            recording=bool(self.record),
            unit_size=self.unit_sizes.most,
            first_unit_size=self.unit_sizes.first,
            patience=self.state.patience,
            record_bytes=self.state.record_bytes,
            record_crc32=self.state.record_crc32,
            **self._delivery,
        )
        write_file(self._folder / PROGRESS_FILE, json.dumps(progress) + "\n", overwrite=True)


def _read_earlier(folder: Path, overwrite: bool) -> "Stored | None":
    from eights_agents.arena._storage.reading import load  # imports Pydantic

    if (folder / LEAGUE_FILE).exists():
        raise InputError(f"{folder} holds a league: choose another folder")
    earlier = read_earlier(folder / PROGRESS_FILE, lambda path: load(path, PROGRESS_FORMAT), overwrite)
    # A bot can change with no change to its files, as with a new library, so a finished run is replaceable.
    return None if overwrite and earlier and earlier.run.complete else earlier
