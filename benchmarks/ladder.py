"""Rate the shipped bots, train exploiters against them, and print or publish the tables of docs/strength.md."""

import argparse
import hashlib
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import eights_train
from benchmarks import page
from benchmarks.measuring import Table
from benchmarks.probes import ROOT
from eights_agents import arena, load
from eights_agents._bots import Hoarder
from eights_agents._policy import PolicyAgent, load_weights
from eights_agents._policy.shipped import FOLDER
from eights_env import Rules
from eights_env._rules import PRESETS, presets_for

SEED = 73_190_468  # for the published deals alone: take a new one if its results ever shape a recipe
EXPLOITER_SEED = 20_261_225
SINGLE = Rules(target=None)
RIVALS = Path(__file__).with_name("rivals")
HOARDER_DEPTHS = (10, 15, 20, 25, 30, 52)
# A copy of the victim starts level with it, and the usual rate and discount would only undo that.
FROM_A_COPY = {
    "learning_rate": [4e-4, 3e-5],
    "entropy": [0.008, 0.003],
    "discount": 1,
    "rollout": 65_536,
    "minibatch": 4096,
}


class Exploiter(NamedTuple):
    victim: str
    minutes: float
    start: str | None = None  # one of RIVALS, or a shipped bot


EXPLOITERS = (
    Exploiter("hard", 15),
    Exploiter("hard", 15, "hoarder"),
    Exploiter("hard", 15, "hard"),
    Exploiter("easy", 2),
    Exploiter("normal", 2),
)


class Match(NamedTuple):
    """One agent, with the opponent in every other seat."""

    agent: str
    opponent: str
    rules: Rules
    games: int


def _agent(name: str) -> Any:
    if name.startswith("hoarder-"):
        return Hoarder(int(name.removeprefix("hoarder-")))
    rival = RIVALS / f"{name}.safetensors"
    return rival if rival.exists() else name


def _play(match: Match) -> arena.Result:
    others = [_agent(match.opponent) for _ in range(match.rules.players - 1)]
    return arena.run([_agent(match.agent), *others], match.rules, match.games, SEED)


def _rate(result: arena.Result) -> str:
    low, high = result.agents[0].interval
    return f"{100 * result.agents[0].win_rate:.1f} [{100 * low:.1f}, {100 * high:.1f}]"


def _summary(result: arena.Result) -> tuple[str, str, str]:
    return f"{result.games:,}", _rate(result), f"{100 * result.stalled_hands / result.hands:.1f}"


def _head_to_head(pool: Executor, matches: list[Match]) -> Table:
    rows = [
        (f"`{match.agent}`", f"`{match.opponent}`", *_summary(result))
        for match, result in zip(matches, pool.map(_play, matches), strict=True)
    ]
    return Table(("Bot", "Against", "Hands", "Won, %", "Stalled, %"), rows)


def default(pool: Executor) -> Table:
    pairs = [
        *(("normal", "easy", 4800), ("hard", "easy", 4800), ("hard", "watcher", 4800)),
        *(("hard", "normal", 4800), ("hard", "hard", 400), ("hard-1", "easy", 400), ("hard", "hard-1", 400)),
    ]
    played = [Match(agent, opponent, Rules(), games) for agent, opponent, games in pairs]
    rows = [
        (f"`{match.agent}`", f"`{match.opponent}`", *_summary(result), f"{result.moves_per_hand:.0f}")
        for match, result in zip(played, pool.map(_play, played), strict=True)
    ]
    return Table(("Bot", "Against", "Matches", "Won, %", "Hands stalled, %", "Moves a hand"), rows)


def ladder(pool: Executor) -> Table:
    pairs = [
        *(("easy", "uniform", 20_000), ("easy", "random", 100_000), ("watcher", "easy", 100_000)),
        *(("normal", "easy", 20_000), ("normal", "watcher", 20_000), ("hard", "easy", 10_000)),
        *(
            ("hard", "watcher", 10_000),
            ("hard", "normal", 10_000),
            ("hard", "search", 600),
            ("hard", "hard", 2000),
        ),
    ]
    return _head_to_head(pool, [Match(agent, opponent, SINGLE, games) for agent, opponent, games in pairs])


def rivals(pool: Executor) -> Table:
    trained = sorted(path.stem for path in RIVALS.glob("*.safetensors"))
    names = ["uniform", "random", *(f"hoarder-{depth}" for depth in HOARDER_DEPTHS), *trained]
    return _head_to_head(pool, [Match("hard", name, SINGLE, 2000) for name in names])


def _everywhere(pool: Executor, single_hands: bool, games: dict[int, int]) -> Table:
    """`games` is by the number of players: skill counts for less at a large table, and takes more to see."""
    pairs = ("normal", "easy"), ("hard", "easy"), ("hard", "normal")
    target = {"target": None} if single_hands else {}
    tables = [(preset, players) for preset in PRESETS for players in games if preset in presets_for(players)]
    matches = [
        Match(*pair, Rules.preset(preset, players=players, **target), games[players])
        for preset, players in tables
        for pair in pairs
    ]
    rates = map(_rate, pool.map(_play, matches))
    rows = [
        (f"`{preset}`", str(players), f"{100 / players:.1f}", *(next(rates) for _ in pairs))
        for preset, players in tables
    ]
    return Table(
        ("Rules", "Players", "Fair share, %", *(f"`{one}` against `{other}`" for one, other in pairs)), rows
    )


def hands(pool: Executor) -> Table:
    return _everywhere(pool, single_hands=True, games={2: 12_000, 3: 12_000, 4: 12_000, 6: 60_000})


def matches(pool: Executor) -> Table:
    return _everywhere(pool, single_hands=False, games={2: 4800, 3: 4800, 4: 4800, 6: 36_000})


def exploit(exploiter: Exploiter) -> tuple[str, ...]:
    """What `eights exploit` does. Its run is kept, and used again for as long as the victim is the same."""
    victim, name = load(exploiter.victim), f"{exploiter.victim}-from-{exploiter.start or 'scratch'}"
    if isinstance(victim, PolicyAgent):
        first_layer = victim.weights.network_for(SINGLE).tensors["first.weight"]
        name += "-" + hashlib.sha256(first_layer.tobytes()).hexdigest()[:8]
    start = exploiter.start and _agent(exploiter.start)
    if isinstance(start, Path):
        start = os.path.relpath(start)
    settings = FROM_A_COPY if exploiter.start == exploiter.victim else {}
    out = ROOT / "runs" / "exploiters" / name
    found = eights_train.exploit(
        exploiter.victim,
        out=out,
        minutes=exploiter.minutes,
        settings=settings,
        start=start,
        seed=EXPLOITER_SEED,
        cores=1,
        resume=(out / "run.json").exists(),
    )
    trained = (
        f"`{exploiter.start}`" if exploiter.start else "scratch",
        f"{exploiter.minutes:g}",
        f"{found.steps / 1e6:.0f} M",
    )
    return f"`{exploiter.victim}`", *trained, *_summary(found.result)


def exploiters(pool: Executor) -> Table:
    header = "Victim", "From", "CPU-minutes", "Decisions", "Hands", "Exploiter won, %", "Stalled, %"
    return Table(header, list(pool.map(exploit, EXPLOITERS)))


def cost(pool: Executor) -> Table:
    rows = []
    for name in ("normal", "hard"):
        path = FOLDER / f"{name}-1.safetensors"
        made = load_weights(path).training
        steps, seconds = made["steps"], made["cpu_seconds"]
        size, rate = f"{path.stat().st_size / 1e6:.2f} MB", f"{round(steps / seconds, -3):,.0f}"
        rows.append((f"`{name}`", size, f"{steps / 1e6:.0f} M", f"{seconds / 60:.0f}", rate))
    return Table(("Bot", "File", "Decisions learned from", "CPU-minutes", "Decisions a CPU-second"), rows)


SECTIONS: dict[str, Callable[[Executor], Table]] = {
    section.__name__: section for section in (default, ladder, rivals, exploiters, hands, matches, cost)
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.ladder", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--publish", action="store_true", help="rewrite the tables in docs/strength.md")
    given = parser.parse_args()
    if unknown := [name for name in given.sections if name not in SECTIONS]:
        parser.error(f"unknown section {unknown[0]!r}; there are {', '.join(SECTIONS)}")
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for name in given.sections or SECTIONS:
            table = SECTIONS[name](pool)
            print(f"\n{name}\n{table.markdown()}", flush=True)
            if given.publish:
                page.publish({name: table}, ROOT / "docs" / "strength.md")


if __name__ == "__main__":
    main()
