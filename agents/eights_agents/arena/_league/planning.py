"""The games that a league still has to play. A pairing's depend on the seed and its two names alone."""

import itertools
from collections.abc import Iterator, Sequence

from eights_agents.arena._league.store import LeagueStore, Pair, Pairing
from eights_agents.arena._play.roster import MOST_RUNNING
from eights_agents.arena._play.units import Unit, UnitSizes, units_of
from eights_agents.arena._statistics.schedule import schedule_for
from eights_agents.arena._statistics.tally import Tally
from eights_env._support import hashed_seed

# A unit's size fixes the random choices of bots that play in batches, so these are part of the stored format.
_SIZES = {False: UnitSizes(1, 1), True: UnitSizes(128, 1024)}


def deals_wanted(store: LeagueStore) -> int:
    return schedule_for(2, store.conditions.rules.players).deals_for(store.games)


def pairs_left(store: LeagueStore, names: Sequence[str], recording: bool) -> list[Pair]:
    """Return the pairings that lack games. One that cannot go on from its stored games begins a replay."""
    wanted, left = deals_wanted(store), []

    def can_go_on(pair: Pair, pairing: Pairing) -> bool:
        deals = pairing.tally.deals
        is_aligned = deals == wanted or _ends_a_unit(deals, wanted, _SIZES[_batched(store, pair)])
        return is_aligned and (not recording or store.has_matches(pair, pairing))

    for pair in itertools.combinations(names, 2):
        replay = store.replays.pop(pair, None)
        if pair in store.pairings and not can_go_on(pair, store.pairings[pair]):
            store.replays[pair] = replay if replay and can_go_on(pair, replay) else Pairing(Tally.empty(2))
        if store.in_play(pair).tally.deals < wanted:
            left.append(pair)
    # A block of entries stays running while each of the others is started once to meet them all.
    block = {name: place // (MOST_RUNNING - 2) for place, name in enumerate(names)}
    return sorted(left, key=lambda pair: (block[pair[0]], pair[1], pair[0]))


def units_for(
    store: LeagueStore, pairs: Sequence[Pair], names: Sequence[str], recording: bool
) -> Iterator[Unit]:
    """Yield the units that the pairings lack. A unit's agents are indices into `names`."""
    wanted, place = deals_wanted(store), {name: at for at, name in enumerate(names)}
    for pair in pairs:
        seed, first = (
            hashed_seed("pairing", store.conditions.seed, ascii(pair), size=8),
            store.in_play(pair).tally.deals,
        )
        batched, agents = _batched(store, pair), (place[pair[0]], place[pair[1]])
        yield from units_of(
            Unit(seed, first, wanted - first, batched, recording, pair=agents), _SIZES[batched]
        )


def _batched(store: LeagueStore, pair: Pair) -> bool:
    return all(store.trials[name].batched for name in pair)


def _ends_a_unit(deals: int, wanted: int, sizes: UnitSizes) -> bool:
    end = deals if sizes.most == 1 else 0
    while end < deals:
        end += sizes.at(end)
    return end == deals < wanted
