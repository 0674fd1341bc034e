"""A run's progress: in memory and, when asked, in a folder from which a killed run resumes."""

import errno
import json
import os
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from eights_agents.arena._play.fingerprints import fingerprint
from eights_agents.arena._play.patience import AT_FIRST, ONCE_PROVED, patience_after
from eights_agents.arena._play.roster import Roster
from eights_agents.arena._play.units import Played, UnitSizes
from eights_agents.arena._statistics.run import Run, Setup
from eights_agents.arena._statistics.tally import Tally
from eights_agents.arena._storage.export import (
    LEAGUE_FILE,
    PROGRESS_FILE,
    PROGRESS_FORMAT,
    RESULT_FILE,
    restorable,
)
from eights_agents.arena._storage.spool import Spool, copy, digest_of
from eights_env._support import (
    InputError,
    check_writable,
    locked_file,
    locked_folder,
    noting_failure,
    warning_on_failure,
    write_file,
)

if TYPE_CHECKING:
    from eights_agents.arena._storage.reading import Stored

SPOOL_FILE, FORFEITS_FILE = "progress.records", "forfeits.jsonl"
OTHER_FILES = SPOOL_FILE, RESULT_FILE, FORFEITS_FILE  # what a run may keep beside its progress
FOLDER_FILES = PROGRESS_FILE, LEAGUE_FILE, *OTHER_FILES
_SECONDS_BETWEEN_SAVES = 1.0


class State(NamedTuple):
    """Replaced as a whole, so that Ctrl-C cannot leave a unit half counted."""

    tally: Tally
    patience: tuple[int, ...]  # left for each agent
    deals: int = 0
    record_bytes: int = 0


class Ledger:
    def __init__(
        self, out: str | os.PathLike[str] | None, record: str | os.PathLike[str] | None, overwrite: bool
    ) -> None:
        """The folder and the record are locked until `close`."""
        self.failures: list[str] = []  # a line for each output that could not be written at the end
        self._spool: Spool | None = None
        self._overwrite, self._opened = overwrite, False
        self._finished: Run | None = None
        self._delivery: dict[str, str] = {}  # where the finished record went, and its digest
        with ExitStack() as locks:
            self._folder = None if out is None else locks.enter_context(locked_folder(out, FOLDER_FILES))
            self._record = None if record is None else locks.enter_context(locked_file(record))
            self._earlier = self._read_earlier()
            if record is not None:
                self._check_record(record)
            self._files = locks.pop_all()

    @property
    def seed(self) -> int | None:
        """That of the run in the folder."""
        return self._earlier.run.setup.seed if self._earlier else None

    @property
    def recording(self) -> bool:
        return self._record is not None

    def open(self, setup: Setup, roster: Roster, unit_sizes: UnitSizes) -> None:
        """A run that resumes keeps the size of its units, which fixes the bots' random choices."""
        agents = len(setup.names)
        self._setup, self.state, seconds = setup, State(Tally.empty(agents), (AT_FIRST,) * agents), 0.0
        self.unit_sizes, self._move_timeout = unit_sizes, str(roster.move_timeout)
        if self._folder:
            self._fingerprints = [fingerprint(roster, agent) for agent in range(agents)]
            if self._earlier and self._resumes(self._earlier, self._folder):
                run, file = self._earlier
                self._setup, seconds = run.setup, run.seconds
                self.unit_sizes = UnitSizes(file.first_unit_size or file.unit_size, file.unit_size)
                patience = tuple(file.patience) or (ONCE_PROVED,) * agents
                self.state = State(run.tally, patience, run.deals, file.record_bytes)
                self._finished = run if run.complete else None
            else:
                for name in OTHER_FILES:
                    (self._folder / name).unlink(missing_ok=True)
        self._started, self._opened = time.monotonic() - seconds, True
        if self._record and not self._was_delivered():
            self._spool = Spool(
                self._record, self._folder and self._folder / SPOOL_FILE, self.state.record_bytes
            )
            self._files.callback(self._spool.close)
        began = time.monotonic()
        if not self._finished:
            self._save()
        self._next_save = next_save(began)

    def add(self, played: Played) -> None:
        tally, patience, deals, size = self.state
        patience = patience_after(patience, played.tally, played.finishers)
        matches = played.records.encode()
        if self._spool:
            self._spool.put(size, matches)
        self.state = State(tally + played.tally, patience, deals + played.tally.deals, size + len(matches))
        if self._spool and self._record:
            with warning_on_failure(self._record):
                self._spool.flush()
        if self._folder and time.monotonic() >= self._next_save:
            began = time.monotonic()
            with warning_on_failure(self._folder / PROGRESS_FILE):
                self._save()
            self._next_save = next_save(began)

    def finish(self) -> Run:
        """Put the record in place, unless the run is to be resumed. What cannot be written joins `failures`."""
        run = self._finished = self._run()
        self._opened = False
        if self._record and self._was_delivered():
            with noting_failure(self._record, self.failures):
                self._deliver_again(self._record)
            return run
        if self._spool:
            self._spool.put(self.state.record_bytes)
        is_due = run.deals and (run.complete or not self._folder)
        if self._spool and self._record and self._folder and is_due:
            with suppress(OSError):  # delivering will report it
                self._delivery = {"record_file": str(self._record), "record_sha256": self._spool.digest()}
        failures = len(self.failures)
        if self._folder:
            with noting_failure(self._folder / PROGRESS_FILE, self.failures):
                self._save()
        if self._spool and self._record and is_due:
            with noting_failure(self._record, self.failures):
                self._spool.deliver(keep=len(self.failures) > failures)  # older progress still needs it
        return run

    def close(self) -> None:
        with self._files:
            if self._opened and self._folder and not self._finished:
                with warning_on_failure(self._folder / PROGRESS_FILE):
                    self._save()

    def _check_record(self, record: str | os.PathLike[str]) -> None:
        """A file that holds this folder's own record is no obstacle."""
        file, earlier = check_writable(record, overwrite=True), self._earlier
        if self._folder and file.parent == self._folder.resolve() and file.name in FOLDER_FILES:
            raise InputError(f"two outputs would both be written to {record}")
        if self._folder and earlier:
            own = earlier.file.record_sha256 or digest_of(self._folder / SPOOL_FILE)
            if own and own == digest_of(file):
                return
        check_writable(record, self._overwrite)

    def _was_delivered(self) -> bool:
        """Whether the run is resumed after its record left the folder."""
        return bool(
            self._folder
            and self._earlier
            and self._finished is self._earlier.run
            and self._earlier.file.record_sha256
            and not (self._folder / SPOOL_FILE).exists()
        )

    def _deliver_again(self, record: Path) -> None:
        assert self._earlier is not None
        first, digest = Path(self._earlier.file.record_file), self._earlier.file.record_sha256
        if digest_of(record) == digest:
            return
        if digest_of(first) != digest:
            raise FileNotFoundError(
                errno.ENOENT,
                f"{self._folder} keeps no copy of its finished run's record, which is no longer in {first}; "
                "add --overwrite to play the run again",
            )
        copy(first, record)

    def _run(self) -> Run:
        return self._finished or Run(self._setup, self.state.tally, time.monotonic() - self._started)

    def _read_earlier(self) -> "Stored | None":
        if self._folder is None:
            return None
        from eights_agents.arena._storage.reading import load  # imports Pydantic

        if (self._folder / LEAGUE_FILE).exists():
            raise InputError(f"{self._folder} holds a league: choose another folder")
        if not check_writable(self._folder / PROGRESS_FILE, overwrite=True).exists():
            for name in OTHER_FILES:
                check_writable(self._folder / name, self._overwrite)
            return None
        try:
            earlier = load(self._folder / PROGRESS_FILE, PROGRESS_FORMAT)
        except InputError as error:
            if self._overwrite:
                return None
            raise InputError(f"{error}; pass --overwrite to start again") from None
        # A bot can change through files that no fingerprint covers, so a finished run must be replaceable.
        return None if self._overwrite and earlier.run.complete else earlier

    def _resumes(self, earlier: "Stored", folder: Path) -> bool:
        """Whether it is this run. Another is refused, unless it may be overwritten."""
        then, now, file, spool = earlier.run.setup, self._setup, earlier.file, folder / SPOOL_FILE
        delivered = file.record_bytes if file.record_sha256 else 0
        kept = spool.stat().st_size if spool.exists() else delivered
        alike = {
            "agents": then.names == now.names and len(file.fingerprints) == len(now.names),
            "--against": then.panel == now.panel,
            "rules": then.rules == now.rules,
            "test": then.test == now.test,
            "number of games": then.deals == now.deals,
            "seed": then.seed == now.seed,
            "--move-timeout": file.move_timeout == self._move_timeout,
            "--record": file.recording == self.recording,
            "recorded matches": file.record_bytes <= kept,
        }
        marks = zip(now.names, file.fingerprints, self._fingerprints, strict=False)
        if differences := [fact for fact, same in alike.items() if not same]:
            problem = f"differs in its {differences[0]}: repeat its command to resume it,"
        elif changed := dict.fromkeys(name for name, old, new in marks if old != new):
            problem = f"differs in its agents' files or play, since {' and '.join(changed)} changed:"
        else:
            return True
        if self._overwrite:
            return False
        raise InputError(f"{folder} holds a run that {problem} choose another folder, or pass --overwrite")

    def _save(self) -> None:
        if self._folder is None:
            return
        if self._spool:
            self._spool.put(self.state.record_bytes)
            self._spool.flush(durably=True)
        progress = restorable(self._run(), PROGRESS_FORMAT) | {
            "fingerprints": self._fingerprints,
            "move_timeout": self._move_timeout,
            "recording": self.recording,
            "unit_size": self.unit_sizes.most,
            "first_unit_size": self.unit_sizes.first,
            "patience": self.state.patience,
            "record_bytes": self.state.record_bytes,
            **self._delivery,
        }
        write_file(self._folder / PROGRESS_FILE, json.dumps(progress) + "\n", overwrite=True)


def next_save(began: float) -> float:
    """After a save that began then. A large field or a slow disk must not spend the run's time on saving."""
    return time.monotonic() + max(_SECONDS_BETWEEN_SAVES, 20 * (time.monotonic() - began))
