"""Making an agent from its name, file, module or command."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from eights_agents._llm import LLM, ModelPlayer
from eights_agents._outside.command import MOVE_SECONDS, CommandAgent
from eights_agents._outside.hosted import HostedPlayer
from eights_agents._outside.importing import checked_agent, imported, imported_maker, run_theirs
from eights_agents._outside.specs import Spec, command_words, parse_spec
from eights_env import Rules
from eights_env._agent import Agent, Player, check_arguments, name_of, named_agent, reset_agent
from eights_env._support import MAX_SEED, InputError, quoted, whole_number

__all__ = ["Spec", "checked_agent", "command_words", "imported_object", "load", "maker", "parse_spec"]


def load(
    spec: str | os.PathLike[str], seed: int | None = None, *, allow_pickle: bool = False, **arguments: Any
) -> Agent:
    """Make an agent. `seed` fixes its own random choices. Whatever stops it loading raises InputError.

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
def player_for(
    agent: Any, allow_pickle: bool, move_timeout: float = MOVE_SECONDS, rules: Rules | None = None
) -> Iterator[Player]:
    """Yield a player for an agent, or for anything that `load` takes. One that is loaded here is closed again.

    Given the `rules` that it will play, a user's Python bot is loaded in a process of its own. Otherwise only a
    program is held to `move_timeout`.
    """
    if isinstance(agent, Player):
        yield agent
        return
    if not isinstance(agent, str | os.PathLike):
        checked = checked_agent(agent, getattr(agent, "__name__", name_of(agent)))
        yield (ModelPlayer if is_language_model(checked) else Player)(checked, name_of(checked))
        return
    spec, name = parse_spec(agent, allow_pickle), os.fspath(agent)
    if spec.kind in ("built-in", "weights"):
        player = (ModelPlayer if is_language_model(spec) else Player)(maker(spec)(), shown_name(name))
    elif rules or spec.kind == "command":
        player = supervised_player(spec, rules or Rules(), move_timeout, False, name)
    else:
        make = maker(spec)
        player = Player(make(), name, make=make)
    with closing(player):
        yield player


def is_language_model(source: Spec | Agent) -> bool:
    if isinstance(source, Spec):
        return (source.kind, source.target) == ("built-in", "llm")
    return isinstance(source, LLM)


def shown_name(text: str) -> str:
    """Return the name of an agent that was typed so.

    A language model's leaves out the arguments that cannot change its play, so that a run resumes with others.
    It is loaded first, which refuses a key among them before the text is stored or shown.
    """
    if not re.match(r"\s*llm\s*\(", text, re.IGNORECASE):
        return text
    load(text)
    typed = parse_spec(text).arguments
    kept = [f"{name}={value}" for name, value in typed.items() if name not in LLM.OPERATING_ARGUMENTS]
    return text if len(kept) == len(typed) else f"llm({', '.join(kept)})"


def supervised_player(spec: Spec, rules: Rules, move_timeout: float, echo: bool, name: str) -> Player:
    """Make a player for a user's program or Python bot, in a process of its own. It raises only BotFault."""
    if spec.kind == "command":
        return Player(CommandAgent(spec.target, move_timeout, echo), name, trusted=True)
    return HostedPlayer(spec, rules, move_timeout, echo, name)


def imported_object(text: str) -> Any:
    """Import what `FILE.py:Name` or `module:Name` names, without calling it."""
    spec = parse_spec(text)
    if spec.kind not in ("file", "module") or not spec.attribute or spec.arguments:
        raise InputError(f"name a class or function as FILE.py:Name or module:Name, not as {quoted(text)}")
    return imported(spec)


def maker(spec: Spec) -> Callable[[], Agent]:
    """Return a function that makes a new instance each time it is called."""
    if spec.kind == "built-in":
        return partial(named_agent, spec.target, **spec.arguments)
    if spec.kind == "weights":
        from eights_agents._exact.equilibrium import FILE, Equilibrium
        from eights_agents._module_agent import refuse_module_weights
        from eights_agents._policy.shipped import from_file

        refuse_module_weights(spec.target, spec.text)
        make = partial(Equilibrium.from_file if FILE.holds(spec.target) else from_file, spec.target)
        check_arguments(make, spec.arguments, spec.text)
        return partial(make, **spec.arguments)
    return partial(CommandAgent, spec.target) if spec.kind == "command" else imported_maker(spec)
