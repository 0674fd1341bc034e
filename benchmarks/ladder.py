"""Rate the shipped bots, train exploiters against them, and print or publish the tables of docs/strength.md."""

import argparse
import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor

from benchmarks import page
from benchmarks.exploiters import EXPLOITERS, Exploiter
from benchmarks.measuring import Table
from benchmarks.probes import ROOT
from benchmarks.strength import LONG_HAND, RIVALS, Figure, Pairing
from eights_env import Rules
from eights_env._rules import PRESETS, presets_for

MATCH, SINGLE, NO_RESHUFFLE = Rules(), Rules(target=None), Rules.preset("no-reshuffle", target=None)
BOTH = "1,000 matches", "2,000 single hands"
SOLVED = "tiny", "small"  # docs/benchmark.md has their figures


def _played(pool: Executor, pairings: list[Pairing]) -> Iterator[tuple[Pairing, Figure]]:
    return zip(pairings, pool.map(Pairing.play, pairings), strict=True)


def _head_to_head(pool: Executor, pairings: list[Pairing]) -> Table:
    rows = []
    for each, found in _played(pool, pairings):
        against = f"{each.rules.players - 1} " * (each.rules.players > 2) + f"`{each.opponent}`"
        lengths = f"{found.hand_moves:.0f}", f"{found.long_hands:.1f}", f"{found.stalled:.1f}"
        rows.append((f"`{each.agent}`", against, f"{found.games:,}", found.won, *lengths))
    played = "Matches" if pairings[0].rules.target else "Hands"
    return Table(
        (
            "Bot",
            "Against",
            played,
            "Won, %",
            "Moves a hand",
            f"Hands over {LONG_HAND} moves, %",
            "Stalled, %",
        ),
        rows,
    )


def default(pool: Executor) -> Table:
    pairings = [
        *(Pairing("normal", opponent, MATCH, 4800) for opponent in ("easy", "watcher")),
        *(Pairing("hard", opponent, MATCH, 4800) for opponent in ("easy", "watcher", "normal")),
        *(Pairing("hard", "normal", Rules(players=players), 4800) for players in (3, 4)),
        Pairing("hard", "hard", MATCH, 200),
    ]
    return _head_to_head(pool, pairings)


def no_reshuffle(pool: Executor) -> Table:
    opponents = "easy", "normal-1.1", "hard-1.1", "panel-1"
    return _head_to_head(pool, [Pairing("hard", opponent, NO_RESHUFFLE, 20_000) for opponent in opponents])


def _in_both(agent: str, opponent: str) -> list[Pairing]:
    return [Pairing(agent, opponent, MATCH, 1000), Pairing(agent, opponent, SINGLE, 2000)]


def rivals(pool: Executor) -> Table:
    names = ["hoarder-52", "hard-1.1", "hard-1", *RIVALS, "self-play"]
    pairings = [pairing for name in names for pairing in _in_both("hard", name)]
    cells = (found.in_one_cell() for _, found in _played(pool, pairings))
    return Table(("`hard` against", *BOTH), [(f"`{name}`", next(cells), next(cells)) for name in names])


def exploiters(pool: Executor) -> Table:
    rows, runs = [], list(pool.map(Exploiter.train, EXPLOITERS))
    for each, run in zip(EXPLOITERS, runs, strict=True):
        pairings = _in_both(str(run.policy), "hard")
        if each.preset != "classic":
            pairings = [pairings[1]._replace(rules=NO_RESHUFFLE, games=20_000)]
        cells = ["", *(found.in_one_cell() for _, found in _played(pool, pairings))][-2:]
        start = f"`{each.start}`" if each.start else "scratch"
        rows.append((f"`{each.preset}`", start, f"{run.cpu_seconds / 60:.0f}", *cells))
    return Table(("Rules", "Exploiter from", "CPU-minutes", "Matches", "Single hands"), rows)


def _tables(sizes: list[int]) -> list[tuple[str, int]]:
    played = [preset for preset in PRESETS if preset not in SOLVED]
    return [(preset, players) for preset in played for players in sizes if preset in presets_for(players)]


def presets(pool: Executor) -> Table:
    games = {2: 2400, 3: 2400, 4: 2400, 6: 7200}  # skill counts for less at a large table
    agents, tables = ("normal", "hard", "hard-1.1"), _tables(list(games))
    pairings = [
        Pairing(agent, "normal-1.1", Rules.preset(preset, players=players), games[players])
        for preset, players in tables
        for agent in agents
    ]
    cells = (found.in_one_cell() for _, found in _played(pool, pairings))
    rows = [(f"`{preset}`, {players}", *(next(cells) for _ in agents)) for preset, players in tables]
    return Table(("Rules, players", *(f"`{agent}`" for agent in agents)), rows)


def stalls(pool: Executor) -> Table:
    tables, rows = _tables([5, 7, 8]), []
    for agent, opponent in ("normal", "easy"), ("hard", "easy"), ("hard", "normal"):
        pairings = [
            Pairing(agent, opponent, Rules.preset(preset, players=players), 1680)
            for preset, players in tables
        ]
        rates = [found.stalled for _, found in _played(pool, pairings)]
        rate, (preset, players) = max(zip(rates, tables, strict=True))
        rows.append((f"`{agent}`", f"`{opponent}`", f"`{preset}`, {players} players", f"{rate:.2f}"))
    return Table(("Bot", "Against", "Worst table", "Hands stalled, %"), rows)


SECTIONS: dict[str, Callable[[Executor], Table]] = {
    section.__name__: section for section in (default, no_reshuffle, rivals, exploiters, presets, stalls)
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.ladder", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--workers", type=int, help="processes; one for each core by default")
    parser.add_argument("--publish", action="store_true", help="rewrite the tables in docs/strength.md")
    given = parser.parse_args()
    if unknown := [name for name in given.sections if name not in SECTIONS]:
        parser.error(f"unknown section {unknown[0]!r}; there are {', '.join(SECTIONS)}")
    with ProcessPoolExecutor(given.workers, multiprocessing.get_context("spawn")) as pool:
        for name in given.sections or SECTIONS:
            table = SECTIONS[name](pool)
            print(f"\n{name}\n{table.markdown()}", flush=True)
            if given.publish:
                page.publish({name: table}, ROOT / "docs" / "strength.md")


if __name__ == "__main__":
    main()
