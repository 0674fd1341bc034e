"""Rate a bot against the built-in ones, in one small table: python examples/gauntlet.py runs/first"""

import argparse

from eights_agents import arena
from eights_env import InputError, Rules

PANEL = ("random", "easy", "normal", "hard")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", help="anything that `eights arena` takes")
    parser.add_argument("--games", type=int, default=2000, help="against each opponent")
    parser.add_argument("--seed", type=int)
    options = parser.parse_args(arguments)
    games = options.games * len(PANEL)
    try:
        result = arena.run([options.agent], Rules(target=None), games, options.seed, against=PANEL)
    except InputError as error:
        parser.error(str(error))

    if result.forfeits:
        print(f"{result.forfeits:,} games were lost by forfeit; `eights check` says why.")
    print(f"\n{options.agent} in {result.games:,} single hands of the classic game, seed {result.seed}\n")
    print("against   it wins   95% interval")
    for name, (share, low, high) in zip(PANEL, result.head_to_head[0][1:], strict=True):
        print(f"{name:<9} {share:>7.1%}   {low:.1%} to {high:.1%}")
    return result


if __name__ == "__main__":
    main()
