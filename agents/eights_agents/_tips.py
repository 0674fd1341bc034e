"""The heuristic's choice, compiled. Each tip adds to the merit of an action; chance breaks ties."""

import numpy as np
from numpy.typing import NDArray

from eights_agents import _reading
from eights_agents._batched import Bytes
from eights_agents._reading import fewest_cards, place_after, rank_points, suit_length
from eights_env._engine.cardsets import EIGHT
from eights_env._engine.chance import below, random_word
from eights_env._engine.jit import helper, kernel
from eights_env._engine.observing import AT
from eights_env.cards import CALL, DRAW, NAME_SUIT, NUM_CARDS, PASS

# Merits, in units of one card of suit length.
_KEPT_EIGHT = -100.0
_VOID = 6.0  # for leading a suit that the next player surely lacks
_PER_POINT = 0.05  # for a dumped card
_ATTACK = 3.0  # for a draw-two or skip against a player about to go out
_ABOUT_TO_GO_OUT = 2  # cards


@helper
def _chance_of_void(seen: Bytes, place: int, suit: int) -> float:
    """Roughly: each card that could be of the suit has one chance in four."""
    known = 0
    for card in range(suit, NUM_CARDS, 4):
        known += seen[AT.holder + card] == place and card >> 2 != EIGHT
    if known or (seen[AT.stock_size] == 0 and seen[AT.players] == 2):
        return 0.0 if known else 1.0
    return float(0.6 ** seen[AT.suit_room + 4 * place + suit])


@helper
def _suit_merit(seen: Bytes, suit: int, by_length: bool, watch: bool) -> float:
    merit = float(suit_length(seen, AT.hand, suit)) if by_length else 0.0
    return merit + _VOID * _chance_of_void(seen, place_after(seen, 1), suit) if watch else merit


@helper
def _card_merit(
    seen: Bytes, card: int, keep_eights: bool, longest_suit: bool, watch: bool, dump: bool
) -> float:
    rank = card >> 2
    if rank == EIGHT and keep_eights:
        return _KEPT_EIGHT
    merit = _suit_merit(seen, card & 3, longest_suit, watch)
    if dump and fewest_cards(seen) <= _ABOUT_TO_GO_OUT:
        merit += _PER_POINT * rank_points(seen, rank)
    attacks = rank + 1 == seen[AT.draw_two_rank] or rank + 1 == seen[AT.skip_rank]
    if attacks and seen[AT.hand_sizes + place_after(seen, 1)] <= _ABOUT_TO_GO_OUT:
        merit += _ATTACK
    return merit


@kernel(_reading)
def choose(
    observations: Bytes,
    masks: Bytes,
    keep_eights: bool,
    longest_suit: bool,
    watch: bool,
    dump: bool,
    hoard: int,
    key: int,
    actions: NDArray[np.int64],
) -> None:
    for row in range(len(masks)):
        seen, mask = observations[row], masks[row]
        hoards = seen[AT.hand_sizes] < hoard and seen[AT.stock_size] > 0 and seen[AT.reshuffles] == 0
        if mask[CALL] or (hoards and mask[DRAW]):
            actions[row] = CALL if mask[CALL] else DRAW
            continue
        chosen, best = DRAW if mask[DRAW] else PASS if mask[PASS] else -1, -np.inf
        for action in range(CALL):
            if not mask[action] or action in (DRAW, PASS):
                continue
            if action < NUM_CARDS:
                merit = _card_merit(seen, action, keep_eights, longest_suit, watch, dump)
            else:
                merit = _suit_merit(seen, action - NAME_SUIT, True, watch)
            merit += 1e-6 * below(random_word(key, 64 * row + action), 1000)
            if merit > best:
                chosen, best = action, merit
        actions[row] = chosen
