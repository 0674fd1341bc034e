"""What decisions cost. A better move is chosen in one set of deals and measured in another."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eights_agents._analysis.reasons import Reason, move_phrase, why_better
from eights_agents._analysis.trials import Gain, alternatives, try_moves
from eights_env import View
from eights_env._support import InputError, whole_number
from eights_env.cards import action_text
from eights_env.records import Record

# Deals in each round of choosing, and the standard errors by which a move must then lead the one played.
_ROUNDS = ((200, -0.7), (600, 0.0), (1000, 1.0))
_MEASURING_DEALS = 800
_CONFIRMING_DEALS = 6000
_LEAST_SHOWN = 0.005  # of the chance of winning
_WORK_ON_A_HAND = 30_000_000


class Choice(NamedTuple):
    """A move that had an alternative."""

    view: View
    action: int
    match: int  # from 1
    move: int  # within the match, from 1


class Finding(NamedTuple):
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
    """Only views leave here, so nothing later can depend on a hidden card."""
    view, hands = None, 0
    for move, game in enumerate(record.replay(copy=False)):
        if view is not None:
            event = (game.last_hand() or game if len(game.results) > hands else game).history[-1]
            if event.kind != "forfeit" and alternatives(view, event.action):
                yield Choice(view, event.action, match, move)
        view = game.view() if game.current in seats and len(game.legal_actions) > 1 else None
        hands = len(game.results)


def examine(choices: Sequence[Choice], work: float, rng: np.random.Generator) -> tuple[list[Finding], int]:
    """Judge choices in random order until the work is spent. Returns what was found, and how many were judged."""
    findings, judged = [], 0
    for index in rng.permutation(len(choices)):
        if work <= 0:
            break
        finding, spent = _judge(choices[index], rng)
        work, judged = work - spent, judged + 1
        if finding:
            findings.append(finding)
    return findings, judged


def _judge(choice: Choice, rng: np.random.Generator) -> tuple[Finding | None, int]:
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
    return Finding(choice, rivals[0], reason, measured.gain(rivals[0], played)), trials.work + measured.work


def costliest(findings: Sequence[Finding], most: int, rng: np.random.Generator) -> list[Decision]:
    """Worst first. The highest costs were partly luck, so each is measured anew, and dropped if in doubt."""
    decisions = []
    for choice, better, reason, _ in sorted(findings, key=lambda finding: -finding.cost.mean)[:most]:
        view, played = choice.view, choice.action
        cost = try_moves(view, (played, better), _CONFIRMING_DEALS, rng).gain(better, played)
        if cost.interval[0] >= _LEAST_SHOWN:
            decisions.append(
                Decision(
                    position=view.to_text(memory=True).replace("\n", "; "),
                    played=action_text(played),
                    better=action_text(better),
                    cost=cost.mean,
                    interval=cost.interval,
                    habit=reason.habit,
                    reason=f"Better to {move_phrase(better)} than to {move_phrase(played)}: it {reason.clause}.",
                    seat=view.seat,
                    match=choice.match,
                    hand=view.hand_number + 1,
                    move=choice.move,
                )
            )
    return sorted(decisions, key=lambda decision: -decision.cost)


def review_hand(
    record: Record, seat: int, hand: int | None = None, most: int = 3, seed: int | None = 0
) -> list[Decision]:
    """A seat's costliest moves in one hand (from 1; by default the last that ended), in about 2 seconds at most."""
    if not record.results:
        raise InputError("no hand has ended yet")
    seat = whole_number("seat", seat, 0, record.rules.players - 1)
    hand = len(record.results) if hand is None else whole_number("hand", hand, 1, len(record.results))
    choices = [choice for choice in choices_in(record, [seat]) if choice.view.hand_number == hand - 1]
    rng = np.random.default_rng(seed)
    findings = sorted(examine(choices, _WORK_ON_A_HAND, rng)[0], key=lambda finding: finding.cost.mean)
    # A run of needless draws is one mistake, and its worst stands for it.
    distinct = {(each.choice.view.top, each.choice.action): each for each in findings}
    return costliest(list(distinct.values()), most, rng)
