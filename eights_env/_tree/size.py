"""Estimating quickly whether a game is small enough to walk."""

import math

import numpy as np

from eights_env._batch import Batch
from eights_env._engine.cardsets import count
from eights_env._engine.roles import pack_of
from eights_env._engine.vectorised import unpacked
from eights_env._rules import Rules
from eights_env._support import InputError, setting
from eights_env._tree.branching import ANY_WAY, moves_in, stepped

MAX_HISTORIES = 20_000_000
MAX_DEALS = 500_000

_PARTICLES = 1024
_MOST_MOVES = 1000  # followed by the estimate


def too_large(size: str) -> InputError:
    return InputError(f"this game is too large to walk: {size}; the presets tiny and small fit")


def refuse_unwalkable(rules: Rules) -> None:
    deals = log_deals(rules)
    histories, whole = log_histories(rules)
    size = f"{'about' if whole else 'more than'} {_rounded(histories)} histories"
    if wrong := [
        name for name, needed in (("players", 2), ("target", None)) if getattr(rules, name) != needed
    ]:
        found = " and ".join(setting(name, getattr(rules, name)) for name in wrong)
        large = f", and one hand is too large, with {size}" if histories > math.log10(MAX_HISTORIES) else ""
        raise InputError(
            f"exact answers are for single hands (target=none) between two players, but these rules have "
            f"{found}{large}; the presets tiny and small fit"
        )
    if histories > math.log10(MAX_HISTORIES):
        raise too_large(f"it has {size}, and the limit is {MAX_HISTORIES:,}")
    if deals > math.log10(MAX_DEALS):
        raise too_large(f"it has about {_rounded(deals)} deals, and the limit is {MAX_DEALS:,}")


def log_histories(rules: Rules) -> tuple[float, bool]:
    """Return an estimate of log10 of a hand's histories, and whether they were followed to their end.

    A sample of each depth gives the factor by which the next is wider, and is then drawn from it. Plain random
    playouts would miss the rare long hands that hold most of a tree.
    """
    rng = np.random.default_rng(0)
    states = Batch(rules, _PARTICLES, seed=0)._states
    widths = [log_deals(rules)]
    width = widths[0]
    while len(states) and len(widths) <= _MOST_MOVES:
        states["key"] = rng.integers(2**63, size=len(states))  # or copies of a state would draw alike
        moves = moves_in(rules, states)
        widths.append(width + math.log10(moves.ways.sum() / len(states)))
        chosen = rng.choice(len(moves.ways), _PARTICLES, p=moves.ways / moves.ways.sum())
        random_ways = np.full(_PARTICLES, ANY_WAY)
        states, _ = stepped(rules, states, moves.rows[chosen], moves.actions[chosen], random_ways)
        width = widths[-1] + math.log10(max(len(states), 1) / _PARTICLES)
    return float(np.logaddexp.reduce(np.array(widths) * math.log(10)) / math.log(10)), not len(states)


def log_deals(rules: Rules) -> float:
    """Return roughly log10 of the number of deals. With two decks, the copies of a card count as different."""
    packed, dealt = unpacked(rules), rules.cards_dealt
    once, twice = pack_of(packed)
    cards, starters = count(once, twice), count(once & packed.starters, twice & packed.starters)
    hands = math.prod(math.comb(cards - 1 - seat * dealt, dealt) for seat in range(rules.players))
    return math.log10(starters * hands)


def _rounded(logarithm: float) -> str:
    return f"{float(f'{10**logarithm:.2g}'):,.0f}" if logarithm < 12 else f"10^{logarithm:.0f}"
