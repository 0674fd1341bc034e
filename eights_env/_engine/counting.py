"""What a card counter remembers about each seat. All of it but `took` follows from public events alone.

Room. Think of a hand as ordered by when its cards arrived. A seat that draws or passes suggests that nothing
it holds fits, so only cards that arrive later can have that suit or rank. Its *room* for a suit or rank is
how many of its newest cards could have it, if it draws only when stuck. Suits ignore wild cards. A card
played from no room is a *bluff* found out, and clears what was assumed.

Reshuffles. These give certainty: the new stock, the *pool*, is known, so every other card is in a hand.
`may_hold` is the cards that a seat can have got hold of, `fresh` is the most cards of the pool that it can
hold, and `took` is those that it drew itself.
"""

from eights_env._engine.cardsets import ALL_CARDS, hand_size, has, minus, without
from eights_env._engine.primitives import Ints, PackedRules, State, as_index, least, rule, where

# Rooms are packed side by side, a byte for each suit and four bits for each rank. The top bit of each lane is
# spare, so that one subtraction compares them all.
SUIT_LANES = 0x01010101
RANK_LANES = 0x1111111111111
FULL_RANK_ROOM = 7  # stands for the whole hand, however large
MOST_BLUFFS = 7


@rule
def _suits_with_room(rooms: Ints, needed: Ints) -> Ints:
    return ((rooms | SUIT_LANES << 7) - needed * SUIT_LANES) >> 7 & SUIT_LANES


@rule
def _ranks_with_room(rooms: Ints, needed: Ints) -> Ints:
    return ((rooms | RANK_LANES << 3) - least(needed, FULL_RANK_ROOM + 1) * RANK_LANES) >> 3 & RANK_LANES


@rule
def start_counting(g: State, rules: PackedRules) -> None:
    """Reset the counts for a new deal, where only each hand's size is known."""
    g.pool, g.pool2 = rules.pack, rules.pack2
    for seat in range(rules.players):
        size = hand_size(g, seat)
        g.suit_room[seat] = size * SUIT_LANES
        g.rank_room[seat] = least(size, FULL_RANK_ROOM) * RANK_LANES
        g.may_hold[seat] = rules.pack
        g.took[seat] = 0
        g.fresh[seat] = size
        g.bluffs[seat] = 0


@rule
def note_lack(g: State, cards: Ints) -> None:
    """Record that the mover acts as if it held none of these cards, which make up whole ranks."""
    g.rank_room[as_index(g.current)] &= ~cards


@rule
def note_stuck(g: State, ranks: Ints) -> None:
    """Record that the mover acts as if it held neither these ranks nor the suit in force."""
    note_lack(g, ranks)
    g.suit_room[as_index(g.current)] &= ~(0xFF << 8 * g.suit)


@rule
def note_card_taken(g: State, seat: Ints, card: Ints) -> None:
    g.suit_room[seat] += SUIT_LANES
    rooms = g.rank_room[seat] + RANK_LANES
    g.rank_room[seat] = rooms - (rooms >> 3 & RANK_LANES)
    g.may_hold[seat] |= g.pool
    g.took[seat] |= where(g.reshuffles > 0, 1 << card, 0)
    g.fresh[seat] += 1


@rule
def note_card_played(g: State, rules: PackedRules, seat: Ints, card: Ints, cards_left: Ints) -> None:
    suit_rooms, rank_rooms = g.suit_room[seat], g.rank_room[seat]
    for_suit = where(has(rules.wild_cards, card), cards_left + 1, suit_rooms >> 8 * (card & 3) & 0xFF)
    for_rank = rank_rooms >> (card & ~3) & 0xF
    # The card was among the newest `depth`, so every room at least that deep has lost a card.
    depth = where(for_rank == FULL_RANK_ROOM, for_suit, least(for_suit, for_rank))
    still_full = where(cards_left >= FULL_RANK_ROOM, _ranks_with_room(rank_rooms, FULL_RANK_ROOM), 0)
    suit_rooms = suit_rooms - _suits_with_room(suit_rooms, depth)
    rank_rooms = rank_rooms - (_ranks_with_room(rank_rooms, depth) & ~still_full)

    bluffed = depth == 0
    g.suit_room[seat] = where(bluffed, cards_left * SUIT_LANES, suit_rooms)
    g.rank_room[seat] = where(bluffed, least(cards_left, FULL_RANK_ROOM) * RANK_LANES, rank_rooms)
    g.bluffs[seat] = least(g.bluffs[seat] + bluffed, MOST_BLUFFS)
    only_from_pool = has(g.pool2 if rules.pack2 else g.pool, card)
    g.fresh[seat] = least(g.fresh[seat] - only_from_pool, cards_left)


@rule
def _off_the_pile(g: State, rules: PackedRules) -> tuple[Ints, Ints]:
    once, twice = without(rules.pack, rules.pack2, g.discards, g.discards2)
    return minus(once, twice, 1 << g.top)


@rule
def note_reshuffle(g: State, rules: PackedRules) -> None:
    """Update the counts just before the discards replace the empty stock."""
    in_hands, _ = _off_the_pile(g, rules)
    g.pool, g.pool2 = g.discards, g.discards2
    for seat in range(rules.players):
        g.may_hold[seat] &= in_hands
        g.took[seat] = 0
        g.fresh[seat] = 0


@rule
def unseen_by(g: State, rules: PackedRules, seat: Ints) -> tuple[Ints, Ints]:
    """Return the pile of cards that are in the stock or in other hands."""
    once, twice = _off_the_pile(g, rules)
    return without(once, twice, g.hand[seat], g.hand2[seat])


@rule
def held_by_others(g: State, rules: PackedRules, seat: Ints) -> tuple[Ints, Ints]:
    """Return the pile of cards that this seat knows to be in other hands, since they cannot be in the stock."""
    once, twice = unseen_by(g, rules, seat)
    stock, stock2 = minus(g.pool, g.pool2, g.took[seat])
    any_stock = where(g.stock != 0, ALL_CARDS, 0)
    return without(once, twice, stock & any_stock, stock2 & any_stock)
