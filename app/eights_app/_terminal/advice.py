"""Puts a bot's opinion of a position in words."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from eights_agents._analysis import advise, move_probabilities, tries_needed, winning_chance
from eights_agents._loading import Spec, player_for
from eights_app._terminal.narration import action_label
from eights_env import Rules, View
from eights_env._agent import BotFault, Player
from eights_env._support import InputError, counted, hashed_seed, seed_or_random

DETERMINIZATIONS = 2000
SECONDS = 5.0
_BAR = 20


def private_seed(seed: int | None, purpose: str) -> int | None:
    """Return a seed that repeats with `seed`, but from which the deal's seed cannot be worked back."""
    return None if seed is None else hashed_seed(purpose, seed, sha256=True)


@contextmanager
def seated(specs: Sequence[Spec], seed: int | None, rules: Rules) -> Iterator[list[Player]]:
    """Load and reset a new agent for each spec. Outside programs are ended afterwards."""
    with ExitStack() as stack:
        players = []
        for index, spec in enumerate(specs):
            allowed = spec.kind == "zip"  # when it was parsed
            players.append(player := stack.enter_context(player_for(spec.text, allowed)))
            player.check(rules)
            player.reset(seed_or_random(private_seed(seed, f"agent {index}")))
        yield players


def advice_lines(
    view: View, specs: Sequence[Spec], seed: int | None, determinizations: int | None = None
) -> Iterator[str]:
    """Yield the lines of a hint. `specs` name the agents by seat, with the adviser in the view's seat.

    Without a number of `determinizations`, the estimate stops after about `SECONDS`.
    """
    adviser = specs[view.seat].text
    rivals = " and ".join(dict.fromkeys(spec.text for seat, spec in enumerate(specs) if seat != view.seat))
    with seated(specs, seed, view.rules) as players:
        try:
            yield from _move_lines(players[view.seat], view, seed)
            seconds = SECONDS if determinizations is None else math.inf
            deals = determinizations or DETERMINIZATIONS
            estimate = winning_chance(players, view, deals, private_seed(seed, "worlds"), seconds)
        except BotFault as fault:
            raise InputError(f"no hint from {adviser} against {rivals}: {fault}") from None
    chance, low, high, played = estimate
    yield f"Chance of winning this hand: {chance:.1%} (95% interval {low:.1%} to {high:.1%})"
    yield f"  {adviser} in your seat against {rivals}, in {counted(played, 'deal')} of the unseen cards"


def _move_lines(player: Player, view: View, seed: int | None) -> Iterator[str]:
    shares, tries = move_probabilities(player, view, private_seed(seed, "tries")), tries_needed(player)
    measure = f"frequencies in {tries} tries" if tries and len(shares) > 1 else "probabilities"
    yield f"Moves of {player.name}, with their {measure}:"
    for action, share in shares.items():
        yield f"  {action_label(action):<8} {share:>6.1%}  {'#' * round(share * _BAR)}"
    yield advise(view, next(iter(shares)), private_seed(seed, "reason")).sentence
