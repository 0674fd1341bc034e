"""Walking every history of a two-player hand, one depth at a time, into its sequence form."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_env._engine.primitives import popcount
from eights_env._engine.state import Records, Vector
from eights_env._rules import Rules
from eights_env._tree.branching import Floats, dealt_states, moves_in, stepped
from eights_env._tree.decisions import Decisions
from eights_env._tree.size import MAX_HISTORIES, refuse_unwalkable, too_large

SEATS = (0, 1)
_MARGIN = 1.25  # for the error of the estimate


class Walked(NamedTuple):
    """A two-player hand in sequence form. Seat 0 is left of the dealer."""

    deals: Records  # (n,) STATE
    decisions: list[Decisions]  # shallowest first
    histories: int
    # For each history that ends the hand: (2, n) the seats' sequences, and (n,) probability times seat 0's reward.
    final_sequences: NDArray[np.int32]
    payoffs: Floats


class _Depth(NamedTuple):
    """The unfinished histories of one length."""

    states: Records  # (n,) STATE
    chance: Floats  # (n,) the probability of the cards
    recall: Vector  # (2, n) for each seat, a number that is equal where it has seen the same
    sequences: NDArray[np.int32]  # (2, n) each seat's choices so far


class _Link(NamedTuple):
    """How each history of a depth came from the one before. Each is (n,)."""

    parents: NDArray[np.int32]
    actions: NDArray[np.int8]
    ways: NDArray[np.int32]


def walk(rules: Rules) -> Walked:
    """Return a game's sequence form. Raise InputError, quickly, if it is too large."""
    refuse_unwalkable(rules)
    return _Walk(rules).run()


class _Walk:
    def __init__(self, rules: Rules) -> None:
        self._rules, self._histories = rules, 0
        self._links: list[_Link] = []
        self._decisions: list[Decisions] = []
        self._sequences = [1, 1]  # numbered so far
        self._final_sequences: list[NDArray[np.int32]] = []
        self._payoffs: list[Floats] = []

    def run(self) -> Walked:
        deals, chance = dealt_states(self._rules)
        recall = [_numbered(deals["top"], deals["hand"][:, seat], deals["hand2"][:, seat]) for seat in SEATS]
        depth = _Depth(deals, chance, np.array(recall), np.zeros((2, len(deals)), np.int32))
        self._histories = len(deals)
        while len(depth.states):
            depth = self._deeper(depth)
        final = np.concatenate(self._final_sequences, axis=1), np.concatenate(self._payoffs)
        return Walked(deals, self._decisions, self._histories, *final)

    def _deeper(self, depth: _Depth) -> _Depth:
        states, moves = depth.states, moves_in(self._rules, depth.states)
        if self._histories + moves.ways.sum() > _MARGIN * MAX_HISTORIES:
            raise too_large(f"it has more than the limit of {MAX_HISTORIES:,} histories")
        firsts = self._note_decisions(depth)
        move = np.repeat(np.arange(len(moves.rows)), moves.ways.astype(np.int64))
        rows, actions, ways = moves.rows[move], moves.actions[move], _place_in_run(move)
        after, steps = stepped(self._rules, states, rows, actions, ways)
        self._histories += len(rows)

        chance, movers = depth.chance[rows] / moves.ways[move], states["current"][rows]
        sequences = depth.sequences[:, rows]
        (chose,) = firsts[rows].nonzero()
        sequences[movers[chose], chose] = (firsts[moves.rows] + _place_in_run(moves.rows))[move[chose]]
        ended = steps["ended"]
        self._final_sequences.append(sequences[:, ended])
        self._payoffs.append(chance[ended] * steps["reward"][ended])

        (on,) = (~ended).nonzero()
        rows, actions, steps, movers = rows[on], actions[on], steps[on], movers[on]
        self._links.append(_Link(rows.astype(np.int32), actions.astype(np.int8), ways[on].astype(np.int32)))
        # Who moved, how many cards they took and any reshuffle all follow from the actions.
        cards = _numbered(steps["drew"], steps["drew2"])
        recall = [
            _numbered(depth.recall[seat, rows] << 6 | actions, cards * (movers == seat)) for seat in SEATS
        ]
        return _Depth(after, chance[on], np.array(recall), sequences[:, on])

    def _note_decisions(self, depth: _Depth) -> Vector:
        """Record a depth's decisions. Return (n,) the first sequence of each history's; 0 where there is no choice."""
        counts, movers = popcount(depth.states["legal"]), depth.states["current"]
        firsts = np.zeros(len(counts), np.int64)
        for seat in SEATS:
            (rows,) = ((movers == seat) & (counts > 1)).nonzero()
            if not rows.size:
                continue
            _, examples, state = np.unique(depth.recall[seat, rows], return_index=True, return_inverse=True)
            examples = rows[examples]
            own, start = counts[examples], self._sequences[seat]
            self._sequences[seat] += int(own.sum())
            firsts[rows] = (start + own.cumsum() - own)[state]
            parents = depth.sequences[seat, examples].astype(np.int64)
            chance = np.bincount(state, depth.chance[rows]).astype(np.float64)
            sequences = slice(start, self._sequences[seat])
            self._decisions.append(
                Decisions(seat, sequences, own, parents, chance, *self._paths_to(examples))
            )
        return firsts

    def _paths_to(self, rows: Vector) -> tuple[NDArray[np.int32], NDArray[np.int8], NDArray[np.int32]]:
        at, shape = rows.astype(np.int32), (len(rows), len(self._links))
        actions, ways = np.empty(shape, np.int8), np.empty(shape, np.int32)
        for index, link in reversed(list(enumerate(self._links))):
            at, actions[:, index], ways[:, index] = link.parents[at], link.actions[at], link.ways[at]
        return at, actions, ways


def _numbered(*columns: NDArray[np.integer]) -> Vector:
    """Return (n,) small numbers that are equal where every column is."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        if column.any():
            values, codes = np.unique(column, return_inverse=True)
            numbers = numbers * len(values) + codes
    return np.unique(numbers, return_inverse=True)[1]


def _place_in_run(ordered: Vector) -> Vector:
    """Return (n,) how many equal entries come before each."""
    return np.arange(len(ordered)) - ordered.searchsorted(ordered)
