"""A run's progress: in memory and, when asked, in a folder from which a killed run resumes."""

import json
import os
import shutil
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from eights_agents.arena._play.roster import Roster
from eights_agents.arena._play.units import Played
from eights_agents.arena._result import Result, Setup, result_of
from eights_agents.arena._statistics.tally import DEALS, Tally
from eights_agents.arena._storage.export import restorable, save
from eights_env._support import InputError, check_writable, replacing

if TYPE_CHECKING:
    from eights_agents.arena._storage.stored import Progress

PROGRESS_FORMAT = "eights-arena-progress"
PROGRESS_FILE, SPOOL_FILE = "progress.json", "progress.records"
RESULT_FILE, FORFEITS_FILE = "result.json", "forfeits.jsonl"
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
        return self._earlier.result.seed if self._earlier else None

    @property
    def recording(self) -> bool:
        return self._record is not None

    def open(self, setup: Setup, roster: Roster, unit_size: int) -> None:
        self._setup, self.state, seconds = setup, State(Tally.empty(len(setup.names))), 0.0
        if self._folder:
            self._conditions = {
                "agents' files": [roster.fingerprint(agent) for agent in range(len(setup.names))],
                "--move-timeout": str(roster.move_timeout),
                "--record": self.recording,
                "unit size": unit_size,
            }
            if earlier := self._resumable():
                result = earlier.result
                self.state, seconds = State(result._tally, result.deals, earlier.record_bytes), result.seconds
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
        self.state = State(tally + played.tally, deals + played.tally.total(DEALS), size)
        if self._folder and time.monotonic() >= self._next_save:
            self._save()

    def finish(self) -> Result:
        """Put the files in place, unless the run is to be resumed."""
        result = self._result()
        if self._folder and not result.complete:
            return result
        if self._spool and self._record and result.games:
            self._spool.truncate(self.state.record_bytes)
            self._spool.seek(0)
            with replacing(self._record) as scratch, scratch.open("wb") as file:
                shutil.copyfileobj(self._spool, file)
        if self._folder:
            save(result, self._folder / RESULT_FILE, overwrite=True)
        return result

    def close(self) -> None:
        with self._files:
            if self._opened:
                self._save()

    def _result(self) -> Result:
        return result_of(self._setup, self.state.tally, time.monotonic() - self._started)

    def _read_earlier(self) -> "Progress | None":
        if self._folder is None:
            return None
        from eights_agents.arena._storage.stored import load_progress

        if not (self._folder / PROGRESS_FILE).exists():
            for name in OTHER_FILES:
                check_writable(self._folder / name, self._overwrite)
            return None
        try:
            earlier = load_progress(self._folder / PROGRESS_FILE)
        except InputError as error:
            if self._overwrite:
                return None
            raise InputError(f"{error}; pass --overwrite to start again") from None
        # A bot can change through files that no fingerprint covers, so a finished run must be replaceable.
        return None if self._overwrite and earlier.result.complete else earlier

    def _resumable(self) -> "Progress | None":
        if self._earlier is None or self._folder is None:
            return None
        then, now = (
            _facts(self._earlier.result._setup) | self._earlier.conditions,
            _facts(self._setup) | self._conditions,
        )
        changed = [name for name in now if now[name] != then.get(name)]
        spool = self._folder / SPOOL_FILE
        if self._earlier.record_bytes > (spool.stat().st_size if spool.exists() else 0):
            changed.append("recorded matches")
        if changed and not self._overwrite:
            raise InputError(
                f"{self._folder} holds a run that differs in its {changed[0]}: repeat its command to "
                "resume it, choose another folder, or pass --overwrite"
            )
        return None if changed else self._earlier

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
        progress = restorable(self._result(), PROGRESS_FORMAT) | {
            "conditions": self._conditions,
            "record_bytes": self.state.record_bytes,
        }
        with replacing(self._folder / PROGRESS_FILE) as scratch:
            scratch.write_text(json.dumps(progress) + "\n", encoding="utf-8")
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


def _facts(setup: Setup) -> dict[str, Any]:
    return {
        "version of eights-env": setup.version,
        "agents": setup.names,
        "rules": setup.rules,
        "test": setup.test,
        "number of games": setup.deals,
        "seed": setup.seed,
    }
