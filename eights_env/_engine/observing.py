"""What one seat may know, written as an observation or as a game with its secrets removed."""

from collections import namedtuple

from eights_env._engine.cardsets import ALL_CARDS, count, hand_size
from eights_env._engine.counting import held_by_others
from eights_env._engine.primitives import (
    Bytes,
    Ints,
    Options,
    Table,
    least,
    put_all,
    put_bits,
    put_bytes,
    rule,
    where,
)
from eights_env._engine.turn import seat_after
from eights_env.cards import NUM_ACTIONS, NUM_CARDS
from eights_env.observation import SLICES

# Where each part starts, in a form that Numba takes as constants.
AT = namedtuple("AT", SLICES)(*(part.start for part in SLICES.values()))  # type: ignore[misc]


@rule
def _octal(number: Ints) -> Ints:
    """Six octal digits, one to a byte, the most significant in the lowest."""
    pairs = number >> 12 | (number >> 6 & 0o77) << 16 | (number & 0o77) << 32
    return pairs >> 3 & 0x0700070007 | (pairs & 0x0700070007) << 8


@rule
def _nibbles_to_bytes(nibbles: Ints) -> Ints:
    """The lowest eight."""
    word = nibbles & 0xFFFF | (nibbles & 0xFFFF0000) << 16
    word = (word | word << 8) & 0x00FF00FF00FF00FF
    return (word | word << 4) & 0x0F0F0F0F0F0F0F0F


@rule
def _put_pile(out: Bytes, start: int, once: Ints, twice: Ints) -> None:
    put_bits(out, start, NUM_CARDS, once ^ twice, twice, 0)


@rule
def _put_seats(g: Table, rules: Options, observer: Ints, held: Ints, out: Bytes) -> None:
    sizes, fresh, bluffs = 0, 0, 0
    anyone, several, ones, twos, fours = 0, 0, 0, 0, 0
    for place in range(rules.players):
        seat = seat_after(rules, observer, place)
        sizes = sizes | hand_size(g, seat) << 8 * place
        fresh = fresh | g.fresh[seat] << 8 * place
        bluffs = bluffs | g.bluffs[seat] << 8 * place
        put_bytes(out, AT.suit_room + 4 * place, 4, g.suit_room[seat])
        rank_rooms = g.rank_room[seat]
        put_bytes(out, AT.rank_room + 13 * place, 8, _nibbles_to_bytes(rank_rooms))
        put_bytes(out, AT.rank_room + 13 * place + 5, 8, _nibbles_to_bytes(rank_rooms >> 20))
        put_bytes(out, AT.scores + 6 * place, 6, _octal(g.score[seat]))
        if place > 0:
            cards = held & g.may_hold[seat]
            several, anyone = several | anyone & cards, anyone | cards
            ones = ones | cards * (place & 1)
            twos = twos | cards * (place >> 1 & 1)
            fours = fours | cards * (place >> 2)
    put_bits(out, AT.holder, NUM_CARDS, ones & ~several, twos & ~several, fours & ~several)
    put_bytes(out, AT.hand_sizes, 8, sizes)
    put_bytes(out, AT.fresh, 8, fresh)
    put_bytes(out, AT.bluffs, 8, bluffs)


@rule
def observe(g: Table, rules: Options, seat: Ints, out: Bytes, mask: Bytes) -> None:
    """Write a seat's observation and action mask."""
    put_all(out, rules.blank)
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
        | seat_after(rules, g.current, -seat) << 8
        | seat_after(rules, g.dealer, -seat) << 16
        | (g.direction < 0) * (1 << 24)
        | g.naming << 32
        | g.penalty << 40
        | g.drawn << 48
        | g.fitted * on_turn << 56,
    )
    done = g.winners != 0
    put_bytes(out, AT.called, 4, g.called | g.passes << 8 | least(g.reshuffles, 7) << 16 | done * (1 << 24))
    put_bytes(out, AT.moves_left, 6, _octal(rules.max_moves - g.moves))
    put_bytes(out, AT.hands_left, 6, _octal(rules.max_hands - 1 - g.hand_number))
    put_bits(mask, 0, NUM_ACTIONS, g.legal * on_turn, 0, 0)


@rule
def _face_down(size: Ints) -> tuple[Ints, Ints]:
    """A pile of this many cards that says nothing else."""
    return ALL_CARDS >> NUM_CARDS - least(size, NUM_CARDS), (1 << size - least(size, NUM_CARDS)) - 1


@rule
def hide_secrets(g: Table, rules: Options, observer: Ints) -> None:
    """Erase all that the observer may not know. Its observation stays the same."""
    g.seed = g.key = g.picks = 0
    g.legal *= observer == g.current
    g.fitted *= observer == g.current
    g.stock, g.stock2 = _face_down(count(g.stock, g.stock2))
    for seat in range(rules.players):
        once, twice = _face_down(hand_size(g, seat))
        g.hand[seat] = where(observer == seat, g.hand[seat], once)
        g.hand2[seat] = where(observer == seat, g.hand2[seat], twice)
        g.took[seat] *= observer == seat
