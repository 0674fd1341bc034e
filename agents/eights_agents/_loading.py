"""Making an agent from its name, file, module or command."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from eights_agents._outside.command import MOVE_SECONDS, CommandAgent
from eights_agents._outside.importing import checked_agent, imported_maker, run_theirs
from eights_agents._outside.specs import Spec, command_words, parse_spec
from eights_env._agent import Agent, Player, check_arguments, name_of, named_agent, reset_agent
from eights_env._support import MAX_SEED, InputError, whole_number

__all__ = ["Spec", "checked_agent", "command_words", "load", "maker", "parse_spec"]


def load(
    spec: str | os.PathLike[str], seed: int | None = None, *, allow_pickle: bool = False, **arguments: Any
) -> Agent:
    """A new agent. `seed` fixes its own random choices. Whatever stops it loading raises InputError.

    `spec` is a name (`hard`), a weights file, `bot.py:Class`, `module:Class`, `cmd:PROGRAM ARGUMENTS`, or a
    MaskablePPO `.zip`. Loading a `.zip` runs any code inside it, so that needs `allow_pickle`.
    `arguments` go to whatever makes the agent. The text can give them too: `search(playouts=5000)`.
    """
    if seed is not None:
        seed = whole_number("seed", seed, 0, MAX_SEED)
    parsed = parse_spec(spec, allow_pickle)
    if twice := arguments.keys() & parsed.arguments.keys():
        raise InputError(f"{parsed.text} is given {min(twice)} twice")
    agent = maker(replace(parsed, arguments={**parsed.arguments, **arguments}))()
    if seed is not None:
        run_theirs(parsed, lambda: reset_agent(agent, seed))
    return agent


@contextmanager
def player_for(agent: Any, allow_pickle: bool, move_timeout: float = MOVE_SECONDS) -> Iterator[Player]:
    """In this process, for an agent or anything that `load` takes. One that is loaded here is closed again.

    Only a program can be held to `move_timeout`.
    """
    if isinstance(agent, str | os.PathLike):
        spec = parse_spec(agent, allow_pickle)
        loaded = CommandAgent(spec.target, move_timeout) if spec.kind == "command" else maker(spec)()
        with closing(Player(loaded, os.fspath(agent))) as player:
            yield player
    else:
        checked = checked_agent(agent, getattr(agent, "__name__", name_of(agent)))
        yield Player(checked, name_of(checked))


def maker(spec: Spec) -> Callable[[], Agent]:
    """A function that makes a new instance each time it is called."""
    if spec.kind == "built-in":
        return partial(named_agent, spec.target, **spec.arguments)
    if spec.kind == "weights":
        from eights_agents._exact.equilibrium import FILE, Equilibrium
        from eights_agents._policy.shipped import from_file

        make = partial(Equilibrium.from_file if FILE.holds(spec.target) else from_file, spec.target)
        check_arguments(make, spec.arguments, spec.text)
        return partial(make, **spec.arguments)
    return partial(CommandAgent, spec.target) if spec.kind == "command" else imported_maker(spec)
