"""A walked game in sequence form. A *strategy* is (sequences,) float64: each action's probability in its state."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from eights_env import Rules
from eights_env._access import Decisions, Replay, Walked, walk
from eights_env._engine.api import Records
from eights_env._rules import MAX_PLAYERS, as_rules

Floats = NDArray[np.float64]
Vector = NDArray[np.int64]

SEATS = (0, 1)  # the leader, and the dealer
_CHUNK = 4096  # states replayed at a time


class Tree:
    """Every history of a two-player hand. Walking takes most of the time, so keep one for several agents.

    `histories` counts its nodes, and `information_states` those of both seats that offer a choice.
    """

    def __init__(self, rules: Rules | str = "tiny") -> None:
        self.rules = as_rules(rules)
        self._form = SequenceForm(self.rules, walk(self.rules))
        self.histories = self._form.histories
        self.information_states = self._form.information_states

    def __repr__(self) -> str:
        return f"<Tree histories={self.histories} information_states={self.information_states}>"


def form_of(game: Tree | Rules | str) -> "SequenceForm":
    return (game if isinstance(game, Tree) else Tree(game))._form  # noqa: SLF001


class SequenceForm:
    def __init__(self, rules: Rules, walked: Walked) -> None:
        from scipy import sparse  # slow to import

        self.rules, self.histories, self._deals = rules, walked.histories, walked.deals
        self.layers = [[each for each in walked.decisions if each.seat == seat] for seat in SEATS]
        self.sizes = [own[-1].sequences.stop if own else 1 for own in self.layers]
        self.information_states = sum(len(each.counts) for each in walked.decisions)
        self.longest = max((each.actions.shape[1] for each in walked.decisions), default=0)  # in moves
        payoffs = sparse.csr_array((walked.payoffs, tuple(walked.final_sequences)), shape=self.sizes)
        self._payoffs = payoffs, (-payoffs.T).tocsr()

    def replays(
        self, layer: Decisions, chosen: Vector, history: int, leader: int = 0
    ) -> Iterator[tuple[Vector, Callable[[], Replay]]]:
        """Yield some of a layer's states in parts: each part's sequences, and what makes a replay of it.

        In the replays, the seat `leader` leads.
        """
        deals = _seats_swapped(self._deals) if leader else self._deals
        layer = layer._replace(seat=layer.seat ^ leader)
        firsts = layer.sequences.start + starts_of(layer.counts)
        for start in range(0, len(chosen), _CHUNK):
            part = chosen[start : start + _CHUNK]
            replay = partial(Replay, self.rules, deals, layer, part, history)
            yield runs(firsts[part], layer.counts[part]), replay

    def normalised(self, seat: int, weights: Floats) -> Floats:
        """Return the strategy in proportion to (sequences,) weights. It is uniform in a state that has none."""
        strategy = np.ones(self.sizes[seat])
        for layer in self.layers[seat]:
            strategy[layer.sequences] = shares(weights[layer.sequences], layer.counts)
        return strategy

    def plan(self, seat: int, strategy: Floats) -> Floats:
        """Return the (sequences,) realisation plan: the product of the probabilities along each sequence."""
        plan = strategy.copy()
        for layer in self.layers[seat]:
            plan[layer.sequences] *= plan[layer.parents].repeat(layer.counts)
        return plan

    def payoffs(self, seat: int, other_plan: Floats) -> Floats:
        """Return (sequences,) what the seat gains from the hands that end with each of its sequences."""
        gains: Floats = self._payoffs[seat] @ other_plan
        return gains

    def best_response(self, seat: int, other_plan: Floats) -> tuple[float, Floats]:
        """Return a best response's mean reward and its strategy."""
        values, best = self.payoffs(seat, other_plan), np.ones(self.sizes[seat])
        for layer in reversed(self.layers[seat]):
            own = values[layer.sequences]
            most = np.maximum.reduceat(own, starts_of(layer.counts))
            best[layer.sequences] = own == most.repeat(layer.counts)
            np.add.at(values, layer.parents, most)
        return float(values[0]), self.normalised(seat, best)

    def best_rewards(self, strategies: list[Floats]) -> tuple[float, float]:
        """Return what a best response to the other seat's strategy gains, as the leader and as the dealer."""
        leader, dealer = (self.best_response(s, self.plan(1 - s, strategies[1 - s]))[0] for s in SEATS)
        return leader, dealer


def _seats_swapped(deals: Records) -> Records:
    swapped = deals.view(np.int64).copy().view(deals.dtype)
    for name in ("dealer", "current"):
        swapped[name] ^= 1
    for name in deals.dtype.names or ():
        if deals[name].shape[1:] == (MAX_PLAYERS,):
            swapped[name][:, :2] = deals[name][:, 1::-1]
    return swapped


def starts_of(counts: Vector) -> Vector:
    starts: Vector = counts.cumsum() - counts
    return starts


def runs(firsts: Vector, counts: Vector) -> Vector:
    """Concatenate `range(first, first + count)` for each pair."""
    numbers: Vector = (firsts - starts_of(counts)).repeat(counts) + np.arange(counts.sum())
    return numbers


def shares(weights: Floats, counts: Vector) -> Floats:
    """Divide each run of weights by its sum. A run of zeros is shared equally."""
    totals = np.add.reduceat(weights, starts_of(counts))
    empty = totals == 0
    result: Floats = (weights + empty.repeat(counts)) / np.where(empty, counts, totals).repeat(counts)
    return result
