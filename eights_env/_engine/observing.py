"""What one seat may know, written as an observation or as a game with its secrets removed."""

from types import ModuleType
from typing import Any

from eights_env._engine.cardsets import count, face_down, hand_size
from eights_env._engine.counting import held_by_others
from eights_env._engine.primitives import (
    Bytes,
    Ints,
    PackedRules,
    State,
    as_index,
    least,
    put_bits,
    put_bytes,
    put_copy,
    put_nibbles,
    put_octal,
    rule,
    where,
)
from eights_env._engine.turn import place_of, seat_left
from eights_env.cards import NUM_ACTIONS, NUM_CARDS
from eights_env.observation import NEWEST, SIZE

# Where each part starts. Numba reads a module's constants one by one, but would build a whole tuple for each.
AT: Any = ModuleType("AT")
vars(AT).update({name: part.start for name, part in NEWEST.slices.items()})


@rule
def _put_pile(out: Bytes, start: int, once: Ints, twice: Ints) -> None:
    put_bits(out, start, NUM_CARDS, once ^ twice, twice, 0)


@rule
def _put_seat(g: State, seat: Ints, place: int, out: Bytes) -> None:
    put_bytes(out, AT.hand_sizes + place, 1, hand_size(g, seat))
    put_bytes(out, AT.fresh + place, 1, g.fresh[seat])
    put_bytes(out, AT.bluffs + place, 1, g.bluffs[seat])
    put_bytes(out, AT.suit_room + 4 * place, 4, g.suit_room[seat])
    put_nibbles(out, AT.rank_room + 13 * place, 13, g.rank_room[seat])
    put_octal(out, AT.scores + 6 * place, g.score[seat])


@rule
def _put_seats(g: State, rules: PackedRules, observer: Ints, held: Ints, out: Bytes) -> None:
    _put_seat(g, observer, 0, out)
    seat = seat_left(rules, observer)
    _put_seat(g, seat, 1, out)  # outside the loop, which two players then skip
    anyone = ones = held & g.may_hold[seat]
    several, twos, fours = 0, 0, 0
    for place in range(2, rules.players):
        seat = seat_left(rules, seat)
        _put_seat(g, seat, place, out)
        cards = held & g.may_hold[seat]
        several, anyone = several | anyone & cards, anyone | cards
        if place & 1:
            ones = ones | cards
        if place & 2:
            twos = twos | cards
        if place & 4:
            fours = fours | cards
    put_bits(out, AT.holder, NUM_CARDS, ones & ~several, twos & ~several, fours & ~several)


@rule
def observe(g: State, rules: PackedRules, seat: Ints, out: Bytes, mask: Bytes) -> None:
    """Write a seat's action mask, and its observation in the version that is as wide as `out`."""
    seat = as_index(seat)
    put_copy(out, AT.hand_sizes, SIZE, rules.blank)  # the rules, and zeros for absent seats
    if out.shape[-1] > SIZE:
        put_copy(out, SIZE, out.shape[-1], rules.blank)
    _put_pile(out, AT.hand, g.hand[seat], g.hand2[seat])
    _put_pile(out, AT.discards, g.discards, g.discards2)
    held, held2 = held_by_others(g, rules, seat)
    _put_pile(out, AT.held, held, held2)
    _put_seats(g, rules, seat, held, out)

    # Neighbouring parts go in one write: top_rank to suit, stock_size to fitted, and called to done.
    top, on_turn = g.top, seat == g.current
    put_bits(out, AT.top_rank, 21, 1 << (top >> 2) | 1 << 13 + (top & 3) | 1 << 17 + g.suit, 0, 0)
    put_bytes(
        out,
        AT.stock_size,
        8,
        count(g.stock, g.stock2)
        | place_of(rules, g.current, seat) << 8
        | place_of(rules, g.dealer, seat) << 16
        | (g.direction < 0) * (1 << 24)
        | g.naming << 32
        | g.penalty << 40
        | g.drawn << 48
        | g.fitted * on_turn << 56,
    )
    done = g.winners != 0
    put_bytes(out, AT.called, 4, g.called | g.passes << 8 | least(g.reshuffles, 7) << 16 | done * (1 << 24))
    put_octal(out, AT.moves_left, rules.max_moves - g.moves)
    put_octal(out, AT.hands_left, rules.max_hands - 1 - g.hand_number)
    put_bits(mask, 0, NUM_ACTIONS, g.legal * on_turn, 0, 0)


@rule
def hide_secrets(g: State, rules: PackedRules, observer: Ints) -> None:
    """Erase all that the observer may not know. Its observation stays the same."""
    g.seed = g.key = g.picks = 0
    g.legal *= observer == g.current
    g.fitted *= observer == g.current
    g.stock, g.stock2 = face_down(count(g.stock, g.stock2))
    for seat in range(rules.players):
        once, twice = face_down(hand_size(g, seat))
        g.hand[seat] = where(observer == seat, g.hand[seat], once)
        g.hand2[seat] = where(observer == seat, g.hand2[seat], twice)
        g.took[seat] *= observer == seat
