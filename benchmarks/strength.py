"""One figure of docs/strength.md: a bot against an opponent, with the length of their hands."""

import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.previous import COMMIT
from benchmarks.probes import ROOT
from eights_agents import arena
from eights_agents._bots import Hoarder
from eights_agents.benchmark._suites import PANEL
from eights_env import Rules
from eights_env._support import write_file

SEED = 40_718_263  # for the published deals alone: take a new one if its results ever shape a recipe
LONG_HAND = 400  # moves
RIVALS = [f"release-1-{name}" for name in ("duel-5", "exploiter-4", "exploiter-5", "league")]
# Where each stands in release 1.1's tree.
_IN_GIT = {f"{bot}-1.1": f"agents/eights_agents/weights/{bot}.safetensors" for bot in ("normal", "hard")}
_IN_GIT |= {name: f"benchmarks/rivals/{name}.safetensors" for name in RIVALS}
_FILES = PANEL | {"self-play": Path(__file__).with_name("rivals") / "self-play.safetensors"}


class Figure(NamedTuple):
    """How the first agent of a result did. Shares are in percent."""

    games: int
    won: str  # with its interval
    hand_moves: float
    long_hands: float
    stalled: float

    @classmethod
    def of(cls, result: arena.Result) -> "Figure":
        first, lengths = result.agents[0], result.to_dict()["tally"]["hand_lengths"]
        low, high = first.interval
        long_hands = sum(hands for moves, hands in lengths.items() if int(moves) > LONG_HAND)
        return cls(
            result.games,
            f"{100 * first.win_rate:.1f} [{100 * low:.1f}, {100 * high:.1f}]",
            result.moves_per_hand,
            100 * long_hands / result.hands,
            100 * result.stalled_hands / result.hands,
        )

    def in_one_cell(self) -> str:
        return f"{self.won}; {self.hand_moves:.0f}; {self.stalled:.1f}"


class Pairing(NamedTuple):
    """One agent, with the opponent in every other seat."""

    agent: str
    opponent: str
    rules: Rules
    games: int

    def play(self) -> Figure:
        others = [agent_named(self.opponent) for _ in range(self.rules.players - 1)]
        return Figure.of(arena.run([agent_named(self.agent), *others], self.rules, self.games, SEED))


def agent_named(name: str) -> Any:
    """Return a script `hoarder-N`, the file of a bot that only the benchmarks know, or else the name."""
    if name.startswith("hoarder-"):
        return Hoarder(int(name.removeprefix("hoarder-")))
    if name not in _IN_GIT:
        return _FILES.get(name, name)
    if not (file := ROOT / ".release_cache" / f"{name}.safetensors").exists():
        file.parent.mkdir(exist_ok=True)
        stored = subprocess.check_output(["git", "show", f"{COMMIT}:{_IN_GIT[name]}"], cwd=ROOT)
        write_file(file, stored, overwrite=True)
    return file
