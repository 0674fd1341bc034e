"""The agents' files as a zip archive, which Ray's `runtime_env` takes to nodes that share no disk with us."""

import os
import shlex
import sys
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from eights_agents._outside.specs import Spec, command_words
from eights_agents.arena._agent_files import (
    MAX_FILES,
    absolute,
    files_in,
    is_installed,
    module_paths,
    own_paths,
)
from eights_agents.arena._executors.local import pickled, unpickled
from eights_agents.arena._play.roster import Roster
from eights_env._support import InputError

MAX_BYTES = 256 * 2**20


@dataclass(frozen=True)
class PackedRoster:
    """A roster, and this machine's paths that must be led into the unpacked archive."""

    roster: bytes
    working_folder: Path
    import_folders: list[Path]
    paths: set[str]  # the absolute ones in the agents' names

    def restore(self, root: Path) -> Roster:
        """Return the roster with its files under `root`. This changes the working folder and `sys.path`."""

        def moved(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: moved(each) for key, each in value.items()}
            if isinstance(value, list | tuple):
                return type(value)(map(moved, value))
            return str(root / _member(value)) if isinstance(value, str) and value in self.paths else value

        def relocated(spec: Any) -> Any:
            if not isinstance(spec, Spec):
                return spec
            if spec.kind == "command":
                return replace(spec, target=shlex.join(moved(command_words(spec.target))))
            return replace(spec, target=moved(spec.target), arguments=moved(spec.arguments))

        (root / _member(self.working_folder)).mkdir(parents=True, exist_ok=True)
        os.chdir(root / _member(self.working_folder))
        sys.path[:0] = [str(root / _member(folder)) for folder in self.import_folders]
        roster = unpickled(self.roster)
        roster.entrants = tuple(replace(each, source=relocated(each.source)) for each in roster.entrants)
        return roster


def pack(roster: Roster, archive: Path) -> PackedRoster:
    """Write the files that the agents need. They keep their places relative to each other."""
    files, size, paths, import_folders = set[Path](), 0, set[str](), []
    for entrant in roster.entrants:
        spec = entrant.source
        if isinstance(spec, Spec):
            kind, own, arguments = spec.kind, [] if spec.kind == "plug-in" else own_paths(spec), spec.paths()
        else:
            kind, own, arguments = "module", list(map(str, module_paths(spec.__module__, [Path.cwd()]))), []
        for text in (text for text in (*own, *arguments) if not is_installed(absolute(text))):
            path = absolute(text)
            paths |= {text} if Path(text).is_absolute() else set()
            if text in own and kind == "module":
                import_folders.append(path.parent)
            if text in own and kind not in ("weights", "zip") and path.is_file():
                path = path.parent  # code may import or read whatever lies beside it
            if path in (Path.home(), Path(path.anchor)):
                raise InputError(f"Ray would be sent all of {path}; give {entrant.name} a folder of its own")
            for file in (file for file in files_in(path) if file not in files):
                files.add(file)
                size += file.stat().st_size
                if size > MAX_BYTES or len(files) > MAX_FILES:
                    raise InputError(
                        f"{path} is too much to send to Ray: all agents together may have "
                        f"{MAX_BYTES >> 20} MiB in {MAX_FILES:,} files; give {entrant.name} a folder "
                        "of its own, or install it on the nodes"
                    )
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
        packed.comment = (
            os.urandom(8).hex().encode()
        )  # or Ray would reuse a folder in which bots have written
        for file in sorted(files):
            packed.write(file, _member(file))
    return PackedRoster(pickled(roster), Path.cwd(), import_folders, paths)


def unpack(archive: Any, root: Path) -> None:
    """Extract an archive, given as a path or a binary file, and keep its programs executable."""
    with zipfile.ZipFile(archive) as packed:
        for member in packed.infolist():
            Path(packed.extract(member, root)).chmod(member.external_attr >> 16)


def _member(path: str | Path) -> str:
    return "/".join(("files", *absolute(path).parts[1:]))
