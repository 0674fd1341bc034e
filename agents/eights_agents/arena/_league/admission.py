"""Admitting entries to a league. A new or changed one must load, and pass a trial against `random`."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from eights_agents._outside.specs import Spec, parse_spec
from eights_agents.arena._league.entries import Entry
from eights_agents.arena._league.store import LeagueStore, Trial
from eights_agents.arena._play.fingerprints import Fingerprint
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
class Admissions:
    """The entries of one call, sorted into those that play, those set aside and those that did not load."""

    store: LeagueStore
    allow_pickle: bool
    echo: bool
    record: Path | None
    playing: dict[str, Entrant] = field(default_factory=dict)  # in order of name
    set_aside: list[SetAside] = field(default_factory=list)
    not_loaded: list[NotLoaded] = field(default_factory=list)

    def admit(self, entry: Entry) -> None:
        """Sort an entry. One that is new or changed loses its stored games, and plays a trial."""
        try:
            if not entry.agent:
                raise InputError("its folder holds no Python bot, weights file or program")
            spec = parse_spec(entry.agent, self.allow_pickle)
            entrant = Entrant(entry.name, spec)
            with self.roster([entrant, Entrant("random", parse_spec("random"))]) as roster:
                fingerprint, trial = (
                    Fingerprint(roster, 0, self.record, entry.home),
                    self.store.trials.get(entry.name),
                )
                if not trial or not fingerprint.matches(trial.fingerprint, in_league=True):
                    batched = roster.among((0,)).load_all()
                    trial = Trial("", batched, None if entrant.ours else self._trial(roster, batched))
                    self.store.forget(entry.name)
                self.store.trials[entry.name] = replace(trial, fingerprint=fingerprint.value)
        except _CANNOT_LOAD as error:
            self._refuse(entry.name, entry.agent, error)
            return
        if trial.failed:
            self.set_aside.append(trial.failed)
        else:
            self.playing[entry.name] = entrant

    def drop_unloadable(self, names: Iterable[str]) -> bool:
        """Drop the entries that no longer load, as when a library has gone, and return whether any did."""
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
        return Roster(
            tuple(entrants), self.store.conditions.rules, self.store.conditions.move_timeout, self.echo
        )

    def _refuse(self, name: str, agent: str, error: Exception) -> None:
        reason = str(error).removeprefix(f"cannot load the agent {agent}: ")
        self.not_loaded.append(NotLoaded(name, reason.encode(errors="replace").decode()))

    def _trial(self, roster: Roster, batched: bool) -> SetAside | None:
        name, tally = roster.names[0], Tally.empty(2)
        seed = hashed_seed("trial", self.store.conditions.seed, name, size=8)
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
