"""Rate the shipped bots, train exploiters against them, and print or publish the tables of docs/strength.md."""

import argparse
import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor

from benchmarks import page
from benchmarks.exploiters import EXPLOITERS, Exploiter
from benchmarks.measuring import Table
from benchmarks.probes import ROOT
from benchmarks.strength import LONG_HAND, RIVALS, Figure, Pairing, trained_against
from eights_agents._policy import load_weights
from eights_agents._policy.shipped import FOLDER
from eights_env import Rules
from eights_env._rules import PRESETS, presets_for

MATCH, SINGLE = Rules(), Rules(target=None)
SOLVED = "tiny", "small"  # docs/benchmark.md has their figures
BOTH = "Matches", "Single hands"


def _played(pool: Executor, pairings: list[Pairing]) -> Iterator[tuple[Pairing, Figure]]:
    return zip(pairings, pool.map(Pairing.play, pairings), strict=True)


def _met(agent: str, opponent: str) -> str:
    return "yes" if opponent in trained_against(agent) else "no"


def _head_to_head(pool: Executor, rules: Rules, pairs: list[tuple[str, str, int]]) -> Table:
    pairings = [Pairing(agent, opponent, rules, games) for agent, opponent, games in pairs]
    rows = [
        (
            *(f"`{each.agent}`", f"`{each.opponent}`", _met(each.agent, each.opponent), f"{found.games:,}"),
            *(found.won, f"{found.hand_moves:.0f}", f"{found.long_hands:.1f}", f"{found.stalled:.1f}"),
        )
        for each, found in _played(pool, pairings)
    ]
    played = "Bot", "Against", "Trained against", BOTH[rules.target is None]
    return Table((*played, "Won, %", "Moves a hand", f"Over {LONG_HAND}, %", "Stalled, %"), rows)


def default(pool: Executor) -> Table:
    pairs = [
        *(("normal", opponent, 4800) for opponent in ("easy", "watcher", "normal-1")),
        *(("hard", opponent, 4800) for opponent in ("easy", "watcher", "normal")),
        *(("hard", "hard-1", 2000), ("hard", "hard", 400), ("hard-1", "normal", 400)),
    ]
    return _head_to_head(pool, MATCH, pairs)


def hands(pool: Executor) -> Table:
    pairs = [
        *(("easy", "random", 100_000), ("watcher", "easy", 100_000), ("normal", "easy", 20_000)),
        *(("hard", opponent, 10_000) for opponent in ("easy", "watcher", "normal")),
        *(("hard", "search", 400), ("hard", "hard-1", 4000)),
    ]
    return _head_to_head(pool, SINGLE, pairs)


def must_play(pool: Executor) -> Table:
    pairs = [("normal", "easy", 20_000), ("hard", "easy", 20_000), ("hard", "normal", 40_000)]
    return _head_to_head(pool, Rules.preset("must-play", target=None), pairs)


def _in_both(agent: str, opponent: str, matches: int, single_hands: int) -> list[Pairing]:
    return [Pairing(agent, opponent, MATCH, matches), Pairing(agent, opponent, SINGLE, single_hands)]


def rivals(pool: Executor) -> Table:
    names = ["hoarder-20", "hoarder-52", *sorted(path.stem for path in RIVALS.glob("*.safetensors"))]
    pairings = [pairing for name in names for pairing in _in_both("hard", name, 600, 1200)]
    cells = (found.in_one_cell() for _, found in _played(pool, pairings))
    rows = [(f"`{name}`", _met("hard", name), next(cells), next(cells)) for name in names]
    return Table(("`hard` against", "Trained against", "600 matches", "1,200 single hands"), rows)


def exploiters(pool: Executor) -> Table:
    runs = list(pool.map(Exploiter.train, EXPLOITERS))
    pairings = [pairing for run in runs for pairing in _in_both(str(run.policy), "hard", 2000, 4000)]
    cells = (found.in_one_cell() for _, found in _played(pool, pairings))
    rows = [
        (
            *(f"`{each.start}`" if each.start else "scratch", str(each.seed), f"{each.steps / 1e6:.0f} M"),
            *(f"{run.cpu_seconds / 60:.0f}", next(cells), next(cells)),
        )
        for each, run in zip(EXPLOITERS, runs, strict=True)
    ]
    trained = "Exploiter from", "Seed", "Decisions", "CPU-minutes"
    return Table((*trained, "2,000 matches", "4,000 single hands"), rows)


def _tables(sizes: list[int]) -> list[tuple[str, int]]:
    played = [preset for preset in PRESETS if preset not in SOLVED]
    return [(preset, players) for preset in played for players in sizes if preset in presets_for(players)]


def presets(pool: Executor) -> Table:
    games = {2: 2400, 3: 2400, 4: 2400, 6: 24_000}  # skill counts for less at a large table
    pairs = ("normal", "easy"), ("hard", "easy"), ("hard", "normal")
    tables = _tables(list(games))
    pairings = [
        Pairing(*pair, Rules.preset(preset, players=players), games[players])
        for preset, players in tables
        for pair in pairs
    ]
    cells = (found.in_one_cell() for _, found in _played(pool, pairings))
    rows = [(f"`{preset}`", str(players), *(next(cells) for _ in pairs)) for preset, players in tables]
    return Table(("Rules", "Players", *(f"`{one}` against `{other}`" for one, other in pairs)), rows)


def stalls(pool: Executor) -> Table:
    tables, rows = _tables(list(range(2, 9))), []
    for agent, opponent in ("normal", "easy"), ("normal", "normal"), ("hard", "easy"), ("hard", "normal"):
        pairings = [
            Pairing(agent, opponent, Rules.preset(preset, players=players), 1680)
            for preset, players in tables
        ]
        rates = [found.stalled for _, found in _played(pool, pairings)]
        rate, (preset, players) = max(zip(rates, tables, strict=True))
        rows.append((f"`{agent}`", f"`{opponent}`", f"`{preset}`, {players} players", f"{rate:.2f}"))
    return Table(("Bot", "Against", "Worst table", "Hands stalled, %"), rows)


def cost(pool: Executor) -> Table:
    rows = []
    for name in ("normal", "hard"):
        path = FOLDER / f"{name}.safetensors"
        made, size = load_weights(path).training, path.stat().st_size
        steps, minutes = made["steps"] / 1e6, made["cpu_seconds"] / 60
        rows.append((f"`{name}`", f"{size / 1e6:.2f} MB", f"{steps:.0f} M", f"{minutes:.0f}"))
    return Table(("Bot", "File", "Decisions learned from", "CPU-minutes"), rows)


SECTIONS: dict[str, Callable[[Executor], Table]] = {
    section.__name__: section
    for section in (default, hands, must_play, rivals, exploiters, presets, stalls, cost)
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
