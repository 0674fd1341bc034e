"""What an agent would do in a position, and how it would fare."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_agents._search import Search
from eights_env import Agent, Batch, View
from eights_env._agent import plays_batches, reset_agent
from eights_env.cards import action_text, parse_action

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
    tries = tries_needed(agent)
    if not tries:
        weights = np.asarray(bot.probabilities(view.observation[None], view.action_mask[None]))[
            0, list(legal)
        ]
    else:
        if plays_batches(agent):
            choices = bot.act_batch(
                np.tile(view.observation, (tries, 1)), np.tile(view.action_mask, (tries, 1))
            )
        else:
            choices = [agent.act(view) for _ in range(tries)]
        counts = Counter(map(parse_action, choices))
        if illegal := counts.keys() - set(legal):
            raise ValueError(f"the agent chose {action_text(min(illegal))}, which is not legal")
        weights = np.array([counts[action] for action in legal])
    if not ((weights >= 0).all() and 0 < weights.sum() < math.inf):
        raise ValueError("the agent's probabilities are not a distribution over the legal moves")
    shares = (weights / weights.sum(dtype=np.float64)).tolist()
    return dict(sorted(zip(legal, shares, strict=True), key=lambda pair: -pair[1]))


def tries_needed(agent: Agent) -> int:
    """How often `move_probabilities` asks this agent for a move; 0 if it states its probabilities."""
    # A subclass that overrides only `act` inherits probabilities that are no longer its own.
    if hasattr(agent, "probabilities") and plays_batches(agent) == hasattr(agent, "act_batch"):
        return 0
    return BATCH_TRIALS if plays_batches(agent) else SINGLE_TRIALS


def winning_chance(
    agents: Sequence[Agent], view: View, worlds: int, seed: int | None = None, seconds: float = math.inf
) -> Outlook:
    """Play the hand out in worlds that fit the view, with `agents` by seat.

    Worlds come in rounds that double in size. After two, none is begun that is likely to run past `seconds`.
    """
    if view.done:
        raise ValueError("the match is over")
    rng = np.random.default_rng(seed)
    # A batch costs about as much as its longest hand, so tiny ones only waste time. Search pays by the row.
    first = _FIRST_BATCH if all(plays_batches(one) and not isinstance(one, Search) for one in agents) else 1
    won, played, spent = 0.0, 0, 0.0
    while played < worlds:
        began = time.monotonic()
        size = min(played or first, worlds - played, _LARGEST_ROUND)
        batch = view.sample_batch(size, int(rng.integers(2**63)))
        for agent in agents:
            reset_agent(agent, int(rng.integers(2**31)))
        winners = _hand_winners(batch, agents)
        won += float(((winners >> view.seat & 1) / np.bitwise_count(winners)).sum())
        took = time.monotonic() - began if played else 0.0  # the first round may have had to compile
        played, spent = played + size, spent + took
        if played > first and spent + 2 * took >= seconds:
            break
    chance, pull = won / played, _Z**2 / played
    centre = (chance + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * chance * (1 - chance) + pull**2 / 4) / (1 + pull)
    return Outlook(chance, max(0.0, centre - reach), min(1.0, centre + reach), played)


def _hand_winners(batch: Batch, agents: Sequence[Agent]) -> NDArray[np.int64]:
    """(size,) a bit for each seat that wins the hand in play."""
    playing = np.ones(batch.size, np.bool_)
    while playing.any():
        actions, current = np.full(batch.size, -1), batch.current
        for seat, agent in enumerate(agents):
            rows = np.flatnonzero(playing & (current == seat))
            if rows.size:
                actions[rows] = _moves(agent, batch, rows)
        if (actions[playing] < 0).any():  # the batch would leave the row waiting for ever
            raise ValueError("an agent chose no move")
        batch.step(actions)
        playing &= batch.endings == 0
    return batch._states["hand_winners"].astype(np.int64)


def _moves(agent: Any, batch: Batch, rows: NDArray[np.intp]) -> list[int]:
    if plays_batches(agent):
        return list(agent.act_batch(*batch.observe(rows)))
    return [parse_action(agent.act(batch.game(row).view())) for row in rows.tolist()]
