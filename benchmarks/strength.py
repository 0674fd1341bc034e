"""One figure of docs/strength.md: a bot against an opponent, with the length of their hands."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from eights_agents import arena
from eights_agents._bots import Hoarder
from eights_env import Rules
from eights_train._recipe import built_in_recipes, read_recipe

SEED = 81_502_977  # for the published deals alone: take a new one if its results ever shape a recipe
RIVALS = Path(__file__).with_name("rivals")
LONG_HAND = 400  # moves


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
    """A built-in bot, a script `hoarder-N`, or one of RIVALS."""
    if name.startswith("hoarder-"):
        return Hoarder(int(name.removeprefix("hoarder-")))
    rival = RIVALS / f"{name}.safetensors"
    return rival if rival.exists() else name


@cache
def trained_against(agent: str) -> set[str]:
    """The opponents of any stage of this bot's recipe."""
    if agent not in built_in_recipes():
        return set()
    names = {name for stage in read_recipe(agent).stages for name in stage.opponents}
    return {agent if name == "self" else name for name in names}
