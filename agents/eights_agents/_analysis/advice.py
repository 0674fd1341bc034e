"""Estimates what an agent would play in a position, and its chance of winning from there."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_agents._analysis.trials import Z_95
from eights_agents._bots.search import Search
from eights_env import View
from eights_env._agent import Player, states_probabilities
from eights_env._rollout import Rollout
from eights_env._support import InputError

BATCH_TRIALS = 200
SINGLE_TRIALS = 20

_FIRST_BATCH = 125
_LARGEST_ROUND = 4096


class WinEstimate(NamedTuple):
    chance: float  # of winning the hand; a shared win counts as its share
    low: float  # the 95% Wilson interval
    high: float
    determinizations: int


def move_probabilities(player: Player, view: View, seed: int | None = 0) -> dict[int, float]:
    """Return the chance that the player picks each legal action, likeliest first.

    They are exact if its agent has `probabilities`. Otherwise they are the frequencies of its choices, and it
    is reset before each, so it must not also be playing a match.
    """
    legal = view.legal_actions
    if len(legal) < 2:
        return dict.fromkeys(legal, 1.0)
    agent: Any = player.agent
    if tries := tries_needed(player):
        counts = Counter(_first_moves(player, view, tries, np.random.default_rng(seed)))
        weights = np.array([counts[action] for action in legal])
    else:
        observations, masks = player.observed(view.observation[None]), view.action_mask[None]
        weights = player.call(lambda: np.asarray(agent.probabilities(observations, masks))[0, list(legal)])
    if not ((weights >= 0).all() and 0 < weights.sum() < math.inf):
        raise InputError("the agent's probabilities are not a distribution over the legal moves")
    shares = (weights / weights.sum(dtype=np.float64)).tolist()
    return dict(sorted(zip(legal, shares, strict=True), key=lambda pair: -pair[1]))


def tries_needed(player: Player) -> int:
    """Return how often `move_probabilities` asks this player for a move; 0 if it states its probabilities."""
    declared = player.declared
    if states_probabilities(player.agent) and not (
        declared.keywords or declared.scaled or declared.remembers
    ):
        return 0
    return BATCH_TRIALS if player.batched else SINGLE_TRIALS


def winning_chance(
    players: Sequence[Player],
    view: View,
    determinizations: int,
    seed: int | None = None,
    seconds: float = math.inf,
) -> WinEstimate:
    """Deal the unseen cards so many times, play each hand out with `players` by seat, and count the wins.

    The deals come in rounds that double in size. After two, none is begun that is likely to run past `seconds`.
    """
    rng = np.random.default_rng(seed)
    # A batch costs about as much as its longest hand, so tiny ones only waste time. Search pays by the row.
    first = _FIRST_BATCH if all(one.batched and not isinstance(one.agent, Search) for one in players) else 1
    # A bot that declares nothing is slow when its matches are interleaved.
    alone = any(one.declared.per_seat and not one.declared.side_by_side for one in players)
    won, played, spent = 0.0, 0, 0.0
    while played < determinizations:
        began = time.monotonic()
        size = 1 if alone else min(played or first, determinizations - played, _LARGEST_ROUND)
        rollout = _rollout(players, np.arange(len(players)), view, size, rng)
        rollout.play()
        winners = rollout.batch.hand_winners
        won += float((winners[:, view.seat] / winners.sum(axis=1)).sum())
        took = time.monotonic() - began if played else 0.0  # the first round may have had to compile
        played, spent = played + size, spent + took
        if played > first and spent + 2 * took >= seconds:
            break
    chance, pull = won / played, Z_95**2 / played
    centre = (chance + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * chance * (1 - chance) + pull**2 / 4) / (1 + pull)
    return WinEstimate(chance, max(0.0, centre - reach), min(1.0, centre + reach), played)


def _rollout(
    players: Sequence[Player], seating: NDArray[np.int64], view: View, size: int, rng: np.random.Generator
) -> Rollout:
    """Reset the players, and seat them at `size` deals of the cards that the view cannot see."""
    history = max(player.declared.history for player in players)
    rollout = Rollout(
        view.sample_batch(size, int(rng.integers(2**63)), history=history), players, one_hand=True
    )
    for player in players:
        player.reset(int(rng.integers(2**31)))
    rollout.start_from(view, seating, int(rng.integers(2**63)))
    return rollout


def _first_moves(player: Player, view: View, tries: int, rng: np.random.Generator) -> list[int]:
    if not player.batched:  # each seed begins a new match, or it could remember the other tries
        return [player.move(view, seed=seed) for seed in rng.integers(2**31, size=tries).tolist()]
    rollout = _rollout([player], np.zeros(view.rules.players, np.int64), view, tries, rng)
    return list(rollout.ask(0, np.arange(tries)).tolist())
