"""A network's inputs for observation version 2: version 1's, the pack and its penalty cards, then `control_v2`.

Version 1's columns speak of wild cards and penalty cards, whichever those are. No column names a rank either, so
one network can play many rule sets. Weights files depend on every value here, as in `features_v1`.
"""

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots.batched import Bytes
from eights_agents._bots.reading import top_card
from eights_agents._policy import control_v2, features_v1
from eights_agents._policy.control_v2 import likely_cards, put_control, put_replies
from eights_agents._policy.features_v1 import (
    Table,
    inputs_by,
    list_actions,
    put_action,
    put_position,
    table_in,
    tanh,
)
from eights_agents._policy.inputs import Floats, Inputs
from eights_env._engine.api import (
    AT,
    RANK_CARDS,
    SUIT_CARDS,
    Vector,
    answers_to,
    jitable,
    kernel,
    pack_in,
    penalties_in,
    popcount,
    stacks_in,
)
from eights_env._engine.api import vectors as v
from eights_env.cards import CALL, NAME_SUIT, NUM_CARDS

OBSERVATION_VERSION = 2
# The first columns of `control_v2`'s features.
_POSITION_CONTROL = features_v1.POSITION_WIDTH + 16
_ACTION_CONTROL = features_v1.ACTION_WIDTH + 8
POSITION_WIDTH = _POSITION_CONTROL + control_v2.POSITION_WIDTH
ACTION_WIDTH = _ACTION_CONTROL + control_v2.ACTION_WIDTH
# The critic also gets how the opponent has fared, and what a decision costs.
CRITIC_WIDTH = features_v1.CRITIC_WIDTH + 2


@jitable
def _threat(cards: Vector, penalties: Vector, chosen: int) -> tuple[float, float, float]:
    """Return the sum of the chosen cards' penalties, the largest, and the chance that none of them is there."""
    if not chosen:
        return 0.0, 0.0, 1.0
    copies = v.select(chosen, cards, 0)
    chances = v.minimum(copies, 1)
    return v.total(copies * penalties), v.largest(chances * penalties), v.product(1 - chances)


@jitable
def _put_pack(obs: Bytes, table: Table, attacks: int, answers: int, out: Floats) -> None:
    """Write the columns on the pack, of which `attacks` are the penalty cards and `answers` pass a penalty on."""
    pack, cards, penalties, top = pack_in(obs), table.cards, penalties_in(obs), top_card(obs)
    size, suits = max(popcount(pack), 1), max(popcount(pack & RANK_CARDS << 4 * table.wild), 1)
    stock_share = obs[AT.stock_size] / (size * max(obs[AT.decks], 1))
    at = v.put(out, features_v1.POSITION_WIDTH, (size / NUM_CARDS, suits / 4, 4 * suits / size, stock_share))
    if not attacks:
        return
    at = v.put(out, at, (4 * popcount(attacks) / size, answers != 0, tanh(obs[AT.penalty] / 8)))
    mine, my_largest, _ = _threat(cards.mine, penalties, attacks)
    theirs, their_largest, they_lack = _threat(cards.theirs, penalties, attacks)
    unseen, largest_unseen, _ = _threat(cards.unseen, penalties, attacks)
    at = v.put(out, at, (mine / 8, my_largest / 5, theirs / 8, their_largest / 5, 1 - they_lack))
    playable, _, _ = _threat(cards.mine, penalties, answers_to(attacks, top))
    v.put(out, at, (unseen / 16, largest_unseen / 5, penalties[top] / 5, playable / 5))


@jitable
def _put_attack(obs: Bytes, table: Table, attacks: int, answers: int, action: int, out: Floats) -> None:
    """Write what a lead makes the next player draw, and which penalty cards it lets them play back."""
    penalties = penalties_in(obs)
    if NAME_SUIT <= action < CALL:
        own, follows = 0.0, attacks & SUIT_CARDS << action - NAME_SUIT
    elif action < NUM_CARDS and action >> 2 != table.wild:
        own = penalties[action]
        follows = answers_to(answers if own else attacks, action)
    else:
        return
    theirs, their_largest, they_lack = _threat(table.cards.theirs, penalties, follows)
    mine, _, i_lack = _threat(table.cards.mine, penalties, follows & ~(1 << action))
    at = features_v1.ACTION_WIDTH
    if own:
        pending = own + obs[AT.penalty]
        v.put(out, at, (own / 5, tanh(pending / 8), tanh(pending * they_lack / 8)))
    v.put(out, at + 3, (1 - they_lack, theirs / 5, their_largest / 5, mine / 5, 1 - i_lack))


@kernel
def _fill(
    observations: Bytes,
    masks: Bytes,
    positions: Floats,
    action_features: Floats,
    actions: NDArray[np.int64],
    counts: NDArray[np.int64],
) -> None:
    stop = 0
    for row in range(len(masks)):
        obs, position = observations[row], positions[row]
        start, stop = stop, list_actions(masks[row], actions, stop)
        counts[row], table = stop - start, table_in(obs)
        suits, likely = put_position(obs, table, position), likely_cards(obs, table)
        attacks = table.roles.penalty_cards & pack_in(obs)
        answers = attacks if stacks_in(obs) else 0
        _put_pack(obs, table, attacks, answers, position)
        put_control(obs, table, likely, position, _POSITION_CONTROL)
        for index in range(start, stop):
            action, out = actions[index], action_features[index]
            put_action(obs, table, suits, position, action, out)
            if attacks:
                _put_attack(obs, table, attacks, answers, action, out)
            put_replies(obs, table, likely, action, out, _ACTION_CONTROL)


def featurize(observations: Bytes, masks: Bytes) -> Inputs:
    """Return the inputs for int8 observations (n, version 2's size) and their int8 or bool masks (n, 59)."""
    return inputs_by(_fill, observations, masks, POSITION_WIDTH, ACTION_WIDTH)
