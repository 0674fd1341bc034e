"""Noticing any change in what a Python bot can reach: its attributes, classes, closures and modules."""

import functools
import gc
import pickle
import random
import site
import sys
import sysconfig
from collections.abc import Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

MAX_BYTES = 2**18

_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_WRAPPERS = (property, staticmethod, classmethod, functools.cached_property, type(functools.cache(int)))
_GLOBAL_GENERATORS = (random.seed.__self__, np.random.get_state.__self__)  # type: ignore[attr-defined]


class Outliner:
    """Looks into all code but libraries', unless the bot's own `package` is one."""

    def __init__(self, package: str) -> None:
        self._package = package.partition(".")[0]

    def modules(self) -> list[ModuleType]:
        return [each for each in list(sys.modules.values()) if self._is_theirs(getattr(each, "__dict__", {}))]

    def of(self, value: object) -> bytes:
        """Equal outlines mean equal contents. It raises for what is large or opaque, as an open file is."""
        sink = _Sink()
        pickler = _Pickler(sink, pickle.HIGHEST_PROTOCOL)
        pickler.parts_of = self._parts_of
        pickler.dump(value)
        return bytes(sink)

    def _parts_of(self, value: Any) -> Any:
        """What pickle would leave out of something that it stores by name; None for anything else."""
        if isinstance(value, ModuleType):
            return self._is_theirs(vars(value)) and _named(vars(value))
        if isinstance(value, FunctionType):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            if not self._is_theirs(value.__globals__):
                return cells
            return cells, value.__defaults__, value.__kwdefaults__, vars(value), _named(value.__globals__)
        if isinstance(value, type):
            home = sys.modules.get(value.__module__)
            return (home is None or self._is_theirs(vars(home))) and (value.__bases__, _named(vars(value)))
        if isinstance(value, _WRAPPERS):
            return gc.get_referents(value)
        return False if any(value is each for each in _GLOBAL_GENERATORS) else None

    def _is_theirs(self, module: Mapping[str, Any]) -> bool:
        package = str(module.get("__package__") or module.get("__name__")).partition(".")[0]
        if package in ("eights_env", "eights_agents") or not isinstance(file := module.get("__file__"), str):
            return False
        return package == self._package or not file.startswith(_LIBRARIES)


def _named(members: Mapping[str, Any]) -> dict[str, Any]:
    """Without Python's own bookkeeping."""
    return {
        name: value
        for name, value in members.items()
        if isinstance(value, FunctionType) or not (name.endswith("__") or name == "_abc_impl")
    }


class _Pickler(pickle.Pickler):
    parts_of: Any

    def reducer_override(self, value: Any) -> Any:
        parts = None if value is int else self.parts_of(value)
        return NotImplemented if parts is None else (int, (id(value),), parts)


class _Sink(bytearray):
    def write(self, data: Any) -> None:
        if len(self) + memoryview(data).nbytes > MAX_BYTES:
            raise OverflowError("too large to outline")
        self.extend(memoryview(data).tobytes())
