"""A bot's opinion of a position, in words."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from eights_agents import load
from eights_agents._analysis import move_probabilities, tries_needed, winning_chance
from eights_agents._loading import Spec
from eights_app._terminal.narration import action_label
from eights_env import Agent, View
from eights_env._agent import described
from eights_env._support import InputError, counted, hashed_seed

WORLDS = 2000
SECONDS = 5.0
_BAR = 20


def private_seed(seed: int | None, purpose: str) -> int | None:
    """A seed that repeats with `seed`, but from which the deal's seed cannot be worked back."""
    return None if seed is None else hashed_seed(purpose, seed, sha256=True)


@contextmanager
def seated(specs: Sequence[Spec], seed: int | None) -> Iterator[list[Agent]]:
    """An agent of its own for each entry. Outside programs are ended afterwards."""
    with ExitStack() as stack:
        agents = []
        for index, spec in enumerate(specs):
            own_seed = private_seed(seed, f"agent {index}")
            agents.append(load(spec.text, own_seed, allow_pickle=spec.kind == "zip"))  # allowed when parsed
            if close := getattr(agents[-1], "close", None):
                stack.callback(close)
        yield agents


def advice_lines(
    view: View, specs: Sequence[Spec], seed: int | None, worlds: int | None = None
) -> Iterator[str]:
    """`specs` name the agents by seat, the adviser at the view's. Without `worlds`, time is limited too."""
    adviser = specs[view.seat].text
    rivals = " and ".join(dict.fromkeys(spec.text for seat, spec in enumerate(specs) if seat != view.seat))
    with seated(specs, seed) as agents:
        try:
            yield from _move_lines(adviser, agents[view.seat], view)
            seconds = SECONDS if worlds is None else math.inf
            outlook = winning_chance(agents, view, worlds or WORLDS, private_seed(seed, "worlds"), seconds)
        except (Exception, SystemExit) as error:  # an outside bot can raise anything
            raise InputError(f"no hint from {adviser} against {rivals}: {described(error)}") from None
    chance, low, high, played = outlook
    yield f"Chance of winning this hand: {chance:.1%} (95% interval {low:.1%} to {high:.1%})"
    yield f"  {adviser} in your seat against {rivals}, in {counted(played, 'deal')} of the unseen cards"


def _move_lines(name: str, agent: Agent, view: View) -> Iterator[str]:
    shares, tries = move_probabilities(agent, view), tries_needed(agent)
    if not tries or len(shares) == 1:
        yield f"Moves of {name}, with their probabilities:"
    else:
        yield f"Moves of {name}, with their frequencies in {tries} tries:"
    for action, share in shares.items():
        yield f"  {action_label(action):<8} {share:>6.1%}  {'#' * round(share * _BAR)}"
