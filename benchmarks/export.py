"""Measure the levels and the exported module, and print or publish the tables of docs/export.md."""

import argparse
import json
import statistics
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import page
from benchmarks.measuring import Table, figure
from benchmarks.probes import ROOT
from eights_agents import export, load
from eights_agents._bots.batched import prune_masks
from eights_agents._export.folder import _facts
from eights_agents.arena._running import run_in_units
from eights_env import Game, Rules, View, observation

SEED = 73_019_442  # for the published deals alone
SEATS = (2, 3, 4, 6)
LEVELS = [
    *(
        (level, "classic")
        for level in ("normal(skill=0)", "normal(skill=0.3)", "easy", "normal(skill=0.7)", "normal")
    ),
    *((level, "classic") for level in ("hard(skill=0.5)", "hard(skill=0.75)", "hard")),
    ("hard", "must-play"),
]
LEFT_OUT = [(), ("scores",), ("events",), ("events", "discards", "stock_size")]
PROCESSES = 5  # of Node, for each time

_TIMING = """
import { readFileSync } from "node:fs";
const seconds = () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6;
const [play, long] = JSON.parse(readFileSync(0));
let start = seconds();
const bot = new (await import("./eights.js")).Bot({ seed: 1 });
const loading = seconds() - start;
let events = [];
const each = (turns) => {
  start = seconds();
  for (const { events_from, ...facts } of turns) {
    events = [...events.slice(0, events_from), ...facts.events];
    bot.move({ ...facts, events });
  }
  return (seconds() - start) / turns.length;
};
console.log(JSON.stringify([loading, each(play.slice(0, 100)), each(play.slice(100)), each(long)]));
"""


def without(observations: np.ndarray, left_out: tuple[str, ...]) -> np.ndarray:
    """Return the observations (n, size) that the module makes when it is not given some facts.

    A test holds the two equal. Playing from these is much faster than asking Node.
    """
    obs, at = observations.copy(), observation.SLICES
    if "scores" in left_out:
        obs[:, at["scores"]] = 0
    if "events" not in left_out:
        return obs

    def read(name: str) -> np.ndarray:
        return obs[:, at[name]]

    if "stock_size" in left_out:
        obs[:, at["stock_size"]] += read("discards").sum(axis=1, keepdims=True)
    for name in ("bluffs", "drawn", "fitted", "called", "passes", "reshuffles", *{"discards"} & {*left_out}):
        obs[:, at[name]] = 0
    sizes = read("hand_sizes")
    obs[:, at["fresh"]], obs[:, at["suit_room"]] = sizes, sizes.repeat(4, axis=1)
    obs[:, at["rank_room"]], obs[:, at["moves_left"]] = sizes.clip(0, 7).repeat(13, axis=1), read("max_moves")
    top = (read("top_rank")[:, :, None] * read("top_suit")[:, None]).reshape(-1, 52)
    unseen = read("decks") - read("hand") - read("discards") - top
    obs[:, at["held"]] = unseen * (read("stock_size") == 0) * ("discards" not in left_out)
    obs[:, at["holder"]] = (read("held") > 0) & (read("players") == 2)
    return obs


class Uninformed:
    """A trained bot that is not told some facts. It needs a whole pack."""

    remembers, side_by_side = False, True

    def __init__(self, name: str, left_out: tuple[str, ...]) -> None:
        self._bot, self._left_out = load(name), left_out

    def reset(self, seed: int | None = None) -> None:
        self._bot.reset(seed)

    def act(self, view: View) -> int:
        return int(self.act_batch(view.observation[None], view.action_mask[None])[0])

    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        masks = prune_masks(masks, only_when_stuck="discards" in self._left_out)  # as the module does
        return self._bot.act_batch(without(observations, self._left_out), masks)


def _cell(one: object, others: str, rules: Rules, games: int) -> str:
    """Return one agent's wins against a table of another, the moves in a hand, and the share that stalled."""
    # One batch holds every match, since each batch ends with many small steps for its longest ones.
    result = run_in_units([one, *[others] * (rules.players - 1)], rules, games, SEED, games, workers=1)
    if result.forfeits:
        raise RuntimeError(result.warnings)
    won, (low, high) = result.agents[0].win_rate, result.agents[0].interval
    cell = f"**{100 * won:.1f}** ±{100 * max(won - low, high - won):.1f} ({result.moves_per_hand:.0f})"
    stalled = result.stalled_hands / result.hands
    return f"{cell}, {stalled:.0%} stall" if stalled >= 0.01 else cell


def levels(games: int) -> Table:
    rows = []
    for level, preset in LEVELS:
        cells = [_cell("watcher", level, Rules.preset(preset, players=seats), games) for seats in SEATS]
        rows.append((f"`{level}`" + f", under `{preset}`" * (preset != "classic"), *cells))
    return Table((f"`watcher`, in {games:,} matches against", *(f"{seats} seats" for seats in SEATS)), rows)


def facts(games: int) -> Table:
    tables, rows = [("normal", 2), ("hard", 2), ("hard", 4)], []
    for left_out in LEFT_OUT:
        cells = [_cell(Uninformed(bot, left_out), "watcher", Rules(players=n), games) for bot, n in tables]
        rows.append((", ".join(f"`{name}`" for name in left_out) or "nothing", *cells))
    return Table((f"Left out, in {games:,} matches", *(f"`{bot}`, {n} seats" for bot, n in tables)), rows)


def _messages(views: list[View]) -> list[dict[str, object]]:
    """Return the facts of each view with only its new events, so that Node holds each event once, as a game does."""
    messages, last = [], list[object]()
    for facts in map(_facts, views):
        events = facts["events"]
        known = len(last) if events[: len(last)] == last else 0
        messages.append(facts | {"events_from": known, "events": events[known:]})
        last = events
    return messages


def _turns(name: str, count: int = 500) -> list[View]:
    """Return the turns of one bot, in order, as it plays matches against `watcher`."""
    turns: list[View] = []
    bots, game = (load(name, SEED), load("watcher", SEED)), Game(seed=SEED)
    while len(turns) < count:
        view = game.view()
        if view.seat == 0:
            turns.append(view)
        game.step(bots[view.seat].act(view))
        game = Game(seed=SEED + len(turns)) if game.done else game
    return turns


def _longest_hand() -> list[View]:
    """Return the longest among some hands between hoarders."""
    hands, bot = [], load("hard-1", SEED)
    for seed in range(5):
        game, views = Game(Rules(target=None), seed=SEED + seed), []
        while not game.done:
            views.append(game.view())
            game.step(bot.act(views[-1]))
        hands.append(views)
        if len(views) == game.rules.max_moves:
            break
    return max(hands, key=len)


def costs(_: int) -> Table:
    rows, long_hand = [], _longest_hand()
    stalling = _messages([view for view in long_hand if view.seat == 0])
    for bot in ("normal", "hard"):
        with TemporaryDirectory() as name:
            folder, given = export(bot, Path(name)), json.dumps([_messages(_turns(bot)), stalling]).encode()
            words = ["node", "--input-type=module", "-e", _TIMING]
            runs = [
                json.loads(subprocess.check_output(words, input=given, cwd=folder)) for _ in range(PROCESSES)
            ]
            sizes = {file.name: file.stat().st_size / 1000 for file in folder.iterdir()}
        seconds = map(statistics.median, zip(*runs, strict=True))
        weights = sizes.pop("weights.js")
        code = sum(size for file, size in sizes.items() if file.endswith(".js"))
        cells = [f"{size:,.0f} KB" for size in (code, weights, sizes["policy.onnx"])]
        rows.append((f"`{bot}`", *cells, *(f"{figure(1000 * each)} ms" for each in seconds)))
    node = subprocess.check_output(["node", "--version"], text=True).strip()
    times = "Import", "First 100 moves", "Next 400", f"In a {len(long_hand):,}-move hand"
    return Table((f"Node {node}", "Code", "Weights", "ONNX", *times), rows)


def main() -> None:
    sections = {"levels": levels, "facts": facts, "costs": costs}
    parser = argparse.ArgumentParser("python -m benchmarks.export", description=__doc__)
    parser.add_argument("--only", choices=sections, help="one table; all by default")
    parser.add_argument("--games", type=int, default=2400, help="matches for each figure")
    parser.add_argument("--publish", action="store_true", help="rewrite the tables in docs/export.md")
    options = parser.parse_args()
    for name in [options.only] if options.only else sections:
        table = sections[name](options.games)
        print(table.markdown(), end="\n\n", flush=True)
        if options.publish:
            page.publish({name: table}, ROOT / "docs" / "export.md")


if __name__ == "__main__":
    main()
