"""Opening a league's folder: what a call leaves unsaid is as it was last time."""

import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from eights_agents._outside.command import MOVE_SECONDS
from eights_agents.arena._league.entries import Source
from eights_agents.arena._league.store import Store, Terms
from eights_agents.arena._report.wording import rules_name
from eights_agents.arena._storage.export import LEAGUE_FILE, MATCHES_FOLDER, PROGRESS_FILE, RESULT_FILE
from eights_agents.arena._storage.ledger import FORFEITS_FILE
from eights_env import Rules
from eights_env._support import InputError, check_writable

GAMES = 100


def opened(
    folder: Path,
    rules: Rules | None,
    seed: int | None,
    move_timeout: float | None,
    games: int | None,
    overwrite: bool,
) -> Store:
    """Nothing is written yet. Stored games are given up only if they may be overwritten."""
    earlier = _earlier(folder, overwrite)
    # A seed of 52 bits is exact in any reader of JSON.
    then = earlier.terms if earlier else Terms(Rules(), secrets.randbits(52), MOVE_SECONDS)
    terms = Terms(rules or then.rules, then.seed if seed is None else seed, move_timeout or then.move_timeout)
    store = Store(folder, terms, games or (earlier.games if earlier else GAMES))
    if not earlier:
        return store
    alike = {
        rules_name(then.rules) + f" for {then.rules.players} seats": terms.rules == then.rules,
        f"the seed {then.seed}": terms.seed == then.seed,
        f"--move-timeout {then.move_timeout:g}": terms.move_timeout == then.move_timeout,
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


def _earlier(folder: Path, overwrite: bool) -> Store | None:
    if (folder / PROGRESS_FILE).exists():
        raise InputError(f"{folder} holds a run of the arena, not a league: choose another folder")
    if not check_writable(folder / LEAGUE_FILE, overwrite=True).exists():
        for name in (RESULT_FILE, FORFEITS_FILE):
            check_writable(folder / name, overwrite)
        return None
    try:
        return Store.read(folder)
    except InputError as error:
        if overwrite:
            return None
        raise InputError(f"{error}; pass --overwrite to start again") from None


def settle_sources(store: Store, given: list[Source], add: bool) -> Path:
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


def clear_matches(store: Store) -> None:
    """Remove the recorded matches, once no pairing has any."""
    if not any(pairing.record_bytes for pairing in store.pairings.values()):
        shutil.rmtree(store.folder / MATCHES_FOLDER, ignore_errors=True)
