"""The interface of an agent, and the lookup of built-in and plug-in agents by name."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from eights_env._agent.adapting import as_agent, takes_view
from eights_env._agent.arguments import check_arguments, split_arguments
from eights_env._agent.declarations import can_act, plays_batches
from eights_env._support import InputError, quoted, suggestion
from eights_env._view import View

ENTRY_POINT_GROUP = "eights.agents"


@runtime_checkable
class Agent(Protocol):
    """A player. Only `act` is required; the members below are used where they exist.

    `act_batch(observations, masks)` takes int8 arrays (n, its layout's size) and (n, 59), and returns (n,) action
    ids. The rows may come from different matches. It is not used for a subclass that overrides only `act`.
    It is also given those of these that it has parameters for:

    - `slots`, (n,) int64: a small number for each seat of each match in play, at which to keep its memory.
    - `starts`, (n,) bool: this is the slot's first move of a match, so what it holds is another match's.
    - `history`, (n, N, fields) int8: the last events, where the agent has `history = N`.

    An agent that has only `act` is assumed to remember, so each seat of each match gets an instance of its own.
    It plays faster if it declares `remembers = False`, or `side_by_side = True` if all its memory is in its instance.

    `observations = "float32"` scales what it observes from 0 to 1.

    `only_rules`, a `Rules`, has any other rules refused before play begins.

    `reset(seed)` is called before a match, or before a batch of them. The seed says nothing about the cards.

    `observation_version` names the layout that it reads, or is None for whichever the rules need. Without it,
    that is 1 for an agent with `act_batch`, and None for any other.
    """

    def act(self, view: View) -> int | str:
        """Return one of `view.legal_actions`, as an id or as text."""


@cache
def installed_agents() -> Mapping[str, EntryPoint]:
    """Return the entry points of all agents, by lower-case name. Each makes an agent, or is one."""
    return {point.name.lower(): point for point in entry_points(group=ENTRY_POINT_GROUP)}


def named_agent(text: str, /, **arguments: Any) -> Agent:
    """Make a built-in or plug-in agent. The text may give arguments: `search(playouts=50)`."""
    name, typed = split_arguments(text)
    known = installed_agents()
    point = known.get(name.lower())
    if point is None:
        raise InputError(
            f"unknown agent {quoted(name)}{suggestion(name, known)}; there are {', '.join(sorted(known))}"
        )
    agent: Agent = as_agent(with_arguments(point.load(), typed | arguments, name)())
    if not can_act(agent):
        raise InputError(f"the agent {quoted(name)} ({point.value}) has no act method")
    return agent


def with_arguments(found: Callable[..., Any], arguments: Mapping[str, Any], name: str) -> Callable[[], Any]:
    """Return a factory for an agent, given its class, its own factory, or a function of the view."""
    check_arguments(found, arguments, name)
    bound = partial(found, **arguments)
    return partial(as_agent, bound) if takes_view(found) else bound


def states_probabilities(agent: object) -> bool:
    """Return whether it has `probabilities`. Inherited ones do not count in a subclass that overrides `act`."""
    has_method = callable(getattr(agent, "probabilities", None))
    return has_method and plays_batches(agent) == hasattr(agent, "act_batch")


def unchecked_twin(agent: Any) -> Callable[..., NDArray[np.int64]] | None:
    """Return a built-in bot's `act_batch.unchecked(agent, observations, masks)`, for rows straight from the engine.

    It gives the same moves, always legal and in int64, so neither side checks the other. Return None for other
    agents, and where `act_batch` is overridden or wrapped.
    """
    function = getattr(type(agent), "act_batch", None)
    twin = getattr(function, "unchecked", None)
    return None if not twin or "act_batch" in vars(agent) or "__wrapped__" in vars(function) else twin


def reset_agent(agent: object, seed: int) -> None:
    reset = getattr(agent, "reset", None)
    if reset is not None:
        reset(seed)
