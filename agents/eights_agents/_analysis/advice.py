"""What an agent would do in a position, and how it would fare."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots.search import Search
from eights_env import Agent, Batch, View
from eights_env._agent import Needs, Player, illegal, moves_of, plays_batches, states_probabilities
from eights_env._support import InputError

BATCH_TRIALS = 200
SINGLE_TRIALS = 20

_FIRST_BATCH = 125
_LARGEST_ROUND = 4096
_Z = 1.959964  # 95%


class Outlook(NamedTuple):
    chance: float  # of winning the hand; a shared win counts as its share
    low: float  # the 95% Wilson interval
    high: float
    worlds: int


def move_probabilities(agent: Agent, view: View) -> dict[int, float]:
    """The chance of each legal action, likeliest first.

    They are exact if the agent has `probabilities`. Otherwise they are the frequencies of its choices when
    asked again and again, so give this an instance that is not also playing a match.
    """
    legal = view.legal_actions
    if len(legal) < 2:
        return dict.fromkeys(legal, 1.0)
    bot: Any = agent
    tries, player = tries_needed(agent), Player(agent, trusted=True)
    if not tries:
        seen, masks = player.observed(view.observation[None]), view.action_mask[None]
        weights = np.asarray(bot.probabilities(seen, masks))[0, list(legal)]
    else:
        if player.batched and not player.needs.keywords:
            observed = np.tile(view.observation, (tries, 1)), np.tile(view.action_mask, (tries, 1))
            counts = Counter(player.answers(*observed).tolist())
        else:
            counts = Counter(_first_move(player, view, attempt) for attempt in range(tries))
        if wrong := counts.keys() - set(legal):
            raise illegal(min(wrong), legal)
        weights = np.array([counts[action] for action in legal])
    if not ((weights >= 0).all() and 0 < weights.sum() < math.inf):
        raise InputError("the agent's probabilities are not a distribution over the legal moves")
    shares = (weights / weights.sum(dtype=np.float64)).tolist()
    return dict(sorted(zip(legal, shares, strict=True), key=lambda pair: -pair[1]))


def _first_move(player: Player, view: View, seed: int) -> int:
    if player.needs.slots or player.needs.copies:  # or it would remember the other tries
        player.reset(seed)
    return player.move(view)


def tries_needed(agent: Agent) -> int:
    """How often `move_probabilities` asks this agent for a move; 0 if it states its probabilities."""
    if states_probabilities(agent) and Player(agent).needs == Needs():
        return 0
    return BATCH_TRIALS if plays_batches(agent) else SINGLE_TRIALS


def winning_chance(
    players: Sequence[Player], view: View, worlds: int, seed: int | None = None, seconds: float = math.inf
) -> Outlook:
    """Play the hand out in worlds that fit the view, with `players` by seat.

    Worlds come in rounds that double in size. After two, none is begun that is likely to run past `seconds`.
    """
    if view.done:
        raise InputError("the match is over")
    rng = np.random.default_rng(seed)
    # A batch costs about as much as its longest hand, so tiny ones only waste time. Search pays by the row.
    first = _FIRST_BATCH if all(one.batched and not isinstance(one.agent, Search) for one in players) else 1
    won, played, spent = 0.0, 0, 0.0
    while played < worlds:
        began = time.monotonic()
        size = min(played or first, worlds - played, _LARGEST_ROUND)
        history = max(player.needs.history for player in players)
        batch = view.sample_batch(size, int(rng.integers(2**63)), history=history)
        for player in players:
            player.reset(int(rng.integers(2**31)))
        winners = _hand_winners(batch, players)
        won += float((winners[:, view.seat] / winners.sum(axis=1)).sum())
        took = time.monotonic() - began if played else 0.0  # the first round may have had to compile
        played, spent = played + size, spent + took
        if played > first and spent + 2 * took >= seconds:
            break
    chance, pull = won / played, _Z**2 / played
    centre = (chance + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * chance * (1 - chance) + pull**2 / 4) / (1 + pull)
    return Outlook(chance, max(0.0, centre - reach), min(1.0, centre + reach), played)


def _hand_winners(batch: Batch, players: Sequence[Player]) -> NDArray[np.bool_]:
    """(size, players) the seats that win the hand in play."""
    rows = np.arange(batch.size)
    while rows.size:
        actions = np.full(batch.size, -1)
        actions[rows] = moves_of(players, batch.current[rows], batch, rows)
        batch.step(actions)
        rows = rows[batch.endings[rows] == 0]
    return batch.hand_winners
