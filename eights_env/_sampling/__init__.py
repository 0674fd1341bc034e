"""Games that one seat cannot tell from the real one.

Hidden cards are matched to *places*: a place is one card's spot in a hand or in the stock. `past` sets that
puzzle from a hand's whole history, `present` from the position, and `puzzle` draws its solutions at random.
"""

from typing import Any

import numpy as np

from eights_env._batch import MAX_SIZE, Batch
from eights_env._engine.state import pack_rules
from eights_env._events import Event, HandLog
from eights_env._game import Game
from eights_env._sampling import past, present, puzzle
from eights_env._support import flag, seed_or_random, whole_number
from eights_env._view import View

_SWEEPS = 8  # of the chain, between one row and the next
_MOST_READINGS = 32  # of an ambiguous history, in one batch
_ENOUGH_REPAIRS = 500  # after so much work, a batch makes do with the readings that it has


def sample_game(view: View, seed: int | None) -> Game:
    rng = np.random.default_rng(seed_or_random(seed))
    states = puzzle.emptied(view._known, view.seat, 1)
    story = past.read(view, weighted=False)
    puzzles = story.puzzles(rng) if story else []
    for each in puzzles or [_present_puzzle(view, False, rng)]:
        each.deal(states, _SWEEPS, rng)
    puzzle.make_playable(states, pack_rules(view.rules), view.seat, puzzle.new_key(rng))

    game = Game._from_state(view.rules, states)
    if story and puzzles:
        _tell(game, *story.retold(puzzles))
    game._histories[view.seat] = list(view.history)
    return game


def sample_batch(view: View, size: int, seed: int | None, weighted: bool, **settings: Any) -> Batch:
    size, weighted = whole_number("size", size, 1, MAX_SIZE), flag("weighted", weighted)
    rng = np.random.default_rng(seed_or_random(seed))
    settings.setdefault("autoreset", False)
    batch = Batch(view.rules, size, puzzle.new_key(rng), **settings)
    states = batch._states
    states.view(np.int64).reshape(size, -1)[:] = puzzle.emptied(view._known, view.seat, 1).view(np.int64)

    readings = _readings(view, size, weighted, rng)
    for rows, puzzles in zip(np.array_split(states, len(readings)), readings, strict=True):
        for each in puzzles:
            if each.leaves_a_trace:
                each.deal(rows, _SWEEPS, rng)
    puzzle.make_playable(states, pack_rules(view.rules), view.seat, puzzle.new_key(rng))
    return batch


def _readings(view: View, most: int, weighted: bool, rng: np.random.Generator) -> list[list[puzzle.Puzzle]]:
    """One set of puzzles, or several if the history can be read in several ways."""
    story, readings = past.read(view, weighted), []
    while story and (puzzles := story.puzzles(rng)):
        readings.append(puzzles)
        if (
            not story.is_ambiguous
            or len(readings) == min(most, _MOST_READINGS)
            or story.repairs > _ENOUGH_REPAIRS
        ):
            break
    return readings or [[_present_puzzle(view, weighted, rng)]]


def _present_puzzle(view: View, weighted: bool, rng: np.random.Generator) -> puzzle.Puzzle:
    return present.puzzle_for(view.rules, view._known, view.seat, view.history, weighted, rng)


def _tell(game: Game, deal: Event, hands: tuple[tuple[int, ...], ...], moves: list[Event]) -> None:
    """Give a game the past that it would have had."""
    public = [move._replace(cards=()) for move in moves]
    game._moves = moves
    game._logs = [HandLog(deal.seat, hands, deal.action, moves)]
    game._histories = [
        [
            deal._replace(cards=hand),
            *(own if own.seat == seat else seen for own, seen in zip(moves, public, strict=True)),
        ]
        for seat, hand in enumerate(hands)
    ]
