"""What each public move reveals of its mover's hand, found by playing the moves with the cards face down."""

from collections.abc import Sequence
from functools import lru_cache
from types import SimpleNamespace

import numpy as np
from numpy.typing import NDArray

from eights_env._engine.cardsets import face_down, has, plus
from eights_env._engine.dealing import open_play
from eights_env._engine.jit import kernel
from eights_env._engine.primitives import PackedRules, State, jitable
from eights_env._engine.roles import answering_cards, pack_of
from eights_env._engine.state import STATE, Records, pack_rules
from eights_env._engine.turn import act, fitting_cards, legal_actions
from eights_env._engine.vectorised import unpacked
from eights_env._events import Event
from eights_env._rules import Rules
from eights_env.cards import CALL, DRAW, NUM_CARDS, PASS

WHOLE_HAND = 2 * NUM_CARDS


def clues_in(
    rules: Rules, moves: Sequence[Event], sizes: Sequence[int], top: int, suit: int
) -> list[list[int]]:
    """Return three numbers for each move, given the table before the first. They are 0 but for a draw, pass or
    call.

    playable: the cards that could have been played. A call proves that the mover held one.
    misses: so many of the mover's newest cards were certainly not among them.
    fitting: the cards that would count as fitting if drawn now; none for a penalty.

    `top` acts as a starter does. If it is unknown give -1: then there are no clues before a play.
    """
    clues = np.zeros((len(moves), 3), np.int64)
    if moves:
        public = np.array([(move.seat, move.action, move.drew) for move in moves], np.int64)
        _replay(np.zeros(1, STATE), pack_rules(rules), public, np.array(sizes, np.int64), top, suit, clues)
    listed: list[list[int]] = clues.tolist()
    return listed


@lru_cache(maxsize=4096)
def playable_cards(rules: Rules, top: int, suit: int, cards_held: int, penalty: int = 0) -> int:
    """Return the cards that a mover could play on this table, if it held them."""
    once, twice = face_down(cards_held)
    g = SimpleNamespace(top=top, suit=suit, penalty=penalty, current=0, hand=[once], hand2=[twice])
    return int(_playable(g, unpacked(rules)))


@jitable
def _playable(g: State, rules: PackedRules) -> int:
    return int(answering_cards(g, rules) if g.penalty else fitting_cards(g, rules))


@jitable
def _misses(g: State, rules: PackedRules, action: int, playable: int, most_drawn: int) -> int:
    """Return how many of the mover's newest cards a draw or pass proves to be unplayable."""
    drawn, g.hand[g.current], g.fitted = g.drawn, playable, 0
    if action == PASS:  # the likeliest excuses: nothing to draw, or no draws left
        g.stock, g.discards, g.drawn = 0, 0, most_drawn
    if not has(legal_actions(g, rules), action):
        return WHOLE_HAND
    g.fitted = 1
    return 0 if has(legal_actions(g, rules), action) else int(drawn)


@kernel
def _replay(
    states: Records,
    packed: Records,
    moves: NDArray[np.int64],
    sizes: NDArray[np.int64],
    top: int,
    suit: int,
    clues: NDArray[np.int64],
) -> None:
    g, rules = states[0], packed[0]
    knows_top, first_turn = top >= 0, True  # which may have begun before the first move
    if knows_top:
        open_play(g, rules, top)
        g.suit = suit
    for index in range(len(moves)):
        seat, action, drew = moves[index, 0], moves[index, 1], moves[index, 2]
        if action < 0:  # a forfeit
            break
        size, plays = sizes[seat], action < NUM_CARDS
        g.current = seat
        g.stock, g.stock2 = pack_of(rules)
        if knows_top and action in (DRAW, PASS, CALL):
            g.hand[seat], g.hand2[seat] = face_down(size + 1)
            clues[index, 2] = 0 if g.penalty else fitting_cards(g, rules)
            g.hand[seat], g.hand2[seat] = face_down(size)
            clues[index, 0] = playable = _playable(g, rules)
            if action != CALL:
                clues[index, 1] = _misses(g, rules, action, playable, size - 1 if first_turn else g.drawn)
        once, twice = face_down(size - plays)
        g.hand[seat], g.hand2[seat] = plus(once, twice, 1 << action if plays else 0)
        act(g, rules, action)
        sizes[seat] += drew - plays
        knows_top, first_turn = knows_top or plays, first_turn and (action == CALL or g.drawn > 0)
