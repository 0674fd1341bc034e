"""Measure the `skill` dial of the trained bots, and print or publish the table of docs/bots.md."""

import argparse

from benchmarks import page
from benchmarks.measuring import Table
from benchmarks.probes import ROOT
from eights_agents import arena
from eights_env import Rules

SEED = 48_211_907  # for the published deals alone
SKILLS = (0, 0.2, 0.4, 0.6, 0.8, 1)
OPPONENTS = ("random", "easy")


def figures(agent: str, opponent: str, games: int, seed: int, workers: int) -> tuple[str, ...]:
    result = arena.run([agent, opponent], Rules(), games=games, seed=seed, workers=workers)
    won, (low, high) = result.agents[0].win_rate, result.agents[0].interval
    return (
        f"{100 * won:.1f} [{100 * low:.1f}, {100 * high:.1f}]",
        f"{result.moves_per_hand:.0f}",
        f"{100 * result.stalled_hands / result.hands:.1f}",
    )


def curve(bots: list[str], games: int, seed: int, workers: int) -> Table:
    header = ["bot", "skill"]
    for opponent in OPPONENTS:
        header += f"% of {games:,} won against `{opponent}`", "moves a hand", "% stalled"
    rows = []
    for bot in bots:
        for skill in SKILLS:
            cells = [figures(f"{bot}(skill={skill})", each, games, seed, workers) for each in OPPONENTS]
            rows.append((f"`{bot}`", f"{skill:g}", *(cell for each in cells for cell in each)))
    return Table(tuple(header), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bots", nargs="*", default=["normal", "hard"], help="names or weights files")
    parser.add_argument("--games", type=int, default=1000, help="matches for each figure")
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--publish", action="store_true", help="rewrite the table in docs/bots.md")
    options = parser.parse_args()
    table = curve(options.bots, options.games, options.seed, options.workers)
    print(table.markdown())
    if options.publish:
        page.publish({"skill": table}, ROOT / "docs" / "bots.md")


if __name__ == "__main__":
    main()
