"""Compiling with Numba: a cache that cannot go stale, and a word to the user when there is a wait."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from eights_env._engine import dealing, intrinsics, observing  # noqa: F401  (they register themselves)
from eights_env._engine.primitives import RULEBOOK

_Function = TypeVar("_Function", bound=Callable[..., Any])

_ENGINE = Path(__file__).parent
_SOURCES = (
    *sorted(_ENGINE.glob("*.py")),
    *(_ENGINE.parent / f"{name}.py" for name in ("cards", "observation", "_rules")),
)
_KERNELS: set[Any] = set()


def helper(function: _Function) -> _Function:
    """Let kernels call this function. Like them, it may not allocate arrays."""
    return cast(_Function, register_jitable(**intrinsics.OPTIONS)(function))


for _rule in RULEBOOK:
    helper(_rule)


@cache
def _digest(*files: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def kernel(*uses: Any) -> Callable[[_Function], _Function]:
    """Compile a function on its first call, and keep the result on disk.

    Numba's cache notices changes to the function's own file only, so the cached name carries a digest of the
    engine too, and of `uses`: any other modules whose helpers or constants the function depends on.
    """

    def decorate(function: _Function) -> _Function:
        files = (Path(inspect.getfile(each)) for each in (function, *uses))
        checked = "_checked" if numba.config.BOUNDSCHECK else ""
        function.__qualname__ += f"_{_digest(*_SOURCES, *files)}{checked}"
        compiled = numba.njit(nogil=True, _nrt=False, error_model="numpy")(function)
        # With no folder to write to, compile in each process instead.
        with suppress(RuntimeError, AttributeError):
            compiled.enable_caching()
        _KERNELS.add(compiled)
        return cast(_Function, compiled)

    return decorate


class _Notice(event.Listener):  # type: ignore[misc]
    given = False

    def on_start(self, compiling: Any) -> None:
        if not self.given and compiling.data["dispatcher"] in _KERNELS:
            self.given = True
            print("eights-env: compiling for this machine; later starts will be quick.", file=sys.stderr)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Notice())
