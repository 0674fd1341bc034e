"""Compiling with Numba: on first use, with a cache that cannot go stale."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar, cast

import numpy as np

from eights_env._engine.notices import note_no_cache
from eights_env._engine.primitives import JITABLE
from eights_env._support import InputError

_Function = TypeVar("_Function", bound=Callable[..., Any])

_LOCK = threading.Lock()
_DISPATCHERS: dict[Callable[..., Any], Any] = {}
_REGISTERED: set[Callable[..., Any]] = set()


def kernel(function: _Function) -> _Function:
    """Compile a function on its first call, and keep the result on disk. Only then is Numba imported."""
    compiled = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            compiled = dispatcher(function)
        return compiled(*arguments)

    return cast(_Function, call)


def dispatcher(function: Callable[..., Any]) -> Any:
    """Numba's cache notices changes to a function's own file only, so its name gets a digest of the rest."""
    import numba
    from numba.extending import register_jitable

    from eights_env._engine import intrinsics, pipelines

    if numba.config.DISABLE_JIT:
        raise InputError(
            "NUMBA_DISABLE_JIT is set, but the engine and the bots need Numba's compiler: unset it"
        )
    with _LOCK:
        if function not in _DISPATCHERS:
            for callee in set(JITABLE) - _REGISTERED:
                register_jitable(**intrinsics.JIT_FLAGS)(callee)
                _REGISTERED.add(callee)
            digest = hashlib.sha256(
                b"".join(Path(str(each.__file__)).read_bytes() for each in (intrinsics, pipelines))
            )
            digest.update(repr([numba.config.BOUNDSCHECK, *_ingredients(function, set())]).encode())
            function.__qualname__ += f"_{digest.hexdigest()[:12]}"
            compiled = _DISPATCHERS[function] = numba.njit(**intrinsics.KERNEL_FLAGS)(function)
            try:
                compiled.enable_caching()
            except (RuntimeError, AttributeError):  # with no folder to write to, compile in each process
                note_no_cache()
        return _DISPATCHERS[function]


def _ingredients(value: Any, seen: set[Any]) -> Iterator[Any]:
    """The code and constants that compiling `value` would take in, through every function that it names."""
    if isinstance(value, np.ndarray):
        yield str(value.dtype), value.shape, value.tobytes()
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        yield from _ingredients(value.co_consts, seen)
    elif isinstance(value, tuple):
        yield getattr(value, "_fields", len(value))
        for each in value:
            yield from _ingredients(each, seen)
    elif not (callable(value) or isinstance(value, ModuleType)):
        yield value
    elif value not in seen and (value in JITABLE or not seen):  # the kernel itself comes first
        seen.add(value)
        names = _names_in(value.__code__)
        named = [value.__globals__[name] for name in names if name in value.__globals__]
        ours = [vars(each) for each in named if isinstance(each, ModuleType) and each is not np]
        named += [module[name] for module in ours for name in names if name in module]
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        yield from _ingredients((value.__code__, value.__defaults__, *named, *cells), seen)
    else:
        yield getattr(value, "_fields", getattr(value, "__name__", None))  # a named tuple's layout counts


def _names_in(code: CodeType) -> tuple[str, ...]:
    return sum((_names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)), code.co_names)
