"""What an agent would do in a position, and how it would fare."""

import numpy as np

from eights_env import Agent, View
from eights_env.cards import parse_action

BATCH_TRIALS = 200
SINGLE_TRIALS = 20


def move_probabilities(agent: Agent, view: View) -> dict[int, float]:
    """The chance of each legal action, likeliest first.

    They are exact if the agent has `probabilities`. Otherwise they are the frequencies of its choices when
    asked again and again, so give this an instance that is not also playing a match.
    """
    legal = view.legal_actions
    if len(legal) < 2:
        return dict.fromkeys(legal, 1.0)
    if probabilities := getattr(agent, "probabilities", None):
        weights = np.asarray(probabilities(view.observation[None], view.action_mask[None]))[0, list(legal)]
    else:
        choices = _choices(agent, view)
        weights = np.array([choices.count(action) for action in legal])
    if not weights.sum() > 0:
        raise ValueError("the agent chose no legal move")
    shares = (weights.astype(np.float64) / weights.sum()).tolist()
    return dict(sorted(zip(legal, shares, strict=True), key=lambda pair: -pair[1]))


def _choices(agent: Agent, view: View) -> list[int]:
    if act_batch := getattr(agent, "act_batch", None):
        rows = (BATCH_TRIALS, 1)
        return list(act_batch(np.tile(view.observation, rows), np.tile(view.action_mask, rows)))
    return [parse_action(agent.act(view)) for _ in range(SINGLE_TRIALS)]
