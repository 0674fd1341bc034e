"""What each event says about the cards that its mover held."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from types import SimpleNamespace
from typing import NamedTuple

from eights_env._engine import turn
from eights_env._engine.state import FREE, NEVER, pack_rules
from eights_env._engine.vectorised import unpack_rules
from eights_env._events import Event
from eights_env._rules import Rules
from eights_env.cards import NAME_SUIT, NUM_CARDS

WHOLE_HAND = 2 * NUM_CARDS

unpacked = lru_cache(maxsize=256)(lambda rules: unpack_rules(pack_rules(rules)))


class Clue(NamedTuple):
    """A draw or a pass suggests that the mover held nothing `playable`; a call proves the opposite."""

    playable: int = 0  # cards; none if the event says nothing
    misses: int = 0  # so many of the mover's newest cards were certainly not among them
    fitting: int = 0  # the cards that would count as fitting if drawn now; none for a penalty


@lru_cache(maxsize=4096)
def fitting_cards(finish_on_eight: bool, top: int, suit: int, cards_held: int) -> int:
    hand = (1 << min(cards_held, NUM_CARDS)) - 1
    g = SimpleNamespace(top=top, suit=suit, current=0, hand=[hand], hand2=[0])
    return int(turn.fitting_cards(g, SimpleNamespace(finish_on_eight=finish_on_eight)))


def clues_in(
    rules: Rules, moves: Sequence[Event], sizes: Sequence[int], top: int, suit: int, penalised: bool
) -> Iterator[Clue]:
    """A clue for each move, given the table before the first.

    They may begin in the middle of a turn. `top` is -1 if unknown: then there are no clues before a play.
    """
    packed, sizes = unpacked(rules), list(sizes)
    forced = packed.voluntary_draw == NEVER
    drawn, saw_turn_begin = 0, False
    for move in moves:
        playable = fitting = misses = 0
        if top >= 0 and move.kind in ("draw", "pass", "call"):
            if penalised:
                playable = packed.draw_two_cards
            else:
                playable = fitting_cards(rules.finish_on_eight, top, suit, sizes[move.seat])
                fitting = fitting_cards(rules.finish_on_eight, top, suit, sizes[move.seat] + 1)
            if move.kind != "call" and packed.voluntary_draw != FREE:
                # With draws to spare, a pass means that there was nothing to draw, and so nothing to play.
                spare = packed.draw_limit > (drawn if saw_turn_begin else sizes[move.seat] - 1)
                misses = WHOLE_HAND if forced or (move.kind == "pass" and spare) else drawn
        yield Clue(playable, misses, fitting)

        sizes[move.seat] += move.drew - (move.kind == "play")
        if move.kind == "draw" and not penalised and top >= 0:
            drawn += 1
        elif move.kind != "call":
            drawn, saw_turn_begin, penalised = 0, True, False
        if move.kind == "play":
            top, suit, penalised = (
                move.action,
                move.action & 3,
                bool(packed.draw_two_cards >> move.action & 1),
            )
        elif move.kind == "suit":
            suit = move.action - NAME_SUIT
