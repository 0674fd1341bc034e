"""Exact answers for two-player hands on short packs: an agent's exploitability, and the game's value."""

import os
from contextlib import ExitStack

from eights_agents._exact.asking import HALVES
from eights_agents._exact.exploiting import MAX_SAMPLES, Exploitability, measured
from eights_agents._exact.solving import Solution, solve
from eights_agents._exact.tree import Tree, form_of, rules_of
from eights_agents._loading import checked_agent, load
from eights_env import Agent, Rules
from eights_env._agent import Player, name_of
from eights_env._support import seed_or_random, whole_number

__all__ = ["Exploitability", "Solution", "Tree", "exploitability", "solve"]


def exploitability(
    agent: str | os.PathLike[str] | Agent,
    game: Tree | Rules | str = "tiny",
    *,
    samples: int | None = None,
    seed: int = 0,
    allow_pickle: bool = False,
) -> Exploitability:
    """For an agent, or anything that `load` takes.

    The figure is exact if the agent has `probabilities` or `action_probabilities`, or if it makes the same choice
    twice in every state. Otherwise it is asked `samples` times in each, and `seed` decides its choices.
    """
    rules, seed = rules_of(game), seed_or_random(seed)
    if samples is not None:
        samples = whole_number("samples", samples, HALVES, MAX_SAMPLES)
    with ExitStack() as closers:
        if isinstance(agent, str | os.PathLike):
            player = Player(load(agent, allow_pickle=allow_pickle), os.fspath(agent))
            closers.callback(player.close)
        else:
            checked = checked_agent(agent, getattr(agent, "__name__", name_of(agent)))
            player = Player(checked, name_of(checked))
        player.check(rules)
        return measured(form_of(game), player, samples, seed)
