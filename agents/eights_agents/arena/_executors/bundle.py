"""A roster with the files that its agents need, for a machine that shares no disk with this one.

Ray's `runtime_env` uploads files only in `ray.init`, so it could not serve a connection that the caller made.
"""

import os
import shlex
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from eights_agents._outside.specs import Spec, command_words
from eights_agents.arena._executors.local import pickled, unpickled
from eights_agents.arena._play.roster import Entrant, Roster
from eights_env._support import InputError

MAX_BYTES = 256 * 2**20
MAX_FILES = 10_000


@dataclass(frozen=True)
class Bundle:
    """Every path is an absolute one without its anchor, so files keep their places relative to each other."""

    roster: bytes
    files: dict[str, tuple[bytes, bool]]  # the contents, and whether it is executable
    imports: tuple[str, ...]  # folders for `sys.path`
    current: str  # the working folder
    moved: dict[str, str]  # by the absolute path that an agent's description gives

    def unpack(self, root: Path) -> Roster:
        """This changes the process's working folder and `sys.path`."""
        for name, (contents, executable) in self.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(contents)
            (root / name).chmod(0o700 if executable else 0o600)
        (root / self.current).mkdir(parents=True, exist_ok=True)
        os.chdir(root / self.current)
        sys.path[:0] = [str(root / folder) for folder in self.imports]
        moved = {given: str(root / name) for given, name in self.moved.items()}
        roster = unpickled(self.roster)
        roster.entrants = tuple(_relocated(entrant, moved) for entrant in roster.entrants)
        return roster


def pack(roster: Roster) -> Bundle:
    sizes: dict[Path, int] = {}
    moved: dict[str, str] = {}
    imports, total = [], 0
    for entrant in roster.entrants:
        named = _named_files(entrant.source)
        given = _argument_paths(entrant.source)
        moved |= {word: _inside(Path(word)) for word in (*named, *given) if Path(word).is_absolute()}
        # Weights are whole in themselves, but code may import or read whatever lies beside it.
        alone = isinstance(entrant.source, Spec) and entrant.source.kind in ("weights", "zip")
        places = [path if alone or path.is_dir() else path.parent for path in map(_absolute, named)]
        places += map(_absolute, given)
        if module := _own_module(entrant.source):
            places.append(module if module.is_dir() else module.parent)
            imports.append(_inside(module.parent))
        for place in places:
            if place.is_dir() and place in (Path.home(), Path(place.anchor)):
                raise InputError(f"Ray would be sent all of {place}; give {entrant.name} a folder of its own")
            for file in files_in(place):
                if file not in sizes:
                    sizes[file] = file.stat().st_size
                    total += sizes[file]
                if total > MAX_BYTES or len(sizes) > MAX_FILES:
                    raise InputError(
                        f"{place} is too much to send to Ray: all agents together may have "
                        f"{MAX_BYTES >> 20} MiB in {MAX_FILES:,} files; give {entrant.name} a folder "
                        "of its own, or install it on the nodes"
                    )
    files = {_inside(file): (file.read_bytes(), os.access(file, os.X_OK)) for file in sizes}
    return Bundle(pickled(roster), files, tuple(imports), _inside(Path.cwd()), moved)


def _named_files(source: object) -> list[str]:
    if not isinstance(source, Spec):
        return []
    if source.kind != "command":
        return [source.target] if source.kind in ("weights", "zip", "file") else []
    program, *arguments = command_words(source.target)
    words = arguments if Path(program).name == program else [program, *arguments]  # a bare name is on PATH
    # Unlike those of pathlib, these tests raise nothing, whatever the word.
    found = [word for word in words if os.path.isfile(word) or os.path.isdir(word)]  # noqa: PTH112, PTH113
    return [word for word in found if not _installed(_absolute(word))]


def _argument_paths(source: object) -> list[str]:
    paths = source.paths() if isinstance(source, Spec) else []
    return [path for path in paths if not _installed(_absolute(path))]


def _own_module(source: object) -> Path | None:
    """The file or package that an agent is imported from, unless it is installed."""
    if isinstance(source, Spec) and source.kind != "module":
        return None
    name = source.target if isinstance(source, Spec) else source.__module__
    top = name.partition(".")[0]
    if top in ("__main__", "eights_env", "eights_agents", "eights_train"):
        return None
    found = PathFinder.find_spec(top, [*sys.path, str(Path.cwd())])
    place = found and next(iter(found.submodule_search_locations or ()), found.origin)
    return _absolute(place) if place and not _installed(_absolute(place)) else None


def _installed(path: Path) -> bool:
    """A library or a program of the system or of an environment, of which each node has its own."""
    return (
        not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
        or path.is_relative_to(sysconfig.get_path("stdlib"))
        or str(path.parent) in os.get_exec_path()
        or (path.parent.name in ("bin", "Scripts") and _is_environment(path.parent.parent))
        or path == Path(sys.executable)
    )


def _is_environment(folder: Path) -> bool:
    return any(os.access(folder / name, os.F_OK) for name in ("pyvenv.cfg", "conda-meta"))


def files_in(place: Path) -> Iterator[Path]:
    """Without what is hidden, cached, unreadable, or part of a virtual environment."""
    if place.is_file():
        yield place
    for folder, folders, names in os.walk(place):
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__pycache__")) and not _is_environment(Path(folder, name))
        ]
        paths = (Path(folder, name) for name in names if not name.startswith("."))
        yield from (path for path in paths if os.access(path, os.R_OK) and path.is_file())


def _relocated(entrant: Entrant, moved: dict[str, str]) -> Entrant:
    spec = entrant.source
    if not isinstance(spec, Spec):
        return entrant
    if spec.kind == "command":
        target = shlex.join(moved.get(word, word) for word in command_words(spec.target))
    else:
        target = moved.get(spec.target, spec.target)
    return replace(entrant, source=replace(spec, target=target, arguments=_moved(spec.arguments, moved)))


def _moved(value: Any, moved: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _moved(each, moved) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_moved(each, moved) for each in value)
    return moved.get(value, value) if isinstance(value, str) else value


def _absolute(path: str | Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100  (it removes `..` without following links)


def _inside(path: Path) -> str:
    return "/".join(_absolute(path).parts[1:])
