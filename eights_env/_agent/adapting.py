"""What is not an agent but can stand for one: a function of the view, or a model."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from eights_env._agent.model import ModelAgent, is_model
from eights_env._view import View


class FunctionAgent:
    def __init__(self, function: Callable[[View], int | str]) -> None:
        self._function = inner = function
        while isinstance(inner, partial):
            inner = inner.func
        self.name: str = getattr(inner, "__name__", type(inner).__name__)
        self.__module__ = inner.__module__  # where its code is, for those that send or fingerprint it

    def act(self, view: View) -> int | str:
        return self._function(view)


def as_agent(given: Any) -> Any:
    """Anything else, an agent included, comes back as it is."""
    if isinstance(given, type) or hasattr(given, "act") or hasattr(given, "act_batch"):
        return given
    if is_model(given):
        return ModelAgent(given, type(given).__name__)
    is_function = inspect.isroutine(given) or isinstance(given, partial) or takes_view(given)
    return FunctionAgent(given) if is_function and takes_one_argument(given) else given


def name_of(agent: object) -> str:
    return agent.name if isinstance(agent, FunctionAgent | ModelAgent) else type(agent).__name__


def takes_view(function: Any) -> bool:
    """Whether it chooses a move, where it might have been a function that makes an agent."""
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
