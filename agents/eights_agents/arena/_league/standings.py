"""A league's pairings as one run, without the entries that forfeit too often."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

import eights_env
from eights_agents.arena._league.admission import Admissions
from eights_agents.arena._league.planning import deals_wanted
from eights_agents.arena._league.store import LeagueStore
from eights_agents.arena._statistics.run import FORFEIT_LIMIT, LeagueFacts, Run, SetAside, Setup
from eights_agents.arena._statistics.tally import Tally


def standings(admissions: Admissions, interrupted: bool) -> Run:
    store, deals = admissions.store, deals_wanted(admissions.store)
    names, set_aside = _rated(store, list(admissions.playing))
    facts = LeagueFacts(
        2 * deals,
        tuple(sorted([*admissions.set_aside, *set_aside], key=lambda each: each.name)),
        tuple(sorted(admissions.not_loaded, key=lambda each: each.name)),
    )
    # Until all have played, it is not known who will be rated.
    planned = deals * math.comb(len(store.entered if interrupted else names), 2)
    setup = Setup(
        eights_env.__version__, store.conditions.rules, store.conditions.seed, names, planned, league=facts
    )
    return Run(setup, _joined(store, names, 2 * deals), store.seconds)


def _played(store: LeagueStore, names: Sequence[str]) -> Iterator[tuple[int, list[int], Tally]]:
    """Yield the table, the two agents and the tally of each pairing that has begun."""
    for table, (one, other) in enumerate(itertools.combinations(range(len(names)), 2)):
        if pairing := store.pairings.get((names[one], names[other])):
            yield table, [one, other], pairing.tally


def _rated(store: LeagueStore, names: list[str]) -> tuple[tuple[str, ...], list[SetAside]]:
    """Return the entries that are rated and those set aside. The rest are judged again after each is removed."""
    games, forfeits = np.zeros((2, len(names), len(names)), np.int64)  # [entry, opponent]
    for _, pair, tally in _played(store, names):
        games[pair, pair[::-1]], forfeits[pair, pair[::-1]] = 2 * tally.deals, tally.forfeited
    set_aside = []
    while names and (shares := forfeits.sum(axis=1) / games.sum(axis=1).clip(1)).max() > FORFEIT_LIMIT:
        worst = int(shares.argmax())
        name, rival = names[worst], names[forfeits[worst].nonzero()[0][0]]
        first = store.pairings[min(name, rival), max(name, rival)].tally.forfeits[int(name > rival)]
        counts = int(forfeits[worst].sum()), int(games[worst].sum())
        set_aside.append(SetAside(name, *counts, first.reason, first.record, in_trial=False))
        games[worst] = games[:, worst] = forfeits[worst] = forfeits[:, worst] = 0
    return tuple(name for name in names if all(name != each.name for each in set_aside)), set_aside


def _joined(store: LeagueStore, names: Sequence[str], games: int) -> Tally:
    whole, unknown = Tally.empty(len(names)), set[str]()
    for table, pair, tally in _played(store, names):
        whole.moments[table] = tally.moments[0]
        whole.hand_lengths.update(tally.hand_lengths)
        unknown |= tally.unknown
        for member, agent in enumerate(pair):
            for name, counts in whole.counts.items():
                counts[agent] += tally.counts[name][member]
            whole.seconds[agent] += tally.seconds[member]
            whole.largest_hands[agent] = max(whole.largest_hands[agent], tally.largest_hands[member])
            if first := tally.forfeits.get(member):
                whole.forfeits.setdefault(agent, replace(first, game=table * games + first.game))
        if len(names) == 2:
            whole.shares.update(tally.shares)
    return replace(whole, unknown=frozenset(unknown))
