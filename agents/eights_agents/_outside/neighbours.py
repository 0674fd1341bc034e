"""The modules beside a bot's file. Python keeps one module of a name, but two bots may each have a strategy.py."""

import ast
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

import cloudpickle


class HelperClash(Exception):
    pass


@contextmanager
def own_helpers(file: Path) -> Iterator[None]:
    """Let the file's imports find the modules beside it, and afterwards restore those names."""
    helpers, late = _helpers_of(file)
    rivals = {name: rival for name, own in helpers.items() if (rival := _rival(name, own))}
    if not rivals:
        yield
        return
    if clashing := sorted(late & rivals.keys()):
        raise HelperClash(
            f"it imports its helper {clashing[0]} inside a function, where it would get "
            f"{rivals[clashing[0]]}; import it at the top of the file, or rename it"
        )
    ours = (helpers.keys() - late).__contains__
    hidden = {name: sys.modules.pop(name) for name in list(sys.modules) if ours(name.partition(".")[0])}
    path, homes = sys.path.copy(), {str(rival.parent) for rival in rivals.values()}
    # No further forward than it must be, so that it stands in for none of Python's own modules.
    sys.path.insert(next((at for at, each in enumerate(path) if each in homes), 0), str(file.parent))
    try:
        yield
    finally:
        sys.path[:] = path + [each for each in sys.path if each not in path]
        for name in [name for name in sys.modules if ours(name.partition(".")[0])]:
            cloudpickle.register_pickle_by_value(sys.modules[name])  # by name, a worker would get the rival
            del sys.modules[name]
        sys.modules.update(hidden)


def helper_places(file: Path) -> list[Path]:
    """The files and packages beside it that it imports, directly or through each other. Nothing is run."""
    return sorted(map(_place, _helpers_of(file)[0].values()))


def _helpers_of(file: Path) -> tuple[dict[str, ModuleSpec], set[str]]:
    """Find the neighbours that it imports, directly or not, and the names of those imported in functions."""
    helpers: dict[str, ModuleSpec] = {}
    late, files = set[str](), [file]
    while files:
        for name, is_late in _imports_in(files.pop()):
            own = PathFinder.find_spec(name, [str(file.parent)])
            if own is None or name.startswith("eights_") or not _is_users(_found(name) or own, own):
                continue
            if is_late:
                late.add(name)
            if name not in helpers:
                helpers[name], place = own, _place(own)
                files += place.rglob("*.py") if place.is_dir() else [place]
    return helpers, late


def _imports_in(file: Path) -> Iterator[tuple[str, bool]]:
    with suppress(SyntaxError, ValueError, OSError):  # importing it will say what is wrong
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
        functions = (node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
        inner = {node for function in functions for node in ast.walk(function)}
        for node in nodes:
            if isinstance(node, ast.Import):
                yield from ((each.name.partition(".")[0], node in inner) for each in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0], node in inner


def _found(name: str) -> ModuleSpec | None:
    """Return what importing this name would give now."""
    with suppress(ValueError):  # it is imported, and has no spec
        return importlib.util.find_spec(name)
    return None


def _is_users(found: ModuleSpec, own: ModuleSpec) -> bool:
    """Return whether the neighbour `own` is meant: a library wins over it, and any module over a mere folder."""
    if found.name in sys.stdlib_module_names or (found.origin and not own.origin):
        return False
    return found.origin == own.origin or {"site-packages", "dist-packages"}.isdisjoint(_place(found).parts)


def _rival(name: str, own: ModuleSpec) -> Path | None:
    found = _found(name)
    if found is None:
        return None
    # A package without __init__.py spans every folder of its name, so it has no one place.
    places = [_place(found)] if found.origin else map(Path, found.submodule_search_locations or ())
    return next((place for place in places if place.resolve() != _place(own).resolve()), None)


def _place(spec: ModuleSpec) -> Path:
    """Return a module's file, or a package's folder."""
    return Path(next(iter(spec.submodule_search_locations or ()), spec.origin or ""))
