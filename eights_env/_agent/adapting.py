"""Adapters that let a function of the view, or a model, play as an agent."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from eights_env._agent.declarations import DECLARING_NAMES
from eights_env._agent.model import ModelAgent, is_model
from eights_env._view import View


class FunctionAgent:
    """A function of the view as an agent. The function's attributes are its declarations."""

    def __init__(self, function: Callable[[View], int | str]) -> None:
        self._function = inner = function
        while isinstance(inner, partial):
            inner = inner.func
        self.name: str = getattr(inner, "__name__", type(inner).__name__)
        self.__module__ = inner.__module__  # where its code is, for those that send or fingerprint it
        for owner in (inner, function):
            vars(self).update(
                {name: getattr(owner, name) for name in DECLARING_NAMES if hasattr(owner, name)}
            )

    @property
    def memory_owner(self) -> object:
        """Return the function's code, or the callable's class. Agents with the same one may share a memory."""
        inner = getattr(self._function, "func", self._function)
        return getattr(inner, "__code__", type(inner))

    def act(self, view: View) -> int | str:
        return self._function(view)


def as_agent(given: Any) -> Any:
    """Wrap a function of the view, or a model, as an agent. Return anything else as it is."""
    if isinstance(given, type) or hasattr(given, "act") or hasattr(given, "act_batch"):
        return given
    if is_model(given):
        return ModelAgent(given, type(given).__name__)
    is_function = inspect.isroutine(given) or isinstance(given, partial) or takes_view(given)
    return FunctionAgent(given) if is_function and takes_one_argument(given) else given


def name_of(agent: object) -> str:
    return agent.name if isinstance(agent, FunctionAgent | ModelAgent) else type(agent).__name__


def takes_view(function: Any) -> bool:
    """Return whether a function chooses moves, and is no factory: it is called `act`, or takes `view`."""
    try:
        first = next(iter(inspect.signature(function).parameters.values()))
    except (TypeError, ValueError, StopIteration):
        return False
    named = first.name == "view" or getattr(function, "__name__", "") == "act"
    return named and first.default is first.empty and not isinstance(function, type)


def takes_one_argument(function: Any) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    except ValueError:  # compiled code may have no signature
        pass
    return True
