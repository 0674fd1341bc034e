"""The games that a league still has to play. A pairing's depend on the seed and its two names alone."""

import itertools
from collections.abc import Iterator, Sequence

from eights_agents.arena._league.store import Pair, Store
from eights_agents.arena._play.roster import MOST_RUNNING
from eights_agents.arena._play.units import Unit, UnitSizes, units_of
from eights_agents.arena._statistics.schedule import schedule_for
from eights_env._support import hashed_seed

# A unit's size fixes the random choices of bots that play in batches, so these are part of the stored format.
_SIZES = {False: UnitSizes(1, 1), True: UnitSizes(128, 1024)}


def deals_wanted(store: Store) -> int:
    return schedule_for(2, store.terms.rules.players).deals_for(store.games)


def pairs_left(store: Store, names: Sequence[str], recording: bool) -> list[Pair]:
    """Those that lack games. Stored games that a pairing cannot go on from are dropped."""
    wanted, left = deals_wanted(store), []
    for pair in itertools.combinations(names, 2):
        if (deals := store.deals(pair)) and not (
            (deals == wanted or _ends_a_unit(deals, wanted, _SIZES[_batched(store, pair)]))
            and (not recording or store.has_matches(pair))
        ):
            del store.pairings[pair]
        if store.deals(pair) < wanted:
            left.append(pair)
    # A block of entries stays running while each of the others is started once to meet them all.
    block = {name: place // (MOST_RUNNING - 2) for place, name in enumerate(names)}
    return sorted(left, key=lambda pair: (block[pair[0]], pair[1], pair[0]))


def units_for(store: Store, pairs: Sequence[Pair], names: Sequence[str], recording: bool) -> Iterator[Unit]:
    """Their agents are places in `names`."""
    wanted, place = deals_wanted(store), {name: at for at, name in enumerate(names)}
    for pair in pairs:
        seed, first = hashed_seed("pairing", store.terms.seed, ascii(pair), size=8), store.deals(pair)
        batched, agents = _batched(store, pair), (place[pair[0]], place[pair[1]])
        yield from units_of(
            Unit(seed, first, wanted - first, batched, recording, pair=agents), _SIZES[batched]
        )


def _batched(store: Store, pair: Pair) -> bool:
    return all(store.tried[name].batched for name in pair)


def _ends_a_unit(deals: int, wanted: int, sizes: UnitSizes) -> bool:
    end = deals if sizes.most == 1 else 0
    while end < deals:
        end += sizes.at(end)
    return end == deals < wanted
