"""Who may play. A new or changed entry must load and get through a short trial, which involves no other."""

import hashlib
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from eights_agents._outside.neighbours import helper_places
from eights_agents._outside.specs import Spec, parse_spec
from eights_agents.arena._executors.bundle import files_in
from eights_agents.arena._league.entries import Entry
from eights_agents.arena._league.store import Store, Tried
from eights_agents.arena._play.fingerprints import MAX_FILES, digest, fingerprint
from eights_agents.arena._play.roster import Entrant, Roster
from eights_agents.arena._play.units import Unit, play_unit
from eights_agents.arena._statistics.run import NotLoaded, SetAside
from eights_agents.arena._statistics.tally import FORFEITS, Tally
from eights_env._support import InputError, hashed_seed, warn

# A bot that hangs would otherwise cost timeouts in every pairing. One that has run out of time sits the long
# trial too. Each is (deals, the forfeits that fail it), and a bot within FORFEIT_LIMIT seldom fails either.
_SHORT_TRIAL, _LONG_TRIAL = (8, 4), (50, 12)

_CANNOT_LOAD = InputError, ModuleNotFoundError, OSError


@dataclass
class Field:
    """The entries of one run of a league."""

    store: Store
    allow_pickle: bool
    echo: bool
    playing: dict[str, Entrant] = field(default_factory=dict)  # in order of name
    set_aside: list[SetAside] = field(default_factory=list)
    not_loaded: list[NotLoaded] = field(default_factory=list)

    def admit(self, entry: Entry) -> None:
        """An entry that is known and unchanged is not even started."""
        try:
            if not entry.agent:
                raise InputError("its folder holds no Python bot, weights file or program")
            spec = parse_spec(entry.agent, self.allow_pickle)
            entrant = Entrant(entry.name, spec)
            with self.roster([entrant, Entrant("random", parse_spec("random"))]) as roster:
                mark, tried = _fingerprint(roster, spec, entry.home), self.store.tried.get(entry.name)
                if not tried or tried.fingerprint != mark:
                    batched = roster.among((0,)).load_all()
                    tried = Tried(mark, batched, None if entrant.ours else self._trial(roster, batched))
                    self.store.forget(entry.name)
                    self.store.tried[entry.name] = tried
        except _CANNOT_LOAD as error:
            self._refuse(entry.name, entry.agent, error)
            return
        if tried.failed:
            self.set_aside.append(tried.failed)
        else:
            self.playing[entry.name] = entrant

    def drop_unloadable(self, names: Iterable[str]) -> bool:
        """Whether any has stopped loading though its files are unchanged, as when a library has gone."""
        before = len(self.playing)
        for name in names:
            source = self.playing[name].source
            try:
                with self.roster([self.playing[name]]) as roster:
                    roster.load_all()
            except _CANNOT_LOAD as error:
                self._refuse(name, source.text if isinstance(source, Spec) else name, error)
                del self.playing[name]
        return len(self.playing) < before

    def roster(self, entrants: Iterable[Entrant]) -> Roster:
        return Roster(tuple(entrants), self.store.terms.rules, self.store.terms.move_timeout, self.echo)

    def _refuse(self, name: str, agent: str, error: Exception) -> None:
        reason = str(error).removeprefix(f"cannot load the agent {agent}: ")
        self.not_loaded.append(NotLoaded(name, reason.encode(errors="replace").decode()))

    def _trial(self, roster: Roster, batched: bool) -> SetAside | None:
        name, tally = roster.names[0], Tally.empty(2)
        seed = hashed_seed("trial", self.store.terms.seed, name, size=8)
        for deal in range(_LONG_TRIAL[0]):
            is_short = deal < _SHORT_TRIAL[0]
            if not is_short and not tally.counts[FORFEITS + "timeout"][0]:
                break
            had_forfeited = bool(tally.forfeits)
            tally += play_unit(Unit(seed, deal, 1, batched, record=False), roster).tally
            if first := tally.forfeits.get(0):
                if not had_forfeited:
                    warn(f"{name} forfeits a trial game: it {first.reason}")
                if (forfeits := int(tally.forfeited[0])) >= (_SHORT_TRIAL if is_short else _LONG_TRIAL)[1]:
                    return SetAside(
                        name, forfeits, 2 * tally.deals, first.reason, first.record, in_trial=True
                    )
        return None


def _fingerprint(roster: Roster, spec: Spec, home: Path | None) -> str:
    """The arena's, with the modules that a file imports from beside it, or all of the entry's own folder."""
    places = [home] if home else helper_places(Path(spec.target)) if spec.kind == "file" else []
    files = list(itertools.islice((file for place in places for file in files_in(place)), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise InputError(f"it has over {MAX_FILES:,} files")
    digests = [digest(file) for file in sorted(files) if file.suffix != ".log"]
    return hashlib.sha256(b"".join([fingerprint(roster, 0).encode(), *digests])).hexdigest()[:16]
