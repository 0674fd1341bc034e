"""Opening a league's folder. A setting that is left out keeps its stored value."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from eights_agents._outside.command import MOVE_SECONDS
from eights_agents.arena._league.entries import Source
from eights_agents.arena._league.store import Conditions, LeagueStore
from eights_agents.arena._report.wording import rules_name
from eights_agents.arena._storage.folder import LEAGUE_FILE, PROGRESS_FILE, read_earlier
from eights_env import Rules
from eights_env._support import InputError

GAMES = 100


def open_store(
    folder: Path,
    rules: Rules | None,
    seed: int | None,
    move_timeout: float | None,
    games: int | None,
    overwrite: bool,
) -> LeagueStore:
    """Return the folder's store, or a new one if there is none or it may be overwritten. Nothing is written."""
    if (folder / PROGRESS_FILE).exists():
        raise InputError(f"{folder} holds a run of the arena, not a league: choose another folder")
    earlier = read_earlier(folder / LEAGUE_FILE, LeagueStore.read, overwrite)
    # A seed of 52 bits is exact in any reader of JSON.
    then = earlier.conditions if earlier else Conditions(Rules(), secrets.randbits(52), MOVE_SECONDS)
    conditions = Conditions(
        rules or then.rules, then.seed if seed is None else seed, move_timeout or then.move_timeout
    )
    store = LeagueStore(folder, conditions, games or (earlier.games if earlier else GAMES))
    if not earlier:
        return store
    alike = {
        rules_name(then.rules) + f" for {then.rules.players} seats": conditions.rules == then.rules,
        f"the seed {then.seed}": conditions.seed == then.seed,
        f"--move-timeout {then.move_timeout:g}": conditions.move_timeout == then.move_timeout,
        f"{earlier.games:,} games a pairing": store.games >= earlier.games,
    }
    if all(alike.values()):
        earlier.games = store.games
        return earlier
    if not overwrite:
        fact = next(fact for fact, same in alike.items() if not same)
        raise InputError(
            f"{folder} holds a league with {fact}: keep to that, choose another folder, "
            "or pass --overwrite to play it all again"
        )
    store.sources, store.working_folder = earlier.sources, earlier.working_folder
    store.entered = earlier.entered
    return store


def set_sources(store: LeagueStore, given: list[Source], add: bool) -> Path:
    """Put the call's sources in the store. Return the working folder in which their paths were typed."""
    here, folder = Path.cwd(), store.folder.resolve()
    there = Path(os.path.normpath(folder / store.working_folder))
    there = there if store.sources and there.is_dir() else here
    if not given:
        if not store.sources:
            raise InputError(
                f"{store.folder} holds no league yet: give agents or folders of bots after it, "
                "as in `eights league standings bots/`"
            )
        return there
    if add and there != here:
        raise InputError(f"this league's entries were given in {there}: add to them from there")
    texts = {source.text for source in given}
    store.sources = [source for source in store.sources if add and source.text not in texts] + given
    store.working_folder = str(here)
    with suppress(ValueError):  # on another drive; otherwise a contest's folder can move as a whole
        store.working_folder = os.path.relpath(here, folder)
    return here
