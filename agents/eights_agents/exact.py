"""Exact answers for two-player hands on short packs: an agent's exploitability, and the game's value."""

import os

from eights_agents._exact.asking import HALVES
from eights_agents._exact.exploiting import MAX_SAMPLES, Exploitability, measured
from eights_agents._exact.solving import Solution, solve
from eights_agents._exact.tree import Tree, form_of
from eights_agents._loading import player_for
from eights_agents._outside.command import MOVE_SECONDS
from eights_agents._outside.generators import borrowed_globals
from eights_env import Agent, Rules
from eights_env._rules import as_rules
from eights_env._support import hashed_seed, positive_number, seed_or_random, whole_number

__all__ = ["Exploitability", "Solution", "Tree", "exploitability", "solve"]


def exploitability(
    agent: str | os.PathLike[str] | Agent,
    game: Tree | Rules | str = "tiny",
    *,
    samples: int | None = None,
    seed: int = 0,
    allow_pickle: bool = False,
    move_timeout: float = MOVE_SECONDS,
) -> Exploitability:
    """Compute what a best response gains against an agent, or anything that `load` takes.

    The figure is exact if the agent has `probabilities` or `action_probabilities`, or if it makes the same choice
    twice in every state. Otherwise it is asked `samples` times in each, and `seed` decides its choices.

    A user's bot that is given by name runs in a process of its own. If it fails, or overruns `move_timeout`
    seconds, BotFault is raised.
    """
    seed = seed_or_random(seed)
    if samples is not None:
        samples = whole_number("samples", samples, HALVES, MAX_SAMPLES)
    move_timeout = positive_number("move_timeout", move_timeout)
    rules = game.rules if isinstance(game, Tree) else as_rules(game)
    with player_for(agent, allow_pickle, move_timeout, rules) as player:
        player.check(rules)  # before the walk, which is slow
        with borrowed_globals(hashed_seed(seed, "globals")):
            return measured(form_of(game), player, samples, seed)
