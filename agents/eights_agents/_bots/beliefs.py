"""Where the unseen cards probably are, from one observation. Compiled; the network's features build on it."""

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots.batched import Bytes
from eights_agents._bots.reading import place_after, players_in, rank_room, which
from eights_env._engine.api import AT, has, jitable, pack_in, wild_rank
from eights_env.cards import NUM_CARDS

Floats = NDArray[np.float32]

# Rows of a `cards` array (CARD_ROWS, 52): copies of each card, counted or expected.
MINE, UNSEEN, NEXT, NEXT_DRAW = range(4)
CARD_ROWS = 4
# NEXT is the hand of whoever moves next. NEXT_DRAW is what a draw would come from: the stock or, failing
# that, the discards.


@jitable
def fill_beliefs(seen: Bytes, cards: Floats) -> None:
    place = place_after(seen, 1)
    size = max(int(seen[AT.hand_sizes + place]), 1)
    top = 4 * which(seen, AT.top_rank, 13) + which(seen, AT.top_suit, 4)
    pack, decks, wild, in_hands = pack_in(seen), int(seen[AT.decks]), wild_rank(seen), 0
    for other in range(1, players_in(seen)):
        in_hands += seen[AT.hand_sizes + other]

    placed, placed_here, unplaced, loose = 0, 0, 0, 0
    for card in range(NUM_CARDS):
        held, holder = seen[AT.held + card], seen[AT.holder + card]
        unseen = decks * has(pack, card) - seen[AT.hand + card] - seen[AT.discards + card] - (card == top)
        cards[MINE, card], cards[UNSEEN, card] = seen[AT.hand + card], unseen
        placed += held * (holder != 0)
        placed_here += held * (holder == place)
        unplaced += held * (holder == 0)
        loose += unseen - held
    loose_in_hands = max(in_hands - placed - unplaced, 0) / max(loose, 1)

    # A seat caught drawing on purpose says less by its draws.
    trust = 0.97 / (1 + seen[AT.bluffs + place])
    total = 1e-9
    for rank in range(13):
        for_rank = rank_room(seen, place, rank)
        for suit in range(4):
            card = 4 * rank + suit
            room = for_rank if rank == wild else min(for_rank, seen[AT.suit_room + 4 * place + suit])
            held = seen[AT.held + card]
            open_copies = held * (seen[AT.holder + card] == 0) + (cards[UNSEEN, card] - held) * loose_in_hands
            cards[NEXT, card] = open_copies * (1 - trust + room * (trust / size))
            total += cards[NEXT, card]

    scale = max(size - placed_here, 0) / total
    for card in range(NUM_CARDS):
        held, unseen = seen[AT.held + card], cards[UNSEEN, card]
        cards[NEXT, card] = min(cards[NEXT, card] * scale + held * (seen[AT.holder + card] == place), unseen)
        in_stock = max(unseen - max(held, cards[NEXT, card]), 0.0)
        cards[NEXT_DRAW, card] = in_stock if seen[AT.stock_size] else seen[AT.discards + card]
