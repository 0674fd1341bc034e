"""Positions in which each legal move has a value, from playouts over sampled hidden cards."""

import itertools
import json
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from eights_agents._loading import load
from eights_agents.benchmark._suites import POSITIONS
from eights_env import Game, View
from eights_env._agent import Player
from eights_env._engine.api import is_wild
from eights_env._rollout import Match, Rollout
from eights_env._support import MAX_SEED, hashed_seed, whole_number
from eights_env.cards import NUM_CARDS

# The kinds of decision, each with a few words for the reader of a result.
KINDS = {
    "suit": "to name",
    "eight": "play or keep",
    "switch": "among suits",
    "card": "within a suit",
}
POLICY = "normal-1"  # plays up to each position, and both seats of its playouts
FILE = Path(__file__).with_name("positions-1.json")  # written by `python -m benchmarks.positions`
MAX_PLAYOUTS = 100_000

_RULES = POSITIONS.rules
_MOST_CHOICES = 32  # a position is among the first so many choices of its hand


@dataclass(frozen=True)
class Position:
    """A real choice in a hand of `must-play`. `view.history` holds the hand's past."""

    view: View
    values: Mapping[int, float]  # for each legal action, the chance of winning the hand after it
    earlier: tuple[View, ...] = field(default=(), repr=False)  # the seat's earlier turns in the hand

    @property
    def kind(self) -> str:
        """The kind of decision: `suit`, `eight`, `switch` or `card`."""
        legal = self.view.legal_actions
        if legal[0] >= NUM_CARDS:
            return "suit"
        if any(is_wild(_RULES, card) for card in legal):
            return "eight"
        return "switch" if len({card % 4 for card in legal}) > 1 else "card"

    def regret(self, action: int | None) -> float:
        """Return the best move's value less this one's. None, or an illegal action, counts as the worst move."""
        worst = min(self.values.values())
        return max(self.values.values()) - (worst if action is None else self.values.get(action, worst))


def valued_positions(count: int, seed: int = 0, playouts: int = 500) -> Iterator[Position]:
    """Return an iterator over `count` new positions, none of which is in the benchmark.

    They are made as they are needed, and a larger `count` gives the same ones first. Each move is valued by
    `playouts` playouts.
    """
    count, seed = whole_number("count", count, 0, 2**62), whole_number("seed", seed, 0, MAX_SEED)
    playouts = whole_number("playouts", playouts, 1, MAX_PLAYOUTS)
    deals = (hashed_seed("positions", seed, index, size=8) | 2**63 for index in itertools.count())
    made = (replayed(*each) for each in labelled(deals, playouts))
    # The benchmark's deals are below 2**63, but two deals can show a seat the same cards.
    return itertools.islice((each for each in made if each.view.information_state not in _reserved()), count)


def benchmark_positions(count: int = POSITIONS.positions) -> list[Position]:
    """Return the first `count` positions of the task `positions`."""
    stored = json.loads(FILE.read_text(encoding="utf-8"))["positions"]
    return [replayed(deal, moves.split(), values) for deal, moves, values in stored[:count]]


@cache
def _reserved() -> frozenset[Hashable]:
    return frozenset(each.view.information_state for each in benchmark_positions())


def labelled(deals: Iterator[int], playouts: int) -> Iterator[tuple[int, list[int], list[float]]]:
    """Yield a deal's seed, the actions that lead to one of its choices, and the values of the legal moves there."""
    player = Player(load(POLICY), POLICY, trusted=True)
    for deal in deals:
        match = Match(Game(_RULES, deal), [player] * 2, [hashed_seed(deal, "play")] * 2, [0, 1])
        match.play()
        game, choices = Game(_RULES, deal), []
        for move, action in enumerate(match.actions):
            if len(set(_equivalents(game.legal_actions))) > 1:
                choices.append((move, game.view()))
            game.step(action)
        # A hand that has too few choices is passed over, so short hands count no more than they do in play.
        if (index := hashed_seed(deal, "choice") % _MOST_CHOICES) < len(choices):
            move, view = choices[index]
            yield deal, match.actions[:move], move_values(view, player, playouts, hashed_seed(deal, "cards"))


def replayed(deal: int, actions: Sequence[int | str], values: Sequence[float]) -> Position:
    """Return the position that `actions` reach from a deal. `values` are in the order of its legal actions."""
    game, turns = Game(_RULES, deal), []
    for action in actions:
        turns.append(game.view())
        game.step(action)
    view = game.view()
    earlier = tuple(each for each in turns if each.seat == view.seat)
    return Position(view, dict(zip(view.legal_actions, values, strict=True)), earlier)


def move_values(view: View, player: Player, playouts: int, seed: int) -> list[float]:
    """Return each legal move's share of wins, when `player` finishes the hand. All meet the same sampled cards."""
    moves, places = np.unique(_equivalents(view.legal_actions), return_inverse=True)
    batch = view.sample_batch(playouts, seed).take(np.tile(np.arange(playouts), len(moves)))
    batch.step(np.repeat(moves, playouts))
    player.reset(seed)
    rollout = Rollout(batch, [player], skip_players=True)
    rollout.start_from(view, np.zeros((batch.size, _RULES.players), np.int64), seed)
    rollout.play()
    wins = batch.winners[:, view.seat] / batch.winners.sum(axis=1)
    values: list[float] = wins.reshape(len(moves), playouts).mean(axis=1)[places].tolist()
    return values


def _equivalents(legal: Sequence[int]) -> list[int]:
    """Return the actions with each eight replaced by the first, since one eight is as good as another."""
    eights = [action for action in legal if is_wild(_RULES, action)]
    return [eights[0] if action in eights else action for action in legal]
