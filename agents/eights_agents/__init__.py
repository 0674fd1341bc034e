"""Crazy Eights players: `load` makes one from a name, a file or a program, and `arena` compares them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eights_agents import arena, benchmark, exact, policy
    from eights_agents._analysis.result import Review
    from eights_agents._analysis.reviewing import review, review_record
    from eights_agents._bots.heuristic import Heuristic
    from eights_agents._bots.search import Search
    from eights_agents._loading import load

__all__ = [
    "Heuristic",
    "Review",
    "Search",
    "arena",
    "benchmark",
    "exact",
    "load",
    "policy",
    "review",
    "review_record",
]

_HOMES = {
    "Heuristic": "_bots.heuristic",
    "Search": "_bots.search",
    "load": "_loading",
    "Review": "_analysis.result",
    "review": "_analysis.reviewing",
    "review_record": "_analysis.reviewing",
}


def __getattr__(name: str) -> Any:
    if name in ("arena", "benchmark", "exact", "policy"):
        return importlib.import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
