"""Determinization: sampling states that one seat cannot tell from the real one.

Hidden cards are matched to *places*: a place is one card's spot in a hand or in the stock. `from_history` weighs
each pair by a hand's whole history, `from_position` by the position, and `matching` draws matchings at random.
"""

import numpy as np
from numpy.typing import NDArray

from eights_env._engine.state import Records, pack_rules, words
from eights_env._events import HandLog
from eights_env._sampling.from_history import reconstruction_of
from eights_env._sampling.from_position import matching_for
from eights_env._sampling.knowledge import Knowledge, knowledge_in
from eights_env._sampling.matching import Matching, make_playable, new_key

__all__ = ["Knowledge", "determinizations", "new_key", "sample_into", "sample_state"]

_SWEEPS, _QUICK_SWEEPS = 8, 2  # of the chain, between one row and the next
_MAX_RECONSTRUCTIONS = 32  # of an ambiguous history, in one batch
_ENOUGH_REPAIRS = 500  # after so much work, a batch makes do with the reconstructions that it has


def sample_state(known: Knowledge, rng: np.random.Generator) -> tuple[Records, HandLog | None]:
    """Return a (1,) STATE and, if the whole history is known, a log that leads to it."""
    state, past = known.emptied(1), reconstruction_of(known, weighted=False)
    matchings = past.matchings(rng) if past else []
    for each in matchings or [matching_for(known, False, rng)]:
        each.deal(state, _SWEEPS, rng)
    make_playable(state, pack_rules(known.rules), known.seat, new_key(rng))
    return state, past.hand_log(matchings) if past and matchings else None


def sample_into(states: Records, known: Knowledge, weighted: bool, rng: np.random.Generator) -> None:
    """Overwrite every row of (n,) STATE with a sample."""
    words(states)[:] = words(known.emptied(1))
    reconstructions = _reconstructions(known, min(len(states), _MAX_RECONSTRUCTIONS), weighted, rng)
    for rows, matchings in zip(np.array_split(states, len(reconstructions)), reconstructions, strict=True):
        for each in matchings:
            if each.affects_state:
                each.deal(rows, _SWEEPS, rng)
    make_playable(states, pack_rules(known.rules), known.seat, new_key(rng))


def determinizations(
    obs: NDArray[np.int8], actions: NDArray[np.int64], size: int, rng: np.random.Generator
) -> tuple[Records, Records]:
    """Return (size,) STATE and their packed rules. Seat 0 observes each as `obs`, and may take `actions`.

    They have no random stream of their own: set `key` before playing one.
    """
    known = knowledge_in(obs, actions)
    states = known.emptied(size)
    matching_for(known, True, rng).deal(states, _QUICK_SWEEPS, rng)
    return states, pack_rules(known.rules)


def _reconstructions(
    known: Knowledge, most: int, weighted: bool, rng: np.random.Generator
) -> list[list[Matching]]:
    """Return one set of matchings, or several if the history can be read in several ways."""
    past, reconstructions = reconstruction_of(known, weighted), []
    while past and (matchings := past.matchings(rng)):
        reconstructions.append(matchings)
        if not past.is_ambiguous or len(reconstructions) == most or past.repairs > _ENOUGH_REPAIRS:
            break
    return reconstructions or [[matching_for(known, weighted, rng)]]
