"""Measures what decisions cost. A better move is chosen in one set of deals and measured in another."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eights_agents._analysis.reasons import Reason, move_phrase, why_better
from eights_agents._analysis.trials import Gain, alternatives, declines_to_play, ordinary_moves, try_moves
from eights_env import HandResult, View
from eights_env._support import InputError
from eights_env.cards import action_text
from eights_env.records import Record

# Deals in each round of choosing, and the standard errors by which a move must then lead the one played.
_ROUNDS = ((200, -0.7), (600, 0.0), (1000, 1.0))
_MEASURING_DEALS = 800
_CONFIRMING_DEALS = 6000
_LEAST_SHOWN = 0.005  # of the chance of winning
_WORK_ON_A_HAND = 30_000_000
_LEAST_DRAWS = 3  # on purpose, in the mean hand that has any, for hoarding
_LEAST_HANDS, _MOST_HANDS = 5, 400  # from which hoarding is judged
_HOARDING_DEALS = 100


class Choice(NamedTuple):
    """A move that had an alternative."""

    view: View
    action: int
    match: int  # from 1
    move: int  # within the match, from 1


class Mistake(NamedTuple):
    choice: Choice
    better: int
    reason: Reason
    cost: Gain  # unbiased, so it can be below zero


@dataclass(frozen=True)
class Decision:
    """A costly move. `cost` is in the chance of winning the match, and `interval` is its 95% interval."""

    position: str  # as the player saw it, in the form that `eights hint` and `View.from_text` take
    played: str
    better: str
    cost: float
    interval: tuple[float, float]
    habit: str
    reason: str
    seat: int
    match: int  # these three count from 1; `eights replay` shows the position after `move` - 1
    hand: int
    move: int


def choices_in(record: Record, seats: Collection[int], match: int = 1) -> Iterator[Choice]:
    """Yield these seats' choices. Each holds only a view, so nothing later can depend on a hidden card."""
    view, hands = None, 0
    for move, game in enumerate(record.replay(copy=False)):
        if view is not None:
            event = (game.last_hand() or game if len(game.results) > hands else game).history[-1]
            if event.kind != "forfeit" and alternatives(view, event.action):
                yield Choice(view, event.action, match, move)
        view = game.view() if game.current in seats and len(game.legal_actions) > 1 else None
        hands = len(game.results)


def examine(choices: Sequence[Choice], work: float, rng: np.random.Generator) -> tuple[list[Mistake], int]:
    """Judge choices in random order until the work is spent. Return the mistakes and the number judged."""
    mistakes, judged = [], 0
    for index in rng.permutation(len(choices)):
        if work <= 0:
            break
        mistake, spent = _judge(choices[index], rng)
        work, judged = work - spent, judged + 1
        if mistake:
            mistakes.append(mistake)
    return mistakes, judged


def _judge(choice: Choice, rng: np.random.Generator) -> tuple[Mistake | None, int]:
    view, played = choice.view, choice.action
    rivals, trials = alternatives(view, played), None
    for deals, lead in _ROUNDS:
        latest = try_moves(view, [played, *rivals], deals, rng)
        trials = trials.joined(latest) if trials else latest
        gains = {rival: trials.gain(rival, played) for rival in rivals}
        rivals = [rival for rival, gain in gains.items() if gain.mean > lead * gain.error]
        if not rivals:
            return None, trials.work
        rivals = sorted(rivals, key=trials.chance, reverse=True)[:3]
        if len(rivals) == 1 and gains[rivals[0]].mean > 3 * gains[rivals[0]].error:
            break
    assert trials
    # The habit is settled before the cost is seen, so that no habit collects the lucky figures.
    reason = why_better(view, rivals[0], played, trials)
    measured = try_moves(view, (played, rivals[0]), _MEASURING_DEALS, rng)
    return Mistake(choice, rivals[0], reason, measured.gain(rivals[0], played)), trials.work + measured.work


def costliest(mistakes: Sequence[Mistake], most: int, rng: np.random.Generator) -> list[Decision]:
    """Return the costliest mistakes, worst first. Each is measured anew, since its cost was partly luck."""
    decisions = []
    for choice, better, reason, _ in sorted(mistakes, key=lambda mistake: -mistake.cost.mean)[:most]:
        view, played = choice.view, choice.action
        cost = try_moves(view, (played, better), _CONFIRMING_DEALS, rng).gain(better, played)
        if cost.interval[0] >= _LEAST_SHOWN:
            why = reason.clause and f": it {reason.clause}{reason.evidence}"
            decisions.append(
                Decision(
                    position=view.to_text(memory=True).replace("\n", "; "),
                    played=action_text(played),
                    better=action_text(better),
                    cost=cost.mean,
                    interval=cost.interval,
                    habit=reason.habit,
                    reason=f"Better to {move_phrase(better)} than to {move_phrase(played)}{why}.",
                    seat=view.seat,
                    match=choice.match,
                    hand=view.hand_number + 1,
                    move=choice.move,
                )
            )
    return sorted(decisions, key=lambda decision: -decision.cost)


def review_hand(
    record: Record, seat: int, left_out: Collection[int] = (), most: int = 3, seed: int | None = 0
) -> list[Decision]:
    """Return a seat's costliest moves in the last hand that ended, in about 2 seconds at most.

    The moves whose numbers in the match are `left_out` are not judged.
    """
    if not record.results:
        raise InputError("no hand has ended yet")
    choices = [
        choice
        for choice in choices_in(record, [seat])
        if choice.view.hand_number == len(record.results) - 1 and choice.move not in left_out
    ]
    rng = np.random.default_rng(seed)
    mistakes = sorted(examine(choices, _WORK_ON_A_HAND, rng)[0], key=lambda mistake: mistake.cost.mean)
    # A run of needless draws is one mistake, and its worst stands for it.
    distinct = {(each.choice.view.top, each.choice.action): each for each in mistakes}
    return costliest(list(distinct.values()), most, rng)


class Hoarding(NamedTuple):
    hands: int  # in which the player drew on purpose
    won: float  # its share of those
    expected: float  # the share that ordinary play would have won, from the first such draw


def without_hoarding(
    choices: Sequence[Choice], results: Mapping[int, Sequence[HandResult]], rng: np.random.Generator
) -> tuple[list[Choice], Hoarding | None]:
    """Return the choices to judge, and the evidence that the player's hoarding pays, if it does.

    Playouts go on with ordinary play, so they cannot value it: each hand is then left out from its first draw on
    purpose. `choices` are in order of play, and `results` are by match.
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
        trials = try_moves(view, ordinary_moves(view), _HOARDING_DEALS, rng)
        won[index] = (seat in winners) / len(winners)
        expected[index] = np.mean([trials.hand_chance(move) for move in trials.actions])
    luck = math.sqrt(np.sum(expected * (1 - expected))) / len(ended)
    if Gain(float(np.mean(won - expected)), luck).interval[0] <= 0:
        return list(choices), None
    return before, Hoarding(len(ended), float(won.mean()), float(expected.mean()))
