"""A network's inputs for observation version 2: version 1's, the pack and its penalty cards, then `control_v2`.

Version 1's columns speak of wild cards and penalty cards, whichever those are. No column names a rank either, so
one network can play many rule sets. Weights files depend on every detail here, as in `features_v1`.
"""

import math

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots.batched import Bytes
from eights_agents._bots.beliefs import MINE, NEXT, UNSEEN, Floats
from eights_agents._bots.reading import which
from eights_agents._policy import control_v2, features_v1
from eights_agents._policy.control_v2 import describe_control, describe_replies, likely_cards
from eights_agents._policy.features_v1 import describe_decision, inputs_by, put
from eights_agents._policy.inputs import Inputs
from eights_env._engine.api import (
    AT,
    RANK_CARDS,
    SUIT_CARDS,
    answers_to,
    jitable,
    kernel,
    pack_in,
    penalty_in,
    popcount,
    roles_in,
    stacks_in,
    wild_rank,
)
from eights_env.cards import CALL, NAME_SUIT, NUM_CARDS

OBSERVATION_VERSION = 2
# The first columns of `control_v2`'s features.
_POSITION_CONTROL = features_v1.POSITION_WIDTH + 16
_ACTION_CONTROL = features_v1.ACTION_WIDTH + 8
POSITION_WIDTH = _POSITION_CONTROL + control_v2.POSITION_WIDTH
ACTION_WIDTH = _ACTION_CONTROL + control_v2.ACTION_WIDTH
# The critic is also told how the opponent has fared, and what a decision costs.
CRITIC_WIDTH = features_v1.CRITIC_WIDTH + 2


@jitable
def _threat(seen: Bytes, cards: Floats, row: int, chosen: int) -> tuple[float, float, float]:
    """Of a row's beliefs in some penalty cards: their penalties in all, the largest, and the chance of none."""
    total, largest, none = 0.0, 0.0, 1.0
    while chosen:
        card = popcount((chosen & -chosen) - 1)
        chosen &= chosen - 1
        copies, penalty = float(cards[row, card]), penalty_in(seen, card)
        total, largest = total + copies * penalty, max(largest, min(copies, 1.0) * penalty)
        none *= max(1 - copies, 0.0)
    return total, largest, none


@jitable
def _describe_pack(seen: Bytes, cards: Floats, penalties: int, answers: int, out: Floats) -> None:
    pack = pack_in(seen)
    size, suits = max(popcount(pack), 1), max(popcount(pack & RANK_CARDS << 4 * wild_rank(seen)), 1)
    stock_share = seen[AT.stock_size] / (size * max(seen[AT.decks], 1))
    at = put(out, features_v1.POSITION_WIDTH, (size / NUM_CARDS, suits / 4, 4 * suits / size, stock_share))
    at = put(
        out, at, (4 * popcount(penalties) / size, 1.0 if answers else 0.0, math.tanh(seen[AT.penalty] / 8))
    )
    mine, my_largest, _ = _threat(seen, cards, MINE, penalties)
    theirs, their_largest, they_lack = _threat(seen, cards, NEXT, penalties)
    unseen, largest_unseen, _ = _threat(seen, cards, UNSEEN, penalties)
    at = put(out, at, (mine / 8, my_largest / 5, theirs / 8, their_largest / 5, 1 - they_lack))
    top = 4 * which(seen, AT.top_rank, 13) + which(seen, AT.top_suit, 4)
    playable, _, _ = _threat(seen, cards, MINE, answers_to(penalties, top))
    put(out, at, (unseen / 16, largest_unseen / 5, penalty_in(seen, top) / 5, playable / 5))


@jitable
def _describe_attack(
    seen: Bytes, cards: Floats, penalties: int, answers: int, action: int, out: Floats
) -> None:
    """What a lead makes the next player draw, and which penalty cards it lets them play back."""
    if NAME_SUIT <= action < CALL:
        own, follows = 0, penalties & SUIT_CARDS << action - NAME_SUIT
    elif action < NUM_CARDS and action >> 2 != wild_rank(seen):
        own = penalty_in(seen, action)
        follows = answers_to(answers if own else penalties, action)
    else:
        return
    pending = own and own + seen[AT.penalty]
    theirs, their_largest, they_lack = _threat(seen, cards, NEXT, follows)
    mine, _, i_lack = _threat(seen, cards, MINE, follows & ~(1 << action))
    at = put(
        out, features_v1.ACTION_WIDTH, (own / 5, math.tanh(pending / 8), math.tanh(pending * they_lack / 8))
    )
    put(out, at, (1 - they_lack, theirs / 5, their_largest / 5, mine / 5, 1 - i_lack))


@kernel
def _fill(
    observations: Bytes,
    masks: Bytes,
    positions: Floats,
    action_features: Floats,
    actions: NDArray[np.int64],
    cards: Floats,
    sums: Floats,
    suits: Floats,
) -> None:
    filled = 0
    for row in range(len(masks)):
        seen, out, first = observations[row], positions[row], filled
        filled = describe_decision(seen, masks[row], out, action_features, actions, first, cards, sums, suits)
        penalties = roles_in(seen).penalty_cards & pack_in(seen)
        answers = penalties if stacks_in(seen) else 0
        _describe_pack(seen, cards, penalties, answers, out)
        for index in range(first, filled if penalties else first):
            _describe_attack(seen, cards, penalties, answers, actions[index], action_features[index])
        likely = likely_cards(seen, cards)
        pile = describe_control(seen, cards, likely, out, _POSITION_CONTROL)
        for index in range(first, filled):
            describe_replies(
                seen, cards, likely, pile, actions[index], action_features[index], _ACTION_CONTROL
            )


def featurize(observations: Bytes, masks: Bytes) -> Inputs:
    """The inputs for observations (n, version 2's size) whose masks (n, 59) each allow something."""
    return inputs_by(_fill, observations, masks, POSITION_WIDTH, ACTION_WIDTH)
