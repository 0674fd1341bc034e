"""A run's progress: in memory and, when asked, in a folder from which a killed run resumes."""

import json
import os
import shutil
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from eights_agents.arena._play.fingerprints import fingerprint
from eights_agents.arena._play.roster import Roster
from eights_agents.arena._play.units import Played
from eights_agents.arena._statistics.run import Run, Setup
from eights_agents.arena._statistics.tally import Tally
from eights_agents.arena._storage.export import PROGRESS_FILE, PROGRESS_FORMAT, RESULT_FILE, restorable
from eights_env._support import InputError, check_writable, replacing, write_file

if TYPE_CHECKING:
    from eights_agents.arena._storage.reading import Stored

SPOOL_FILE, FORFEITS_FILE = "progress.records", "forfeits.jsonl"
OTHER_FILES = SPOOL_FILE, RESULT_FILE, FORFEITS_FILE  # what a run may keep beside its progress
_SECONDS_BETWEEN_SAVES = 1.0


class State(NamedTuple):
    """Replaced as a whole, so that Ctrl-C cannot leave a unit half counted."""

    tally: Tally
    deals: int = 0
    record_bytes: int = 0


class Ledger:
    def __init__(
        self, out: str | os.PathLike[str] | None, record: str | os.PathLike[str] | None, overwrite: bool
    ) -> None:
        self._folder = None if out is None else made_folder(out)
        self._record = None if record is None else check_writable(record, overwrite)
        self._overwrite, self._files = overwrite, ExitStack()
        self._spool: IO[bytes] | None = None
        self._earlier = self._read_earlier()
        self._opened = False

    @property
    def seed(self) -> int | None:
        """That of the run in the folder."""
        return self._earlier.run.setup.seed if self._earlier else None

    @property
    def recording(self) -> bool:
        return self._record is not None

    def open(self, setup: Setup, roster: Roster, unit_size: int) -> None:
        """A run that resumes keeps the size of its units, which fixes the bots' random choices."""
        self._setup, self.state, seconds = setup, State(Tally.empty(len(setup.names))), 0.0
        self.unit_size, self._move_timeout = unit_size, str(roster.move_timeout)
        if self._folder:
            self._fingerprints = [fingerprint(roster, agent) for agent in range(len(setup.names))]
            if self._earlier and self._resumes(self._earlier, self._folder):
                run, file = self._earlier
                self._setup, self.unit_size, seconds = run.setup, file.unit_size, run.seconds
                self.state = State(run.tally, run.deals, file.record_bytes)
            else:
                for name in OTHER_FILES:
                    (self._folder / name).unlink(missing_ok=True)
        self._started, self._opened = time.monotonic() - seconds, True
        self._save()
        if self._record:
            self._open_spool(self._record)

    def add(self, played: Played) -> None:
        tally, deals, size = self.state
        if self._spool:
            size += self._spool.write(played.records.encode())
        self.state = State(tally + played.tally, deals + played.tally.deals, size)
        if self._folder and time.monotonic() >= self._next_save:
            self._save()

    def finish(self) -> Run:
        """Put the record in place, unless the run is to be resumed."""
        run = self._run()
        if self._spool and self._record and run.deals and (run.complete or not self._folder):
            self._spool.truncate(self.state.record_bytes)
            self._spool.seek(0)
            with replacing(self._record) as scratch, scratch.open("wb") as file:
                shutil.copyfileobj(self._spool, file)
        return run

    def close(self) -> None:
        with self._files:
            if self._opened:
                self._save()

    def _run(self) -> Run:
        return Run(self._setup, self.state.tally, time.monotonic() - self._started)

    def _read_earlier(self) -> "Stored | None":
        if self._folder is None:
            return None
        from eights_agents.arena._storage.reading import load  # imports Pydantic

        if not (self._folder / PROGRESS_FILE).exists():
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
        alike = {
            "agents": then.names == now.names and len(file.fingerprints) == len(now.names),
            "rules": then.rules == now.rules,
            "test": then.test == now.test,
            "number of games": then.deals == now.deals,
            "seed": then.seed == now.seed,
            "--move-timeout": file.move_timeout == self._move_timeout,
            "--record": file.recording == self.recording,
            "recorded matches": file.record_bytes <= (spool.stat().st_size if spool.exists() else 0),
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

    def _open_spool(self, record: Path) -> None:
        self._spool = self._files.enter_context(
            (self._folder / SPOOL_FILE).open("ab+")
            if self._folder
            else tempfile.TemporaryFile(dir=record.parent)  # noqa: SIM115 - gone even after a kill
        )
        self._spool.truncate(self.state.record_bytes)

    def _save(self) -> None:
        if self._folder is None:
            return
        began = time.monotonic()
        if self._spool:
            self._spool.flush()
            os.fsync(self._spool.fileno())
        progress = restorable(self._run(), PROGRESS_FORMAT) | {
            "fingerprints": self._fingerprints,
            "move_timeout": self._move_timeout,
            "recording": self.recording,
            "unit_size": self.unit_size,
            "record_bytes": self.state.record_bytes,
        }
        write_file(self._folder / PROGRESS_FILE, json.dumps(progress) + "\n", overwrite=True)
        # A large field or a slow disk must not spend the run's time on saving.
        self._next_save = time.monotonic() + max(_SECONDS_BETWEEN_SAVES, 20 * (time.monotonic() - began))


def made_folder(path: str | os.PathLike[str]) -> Path:
    folder = Path(path)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        problem = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot use {path} as a folder: {problem}") from None
    check_writable(folder / PROGRESS_FILE, overwrite=True)
    return folder
