"""Telling a plan from a fault. Playouts go on with ordinary play, so they cannot see what hoarding is for."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from eights_agents._analysis.mistakes import Choice
from eights_agents._analysis.trials import Gain, declines_to_play, ordinary_moves, try_moves
from eights_env import HandResult

_LEAST_DRAWS = 3  # on purpose, in the mean hand that has any
_LEAST_HANDS = 5
_MOST_HANDS = 400
_DEALS = 100


class Hoarding(NamedTuple):
    hands: int  # in which the player drew on purpose
    won: float  # its share of those
    expected: float  # the share that ordinary play would have won, from the first such draw


def without_hoarding(
    choices: Sequence[Choice], results: Mapping[int, Sequence[HandResult]], rng: np.random.Generator
) -> tuple[list[Choice], Hoarding | None]:
    """If its draws on purpose clearly beat ordinary play, leave out each hand from the first such draw on.

    `choices` are in order of play, and `results` are by match.
    """
    firsts: dict[tuple[int, int, int], Choice] = {}
    before, draws = [], 0
    for choice in choices:
        place = choice.match, choice.view.hand_number, choice.view.seat
        if declines_to_play(choice.view, choice.action):
            firsts.setdefault(place, choice)
            draws += 1
        if place not in firsts:
            before.append(choice)
    ended = [(match, hand, seat) for match, hand, seat in firsts if hand < len(results[match])][:_MOST_HANDS]
    if len(ended) < _LEAST_HANDS or draws < _LEAST_DRAWS * len(firsts):
        return list(choices), None

    won, expected = np.empty((2, len(ended)))
    for index, (match, hand, seat) in enumerate(ended):
        view, winners = firsts[match, hand, seat].view, results[match][hand].winners
        trials = try_moves(view, ordinary_moves(view), _DEALS, rng)
        won[index] = (seat in winners) / len(winners)
        expected[index] = np.mean([trials.hand_chance(move) for move in trials.actions])
    luck = math.sqrt(np.sum(expected * (1 - expected))) / len(ended)
    if Gain(float(np.mean(won - expected)), luck).interval[0] <= 0:
        return list(choices), None
    return before, Hoarding(len(ended), float(won.mean()), float(expected.mean()))
