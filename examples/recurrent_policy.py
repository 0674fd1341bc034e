"""A recurrent policy that enters the arena batched. To keep this short, it learns by copying Normal.

python examples/recurrent_policy.py gru.safetensors
eights arena "examples/recurrent_policy.py:Bot(path=gru.safetensors)" easy
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from eights_agents import load
from eights_agents.policy import feature_names, features
from eights_env import Batch, Rules
from eights_env.cards import NUM_ACTIONS

MEMORY = 64
Bytes = NDArray[np.int8]


class Network(nn.Module):
    """A GRU follows one seat's decisions through a match, and weighs the features of each legal action."""

    def __init__(self) -> None:
        super().__init__()
        position, action = map(len, feature_names())
        self.cell, self.head = nn.GRUCell(position, MEMORY), nn.Linear(MEMORY, action)

    def forward(self, observations: Bytes, masks: Bytes, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (n, 59), and the new memory (n, MEMORY)."""
        inputs = features(observations, masks)
        memory = self.cell(torch.from_numpy(inputs.positions), memory)
        logits = torch.full((len(masks), NUM_ACTIONS), -torch.inf)
        weighted = self.head(memory)[inputs.owners] * torch.from_numpy(inputs.action_features)
        logits[inputs.owners, inputs.actions] = weighted.sum(dim=1)
        return logits, memory


class Bot:
    """Keeps a memory for each slot, which is one seat of one match in progress."""

    def __init__(self, path: str) -> None:
        self.network = Network().requires_grad_(False)
        self.network.load_state_dict(load_file(path))
        self.memory = torch.zeros(0, MEMORY)
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        self.rng = np.random.default_rng(seed)

    def act_batch(
        self, observations: Bytes, masks: Bytes, slots: NDArray[np.int64], starts: NDArray[np.bool_]
    ) -> NDArray[np.int64]:
        """`slots` (n,) say whose decision each row is, and `starts` (n,) mark the first of a match."""
        if (missing := slots.max() + 1 - len(self.memory)) > 0:
            self.memory = torch.cat([self.memory, torch.zeros(missing, MEMORY)])
        rows = torch.tensor(slots)
        self.memory[slots[starts]] = 0
        logits, self.memory[rows] = self.network(observations, masks, self.memory[rows])
        return (logits.numpy() + self.rng.gumbel(size=logits.shape)).argmax(axis=1)  # a sample


def train(updates: int, games: int = 256, steps: int = 16, seed: int = 1) -> Network:
    """Watch Normal play itself, with gradients through `steps` moves at a time."""
    torch.manual_seed(seed)
    network, teacher, batch = Network(), load("normal"), Batch(Rules(), games, seed=seed)
    teacher.reset(seed)
    optimizer = torch.optim.Adam(network.parameters(), 1e-2)
    memory, rows = torch.zeros(games, batch.rules.players, MEMORY), torch.arange(games)
    for _ in range(updates):
        memory, losses = memory.detach(), []
        for _ in range(steps):
            observations, masks = batch.observe()
            movers, actions = (rows, torch.from_numpy(batch.current)), teacher.act_batch(observations, masks)
            logits, remembered = network(observations, masks, memory[movers])
            losses.append(nn.functional.cross_entropy(logits, torch.from_numpy(actions)))
            _, done = batch.step(actions)
            memory = memory.index_put(movers, remembered) * torch.from_numpy(~done)[:, None, None]
        optimizer.zero_grad()
        torch.stack(losses).mean().backward()
        optimizer.step()
    return network


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, help="a new file for the weights")
    parser.add_argument("--updates", type=int, default=300)
    args = parser.parse_args(argv)
    if args.out.exists() or not args.out.parent.is_dir():
        parser.error(f"the weights need a new file in a folder that exists, not {args.out}")
    torch.set_num_threads(1)  # the network is too small to gain from more
    save_file(train(args.updates).state_dict(), args.out)
    print(f"wrote {args.out}")


if __name__ == "__main__":
    main()
