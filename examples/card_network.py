"""A network that reads the raw observation, and shares its weights between all cards.

    eights train --network examples/card_network.py:CardNetwork --out runs/cards --minutes 3
    eights arena "examples/card_network.py:CardNetwork(weights=runs/cards)" easy --set target=none

What it learns about one card holds for the other 51, so it needs far fewer games than a plain MLP does.
"""

import torch
from torch import nn

from eights_env.observation import SLICES

RANKS, SUITS, EIGHT = 13, 4, 6
PER_CARD = "hand", "discards", "held"
# Numbers about the whole table, each with a factor that brings its usual values near 1.
PER_TABLE = {"stock_size": 3, "naming": 1, "penalty": 20, "drawn": 20, "fitted": 1, "reshuffles": 1}


class Mixing(nn.Module):
    """Tells each card about the others of its suit and of its rank, and about the table."""

    def __init__(self, width):
        super().__init__()
        self.own, self.suit, self.rank = (nn.Linear(width, width) for _ in range(3))
        self.table = nn.Linear(3 * width, 2 * width)
        self.spread = nn.Linear(2 * width, width)

    def forward(self, cards, table):
        """`cards` is (n, rank, suit, width), and `table` is (n, 2 * width). Both come back in those shapes."""
        suits, ranks = cards.sum(1) / 4, cards.sum(2) / 2
        table = table + self.table(torch.cat([table, suits.mean(1)], 1)).relu()
        by_suit = self.suit(suits) + self.spread(table)[:, None]
        return (self.own(cards) + by_suit[:, None] + self.rank(ranks)[:, :, None]).relu(), table


class CardNetwork(nn.Module):
    def __init__(self, observation_size, width=16, layers=2):
        super().__init__()
        self.card = nn.Linear(len(PER_CARD) + 5, width)
        self.table = nn.Linear(len(PER_TABLE) + 4, 2 * width)
        self.layers = nn.ModuleList(Mixing(width) for _ in range(layers))
        self.play, self.name_suit = nn.Linear(width, 1), nn.Linear(width, 1)
        self.others = nn.Sequential(nn.Linear(3 * width, 64), nn.ReLU(), nn.Linear(64, 4))

    def forward(self, observations, masks):
        def part(name):
            return observations[:, SLICES[name]]

        # A card's id is 4 * rank + suit, so its row can be laid out by rank and suit.
        hand, *piles = (2 * part(name).view(-1, RANKS, SUITS) for name in PER_CARD)
        playable = masks[:, : RANKS * SUITS].view(-1, RANKS, SUITS).float()
        is_eight = (torch.arange(RANKS, device=hand.device) == EIGHT).float()[:, None]
        in_force = part("suit")[:, None], part("top_rank")[:, :, None]
        columns = torch.broadcast_tensors(hand, *piles, playable, is_eight, hand * is_eight, *in_force)
        cards = self.card(torch.stack(columns, -1)).relu()

        sizes = 104 * part("hand_sizes")[:, :2]  # mine, and the next player's
        numbers = [factor * part(name) for name, factor in PER_TABLE.items()]
        table = self.table(torch.cat([*numbers, sizes / 20, 2 / (1 + sizes)], 1)).relu()

        for layer in self.layers:
            cards, table = layer(cards, table)
        suits = cards.sum(1) / 4
        draw_or_pass, call, value = self.others(torch.cat([table, suits.mean(1)], 1)).split([2, 1, 1], 1)
        logits = self.play(cards).flatten(1), draw_or_pass, self.name_suit(suits).flatten(1), call
        return torch.cat(logits, 1), value.flatten()
