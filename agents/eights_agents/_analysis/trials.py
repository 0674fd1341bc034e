"""Plays moves out in determinizations: deals of the unseen cards that fit a view.

Nothing here is given a hidden card.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots.playouts import chance_of_match, finish_hand, usual_move
from eights_env import View
from eights_env._access import states_of
from eights_env._engine.api import ALL_CARDS, Records, act, has, is_wild, kernel, pack_rules, popcount
from eights_env.cards import CALL, DRAW, NUM_CARDS, PASS

_MATCH, _HAND, _FOLLOWED = range(3)
# Seats have preferences that change from deal to deal. Against fixed ones, a move could score by a trap that
# catches nobody else.
_NOISE = 0.3
Z_95 = 1.959964  # standard errors either side of a 95% interval

# Work is counted in moves played out, not in seconds, so that a seed repeats. These take as long as so many.
_WORK_OF_A_CALL = 25_000
_WORK_OF_AN_EVENT = 700  # in the history that the sampler reads
_WORK_OF_A_HAND_DEALT = 30


class Gain(NamedTuple):
    mean: float
    error: float  # the standard error

    @property
    def interval(self) -> tuple[float, float]:
        return self.mean - Z_95 * self.error, self.mean + Z_95 * self.error


@dataclass(frozen=True)
class Trials:
    """The results of playing each of `actions` out in the same deals, with the same random numbers."""

    actions: tuple[int, ...]
    results: NDArray[np.float64]  # (3, actions, deals)
    work: int

    def chance(self, action: int) -> float:
        """Return the chance of winning the match. What follows the hand is estimated from the scores."""
        return self._mean(_MATCH, action)

    def hand_chance(self, action: int) -> float:
        return self._mean(_HAND, action)

    def followed(self, action: int) -> float:
        """Return the chance that the next player then holds a card that fits, wild cards aside."""
        return self._mean(_FOLLOWED, action)

    def best(self, among: Sequence[int]) -> int:
        return max(among, key=self.chance)

    def joined(self, later: "Trials") -> "Trials":
        """Return the results of both sets of deals, for the actions that `later` tried again."""
        earlier = self.results[:, [self.actions.index(action) for action in later.actions]]
        return Trials(later.actions, np.concatenate([earlier, later.results], axis=2), self.work + later.work)

    def gain(self, action: int, over: int) -> Gain:
        one, other = (self.results[_MATCH, self.actions.index(each)] for each in (action, over))
        differences = one - other
        return Gain(float(differences.mean()), float(differences.std(ddof=1)) / math.sqrt(len(differences)))

    def _mean(self, measure: int, action: int) -> float:
        return float(self.results[measure, self.actions.index(action)].mean())


def try_moves(view: View, actions: Sequence[int], deals: int, rng: np.random.Generator) -> Trials:
    """Play out legal `actions` of the seat to move, in `deals` new deals of the cards that it cannot see."""
    determinizations = states_of(view.sample_batch(deals, int(rng.integers(2**63))))
    results, scratch = np.empty((3, len(actions), deals)), np.empty(1, determinizations.dtype)
    moves = _play_out(
        determinizations, pack_rules(view.rules), np.array(actions, np.int64), _NOISE, scratch, results
    )
    dealing = _WORK_OF_AN_EVENT * len(view.history) + _WORK_OF_A_HAND_DEALT * view.rules.players * deals
    return Trials(tuple(actions), results, _WORK_OF_A_CALL + dealing + moves)


def declines_to_play(view: View, action: int) -> bool:
    """Return whether the action is a draw or a pass by a seat that could play a card."""
    return action in (DRAW, PASS) and view.legal_actions[0] < NUM_CARDS


def ordinary_moves(view: View) -> list[int]:
    """Return the moves open to a player who calls last card, and draws or passes only when stuck."""
    legal = view.legal_actions
    if CALL in legal:
        return [CALL]
    spare = [each for each in legal if is_wild(view.rules, each)][1:]  # one wild card is as good as another
    return [each for each in legal if each not in spare and not declines_to_play(view, each)]


def alternatives(view: View, action: int) -> list[int]:
    """Return the ordinary moves that differ from this one."""
    wild = is_wild(view.rules, action)
    return [
        each for each in ordinary_moves(view) if each != action and not (wild and is_wild(view.rules, each))
    ]


@kernel
def _play_out(
    determinizations: Records,
    packed: Records,
    actions: NDArray[np.int64],
    noise: float,
    scratch: Records,
    results: NDArray[np.float64],
) -> int:
    """Fill `results`, and return the number of moves made."""
    rules, g, moves = packed[0], scratch[0], 0
    for deal in range(len(determinizations)):
        for index in range(len(actions)):
            scratch[0] = determinizations[deal]
            seat, luck = int(g.current), g.seed  # the sample's own, not the game's
            act(g, rules, actions[index])
            if g.naming:
                act(g, rules, usual_move(g, rules, luck, noise))
            answers = g.legal & ALL_CARDS & ~rules.wild_cards
            results[_FOLLOWED, index, deal] = g.current != seat and answers != 0
            finish_hand(g, rules, luck, noise)
            results[_MATCH, index, deal] = chance_of_match(g, rules, seat)
            results[_HAND, index, deal] = has(g.hand_winners, seat) / popcount(g.hand_winners)
            moves += g.moves - determinizations[deal].moves
    return moves
