"""How much weighting improves the sampled hidden cards, for docs/engine.md: `python -m benchmarks.sampling`."""

import argparse

import numpy as np

from eights_agents import load
from eights_env import Game, Rules, observation

SAMPLES, EVERY = 256, 10  # games sampled in a position, and moves between positions


def brier_score(game: Game, seed: int, weighted: bool) -> float:
    """The squared error of seat 1's hand as seat 0's samples predict it, summed over the cards."""
    truth = observation.read(game.view(1).observation, "hand")
    obs, _ = game.view(0).sample_batch(SAMPLES, seed, weighted).observe(seats=1)
    return float(((observation.read(obs, "hand").mean(axis=0) - truth) ** 2).sum())


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.sampling", description=__doc__)
    parser.add_argument("bot", nargs="?", default="easy", help="who plays both seats")
    parser.add_argument("--hands", type=int, default=600)
    given = parser.parse_args()
    bot, scores = load(given.bot), []
    bot.reset(0)
    for seed in range(given.hands):
        game, moves = Game(Rules(target=None), seed), 0
        while not game.done:
            if (moves := moves + 1) % EVERY == 0:
                scores.append([brier_score(game, seed, weighted) for weighted in (False, True)])
            game.step(bot.act(game.view()))
    plain, weighted = np.mean(scores, axis=0)
    print(f"Brier score in {len(scores):,} positions: {plain:.2f} unweighted, {weighted:.2f} weighted")


if __name__ == "__main__":
    main()
