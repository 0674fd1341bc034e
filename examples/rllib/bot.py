"""The network that train.py trains, and the bot that plays it. Neither needs Ray."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

from eights_env import observation
from eights_env.cards import NAME_SUIT, NUM_ACTIONS, NUM_CARDS, RANKS

WEIGHTS = "weights.safetensors"


class Network(nn.Module):
    """One small layer scores all 59 actions, so what is learned of one suit or rank holds for all."""

    def __init__(self):
        super().__init__()
        # What each action is: its rank and suit where it has them, and its kind.
        cards = torch.arange(NUM_CARDS)
        self.ranks, self.suits = torch.zeros(NUM_ACTIONS, 13), torch.zeros(NUM_ACTIONS, 4)
        self.ranks[cards, cards // 4] = self.suits[cards, cards % 4] = 1
        self.suits[NAME_SUIT : NAME_SUIT + 4] = torch.eye(4)
        eights = self.ranks[:, RANKS.index("8")].clone()
        self.suits[eights > 0] = 0  # they are wild
        others = torch.eye(NUM_ACTIONS)[:, [*range(NUM_CARDS, NAME_SUIT), -1]]  # draw, pass and call
        self.kinds = torch.column_stack([eights, others])

        self.score = nn.Sequential(nn.Linear(10, 16), nn.Tanh(), nn.Linear(16, 1, bias=False))
        self.value = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 1))
        nn.init.zeros_(self.score[-1].weight)  # it starts uniform over the legal actions

    def forward(self, obs, masks):
        """Logits (n, 59) and values (n,), for float observations (n, observation.SIZE) and masks (n, 59)."""
        hand, sizes, room = (obs[:, observation.SLICES[name]] for name in ("hand", "hand_sizes", "suit_room"))
        ranks, suits, kinds = (table.to(obs.device) for table in (self.ranks, self.suits, self.kinds))
        in_rank, in_suit = hand @ ranks[:NUM_CARDS], hand @ suits[:NUM_CARDS]
        next_room = room[:, 4:8] / sizes[:, 1:2].clamp(min=1)
        position = torch.column_stack([sizes[:, :2] / 4 - 1, in_rank[:, RANKS.index("8")]])
        features = [
            torch.stack([in_rank @ ranks.T / 2, in_suit @ suits.T / 2, next_room @ suits.T], dim=2),
            kinds.expand(len(obs), -1, -1),
            position[:, None].expand(-1, NUM_ACTIONS, -1),
        ]
        logits = self.score(torch.cat(features, dim=2))[..., 0].masked_fill(masks == 0, -1e9)
        summary = torch.column_stack([position, in_suit.sort().values / 2, next_room.mean(dim=1)])
        return logits, self.value(summary)[:, 0]


class Bot:
    """Samples from the policy whose weights lie beside this file."""

    remembers = False
    observation_version = 1  # its network takes eights to be wild, so later rules are refused

    def __init__(self):
        self.network, self.chance = Network(), torch.Generator()
        self.network.load_state_dict(load_file(Path(__file__).with_name(WEIGHTS)))

    def reset(self, seed):
        self.chance.manual_seed(seed)

    def act(self, view):
        return int(self.act_batch(view.observation[None], view.action_mask[None])[0])

    @torch.no_grad()
    def act_batch(self, observations, masks):
        logits, _ = self.network(torch.tensor(observations).float(), torch.tensor(masks))
        return torch.multinomial(logits.softmax(dim=1), 1, generator=self.chance)[:, 0].numpy()
