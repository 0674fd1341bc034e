"""Whether an agent's move can depend on what it was asked before. The arena lets it, without being told."""

import copy
import io
import random
from typing import Any

import cloudpickle
import numpy as np

from eights_agents._outside.command import CommandAgent
from eights_env import Game, Rules
from eights_env._agent import Player
from eights_env._support import warn

_TRIAL_HANDS = 16


def remembers(player: Player) -> bool:
    """Nothing shows what a program keeps, so it is taken to."""
    return player.needs.slots or player.needs.copies or isinstance(player.agent, CommandAgent)


def with_memory_found(player: Player, rules: Rules) -> Player:
    """An agent that has only `act`, and has not said, remembers if a copy of it changes in a few hands.

    What `reset` chooses counts: a mixture that picks one policy for each match is not one that picks at each move.
    """
    if player.batched or remembers(player) or getattr(player.agent, "remembers", None) is False:
        return player
    try:
        trial = Player(copy.deepcopy(player.agent), player.name)
        _contents(trial.agent)
    except Exception:  # whatever its own code raises
        warn(f"{player.name} cannot be copied, so it is taken to remember nothing between moves")
        return player
    if not _changes(trial, rules):
        return player
    warn(
        f"{player.name} changes as it plays, so it is taken through its earlier turns before each question. "
        "If that is no memory of a match, remembers = False is faster"
    )
    return Player(player.agent, player.name, copies=True)


def _changes(trial: Player, rules: Rules) -> bool:
    trial.reset(0)
    before = _contents(trial.agent)
    for seed in range(_TRIAL_HANDS):
        trial.reset(seed)
        game = Game(rules, seed)
        while not game.done:
            game.step(trial.move(game.view()))
        if _contents(trial.agent) != before:
            return True
    return False


class _WithoutGenerators(cloudpickle.Pickler):  # type: ignore[misc]
    def persistent_id(self, value: object) -> str | None:
        """A random generator's state is no memory."""
        kinds = random.Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator
        return "generator" if isinstance(value, kinds) else None


def _contents(agent: Any) -> bytes:
    file = io.BytesIO()
    _WithoutGenerators(file).dump(agent)
    return file.getvalue()
