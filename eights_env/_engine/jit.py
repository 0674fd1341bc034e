"""Compiling with Numba on first use, with a disk cache that is never used stale or damaged."""

import hashlib
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar, cast

import numpy as np

from eights_env._engine.primitives import JITABLE
from eights_env._support import InputError

_Function = TypeVar("_Function", bound=Callable[..., Any])

_LOCK = threading.Lock()
_REGISTERED: set[Callable[..., Any]] = set()

_COMPILING = "compiling for this machine; later starts will be quick"
_NOT_KEPT = "compiling for this machine; to keep the result, set NUMBA_CACHE_DIR to a writable folder"
_NOT_SAVED = "the compiled code could not be saved; free some space, or set NUMBA_CACHE_DIR to another folder"


def kernel(function: _Function) -> _Function:
    """Compile a function on its first call, and keep the result on disk. Only then is Numba imported."""
    compiled: Any = None
    signatures = 0

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled, signatures
        if compiled is None:
            with _LOCK:
                compiled = _dispatcher(function)
        try:
            result = compiled(*arguments)
        except OSError:  # from saving, before the kernel ran; Numba keeps the code in memory
            _notify(_NOT_SAVED)
            result = compiled(*arguments)
        if len(compiled.overloads) != signatures:
            signatures = len(compiled.overloads)
            if compiled.stats.cache_path and compiled.stats.cache_misses:
                with suppress(OSError):
                    _checksum_file(compiled).touch()
        return result

    return cast(_Function, call)


@cache
def _dispatcher(function: Callable[..., Any]) -> Any:
    """Return Numba's dispatcher for a kernel, with a cache if a sound one can be had."""
    import numba
    from numba.extending import register_jitable

    from eights_env._engine import intrinsics

    if numba.config.DISABLE_JIT:
        raise InputError("NUMBA_DISABLE_JIT is set, but the engine and the bots need Numba: unset it")
    for callee in set(JITABLE) - _REGISTERED:
        register_jitable(**intrinsics.JIT_FLAGS)(callee)
        _REGISTERED.add(callee)

    # Numba notices changes to a kernel's own file only, so its cache files are named by a digest of the rest.
    digest = hashlib.sha256(Path(str(intrinsics.__file__)).read_bytes())
    ingredients = [numba.__version__, numba.config.BOUNDSCHECK, *_ingredients(function, set())]
    digest.update(repr(ingredients).encode())
    function.__qualname__ += f"_{digest.hexdigest()[:12]}"
    try:
        compiled = numba.njit(cache=True, **intrinsics.KERNEL_FLAGS)(function)
        if not _checksum_file(compiled).exists():
            for file in _cache_files(compiled, "nb*[icm]"):
                file.unlink(missing_ok=True)
            _notify(_COMPILING)
    except (RuntimeError, AttributeError, OSError):  # no folder to write to, or files that cannot be removed
        compiled = numba.njit(**intrinsics.KERNEL_FLAGS)(function)
        _notify(_NOT_KEPT)
    return compiled


def _cache_files(compiled: Any, ending: str) -> list[Path]:
    return sorted(Path(compiled.stats.cache_path).glob(f"*.{compiled.py_func.__qualname__}-*.{ending}"))


def _checksum_file(compiled: Any) -> Path:
    """Return the path of an empty file whose name vouches for the present bytes of a kernel's cache files.

    Numba would load and run damaged machine code, so the files are used only if this one exists.
    """
    digest = hashlib.sha256()
    for file in _cache_files(compiled, "nb[ic]"):
        with suppress(FileNotFoundError):  # another process has just removed it
            digest.update(file.read_bytes())
    name = f"checksum.{compiled.py_func.__qualname__}-{digest.hexdigest()[:16]}.nbsum"
    return Path(compiled.stats.cache_path, name)


@cache
def _notify(message: str) -> None:
    """Print a message, once in a process."""
    with suppress(OSError):  # standard error may be on the same full disk
        print(f"eights-env: {message}.", file=sys.stderr)


def _ingredients(value: Any, visited: set[Any]) -> Iterator[Any]:
    """Yield the code and constants that compiling `value` would take in, through every function that it names."""
    if isinstance(value, np.ndarray):
        yield str(value.dtype), value.shape, value.tobytes()
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        yield from _ingredients(value.co_consts, visited)
    elif isinstance(value, tuple):
        yield getattr(value, "_fields", len(value))
        for each in value:
            yield from _ingredients(each, visited)
    elif not (callable(value) or isinstance(value, ModuleType)):
        yield value
    elif value not in visited and (value in JITABLE or not visited):  # the kernel itself comes first
        visited.add(value)
        names = _names_in(value.__code__)
        named = [value.__globals__[name] for name in names if name in value.__globals__]
        ours = [vars(each) for each in named if isinstance(each, ModuleType) and each is not np]
        named += [module[name] for module in ours for name in names if name in module]
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        yield from _ingredients((value.__code__, value.__defaults__, *named, *cells), visited)
    else:
        yield getattr(value, "_fields", getattr(value, "__name__", None))  # a named tuple's layout counts


def _names_in(code: CodeType) -> tuple[str, ...]:
    return sum((_names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)), code.co_names)
