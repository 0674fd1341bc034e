"""Finding the files on which an agent's play can depend, and digesting them. None of its code is run."""

# Unlike those of pathlib, the tests in os.path raise nothing, whatever the text.
# ruff: noqa: PTH100, PTH110, PTH111, PTH113, PTH118, PTH120

import ast
import hashlib
import importlib.util
import itertools
import json
import os
import re
import secrets
import shutil
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from importlib.machinery import PathFinder
from pathlib import Path

import numpy as np

from eights_agents._bots.search import Search
from eights_agents._outside.neighbours import helper_places
from eights_agents._outside.specs import Spec, command_words
from eights_agents._policy import SHIPPED_FOLDER, PolicyAgent
from eights_agents.arena._play.roster import Roster
from eights_env import Batch, Rules, __version__
from eights_env._agent import Player, installed_agents
from eights_env._support import InputError, warn

MAX_FILES = 10_000
_PROGRAM_STARTS = b"#!", b"\xef\xbb\xbf#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90"
_NOT_PROGRAMS = ".so", ".dll", ".dylib", ".pyd", ".o", ".class", ".safetensors"
_DOCUMENTS = ".out", ".md", ".ipynb", ".html", ".svg", ".pdf"
_SETTINGS = ".json", ".toml", ".yaml", ".yml", ".ini", ".cfg"  # these can name further files
_LARGEST_SETTINGS = 2**16  # bytes
_OUR_PACKAGES = {"__main__", "eights_env", "eights_agents", "eights_train", "eights_app"}
# Python code can read no file if it imports only these modules, and uses none of these names.
_PLAIN_MODULES = re.compile(
    "__future__|abc|bisect|collections|copy|dataclasses|eights_env|enum|functools|heapq|itertools|json|math"
    "|numpy|operator|random|re|statistics|string|sys|time|typing"
)
_FILE_ACCESS = re.compile(
    rb"\b(open|load|loadtxt|genfromtxt|from_?file|fromregex|\w*memmap|DataSource|records|path|exec|eval"
    rb"|__import__|__file__|__builtins__)\b"
)
_DYNAMIC_IMPORT = re.compile(rb"\b(importlib|__import__|exec|runpy|\w*pickle|joblib|weights_only=False)\b")
_VARIABLE = re.compile(r"(?:(?:environ(?:\.get)?|[gG]etenv|\benv|\bENV)\W{1,2}|\$\{?)([A-Z]\w*)")
_SECRET_OR_LOCAL = re.compile(r".*(KEY|TOKEN|SECRET|PASSWORD)|PATH|PWD|HOME|TMPDIR")
_PARENT_FOLDER = re.compile(rb"""["'/]\.\.["'/]|parent\.parent|parents\[|dirname\(.*dirname|pardir""")
_LARGEST_READ = 2**28  # bytes; a larger file is known by its size and date
_COPY_SECONDS = 60  # files that were copied or checked out together can differ in date by this much
# How our own outputs begin: JSON, the two kinds of CSV, a report, and what the arena prints.
_OUR_OUTPUT = re.compile(
    rb'\{\s*"format":\s*"eights-|name,win_rate,|suite,method,|<!doctype html>[\s\S]*<title>Crazy Eights'
    rb"|[\d,]+ games? .*, \d seats, |eights: "
)
_OUR_RECORDS = re.compile(r"/(progress\.records|forfeits[\d-]*\.jsonl|league-matches/\w+\.jsonl)$")


class Fingerprint:
    """An agent's arguments, code and data. Stores keep `value`, so changing its formula needs a migration."""

    def __init__(self, roster: Roster, agent: int, record: Path | None, home: Path | None = None) -> None:
        """`record` is the file that this run writes, and `home` a folder that is wholly the agent's."""
        spec = roster.entrants[agent].source
        if not isinstance(spec, Spec):
            raise InputError("a run that can be resumed needs its agents as names or files, not as objects")
        self._spec, self._home, self._name = spec, home, roster.names[agent]
        self._player = partial(roster.player, agent)
        if model := roster.models.get(agent):
            self._files, self.value = list[Path](), _short([json.dumps(model.agent.settings).encode()])
            return
        found = Dependencies(spec, home)
        named = itertools.islice(filter(_is_input, found.named()), MAX_FILES + 1)
        beside = (file for file in found.beside() if _is_input(file, may_be_record=False))
        files = {*named, *itertools.islice(beside, MAX_FILES + 1)}
        self._files = [file for file in files if not (record and file.resolve() == record)]
        if len(files) > MAX_FILES:
            warn(
                f"{spec.text} could read over {MAX_FILES:,} files, too many to watch for changes, so its games "
                "cannot be reused or resumed; give it a folder of its own"
            )
            self._files, self.value = [], secrets.token_hex(8)
            return
        # Names count only within the agent's folder, so that it can move together with the store.
        base = Path(spec.target).parent if spec.kind == "file" else Path.cwd()
        names = {file: file.relative_to(base) if file.is_relative_to(base) else "" for file in self._files}
        contents = sorted(_content(file) + os.fsencode(name) for file, name in names.items())
        self.value = _short([*self._identity(), *_arguments(spec), *contents, *found.surroundings()])

    def matches(self, stored: str, in_league: bool = False) -> bool:
        """Return whether a stored value is this agent's.

        Releases 1.0 and 1.1 covered fewer files. Their values come as `VALUE@DATE`, with the date of the
        store, and the files that they left out must be no newer than that. A bot that can play through ours
        has changed since, because they have.
        """
        value, _, date = stored.partition("@")
        if not date:
            return value == self.value
        if Dependencies(self._spec, self._home).imports_our_bots:
            return False
        own, arguments, helpers = self._files_of_release_1()
        parts = *self._identity(), *map(digest, own), *_arguments(self._spec), *map(digest, arguments)
        then = _short(parts)
        if in_league:
            then = _short([then.encode(), *map(digest, helpers)])
        covered = set(map(absolute, (*own, *arguments, *(helpers if in_league else ()))))
        dates = (file.stat().st_mtime for file in self._files if file not in covered)
        return value == then and max(dates, default=0) <= float(date) + _COPY_SECONDS

    def describe(self) -> str:
        """Return the agent's name, with its newest file if that may be what changed."""
        newest = max(self._files, key=os.path.getmtime, default="")
        return self._name + f" (whose newest file is {newest})" * (len(self._files) > 1)

    def _identity(self) -> Iterable[bytes]:
        if (spec := self._spec).kind != "built-in":
            return [os.fsencode(spec.attribute if spec.kind in ("file", "weights", "zip") else spec.text)]
        player = self._player()  # not its source, which changes far more often than its play
        return _networks(player.agent) if isinstance(player.agent, PolicyAgent) else _moves(player)

    def _files_of_release_1(self) -> tuple[list[Path], list[Path], list[Path]]:
        """Return the agent's own files, those that its arguments name, and those that only a league added."""
        spec, arguments = self._spec, []
        if spec.kind == "command":
            own = list(filter(os.path.isfile, command_words(spec.target)))
        elif spec.kind in ("module", "plug-in"):
            own = list(filter(None, [self._player().agent.source]))
        else:
            own = [] if spec.kind == "built-in" else [spec.target]
        for path in map(Path, spec.paths()):
            if not Path.cwd().is_relative_to(path.resolve()):
                inside = [path, *sorted(itertools.islice(path.rglob("*"), MAX_FILES))]
                arguments += [each for each in inside if each.is_file() and "__pycache__" not in each.parts]
        beside = helper_places(Path(spec.target)) if spec.kind == "file" else []
        files = (file for path in ([self._home] if self._home else beside) for file in files_in(path))
        helpers = sorted(file for file in files if file.suffix != ".log")
        return list(map(Path, own)), arguments, helpers


def dated(value: str, store: Path) -> str:
    """Return a fingerprint of release 1.0 or 1.1 in the form that `Fingerprint.matches` takes."""
    return f"{value}@{store.stat().st_mtime}"


class Dependencies:
    """The files of one agent. Where it is unclear whether the agent uses a file, the file is included."""

    def __init__(self, spec: Spec, home: Path | None = None) -> None:
        """Follow the imports and the paths in the agent's code. `home` is a folder that is wholly its own."""
        own = [absolute(path) for path in own_paths(spec)]
        is_data = spec.kind in ("weights", "zip")
        self._code = set() if is_data else {path for path in own if not is_installed(path)}
        self._folders = {path.parent for path in self._code if path.is_file()}
        if spec.kind == "command" and not self._folders:  # as in `java Bot`
            self._folders = {Path.cwd()}
        self._reads_files, self._imports_anything = spec.kind == "command" and not self._code, False
        self._named = {*own, *([absolute(home)] if home else [])}
        for path in map(absolute, spec.paths()):
            (self._folders if Path.cwd().is_relative_to(path) else self._named).add(path)
        self._code |= {path for path in self._named if path.is_file() and _is_settings(path)}
        self._variables: dict[str, str] = {}
        self._modules, self._search_path = set[str](), {*self._folders, Path.cwd()}
        scanned: set[Path] = set()
        while paths := self._code - scanned:
            scanned |= paths
            for path in paths:
                for file in (file for file in files_in(path) if file == path or file.suffix == ".py"):
                    self._scan(file)
            for name in self._modules:
                found = [path for path in module_paths(name, self._search_path) if not is_installed(path)]
                self._reads_files |= not (found or _PLAIN_MODULES.fullmatch(name))
                self._code.update(found)
        self.imports_our_bots = "eights_agents" in self._modules

    def named(self) -> Iterator[Path]:
        """Yield its code, the modules that it imports, and the files that its code or arguments name."""
        for path in self._named | self._code:
            yield from files_in(path, links=True)

    def surroundings(self) -> Iterator[bytes]:
        """Yield the state of the libraries that it imports, and of the environment variables that it reads."""
        for name in sorted(self._modules):
            for path in filter(is_installed, module_paths(name, ())):
                yield _library(path, path.parent.stat().st_mtime_ns)
        if self.imports_our_bots:
            yield from (__version__.encode(), *map(_content, sorted(SHIPPED_FOLDER.glob("*.safetensors"))))
        yield from (ascii(pair).encode() for pair in sorted(self._variables.items()))

    def beside(self) -> Iterator[Path]:
        """Yield the data in its folder and below, if it can read files. Other bots' files are left out."""
        stems = {path.stem for path in self._code}

        def is_anothers(folder: Path) -> bool:
            paths = itertools.islice(folder.glob("*"), 1000)
            holds_bot = any(is_program(at) or (at.suffix == ".py" and defines_bot(at)) for at in paths)
            return folder.name == "node_modules" or (holds_bot and folder.name not in stems)

        for folder in self._folders if self._reads_files else ():
            for file in files_in(folder, skip=is_anothers, links=True):
                if file.suffix == ".py":
                    is_used = self._imports_anything
                else:
                    is_used = file.suffix not in _DOCUMENTS and (file.stem in stems or not is_program(file))
                if is_used:
                    yield file

    def _scan(self, file: Path) -> None:
        source = start_of(file)
        try:
            is_python = file.suffix.lower() == ".py" or re.match(rb"#!.*python", source)
            nodes = list(ast.walk(ast.parse(file.read_bytes()))) if is_python else None
        except (SyntaxError, ValueError, OSError, RecursionError):
            nodes = None
        code = "" if b"\0" in source else source.decode(errors="replace")
        read = (name for name in _VARIABLE.findall(code) if not _SECRET_OR_LOCAL.fullmatch(name))
        self._variables |= (variables := {name: os.environ[name] for name in read if name in os.environ})
        if nodes is None:
            texts = re.findall(r"[\w./~-]+", code)
            # A relative import may leave out the ending, as in require("../util").
            texts += [text + file.suffix for text in texts if text.startswith(".")]
        else:
            texts = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
            modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
            modules += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module and not n.level]
            if _DYNAMIC_IMPORT.search(source):
                self._imports_anything, modules = True, modules + texts
            self._modules |= {name.partition(".")[0] for name in modules}
            if all(map(_PLAIN_MODULES.fullmatch, modules)) and not _FILE_ACCESS.search(source):
                return
        self._reads_files |= nodes is None or bool(_FILE_ACCESS.search(source))
        bases = {Path.cwd(), *file.parents[: 3 if _PARENT_FOLDER.search(source) else 1]}
        bases |= {Path.home()} if "home()" in code else set()
        self._search_path |= bases
        texts += variables.values()
        for path in {os.path.join(base, os.path.expanduser(text)) for base in bases for text in texts}:
            self._add(path if os.path.exists(path) else os.path.dirname(path), file)  # as for "data/*.npy"

    def _add(self, text: str, named_in: Path) -> None:
        if not os.path.exists(text) or is_installed(path := absolute(text)):
            return
        if path.is_file():
            names_more = path.suffix in (".py", named_in.suffix) or is_program(path) or _is_settings(path)
            (self._code if names_more else self._named).add(path)
            return
        self._search_path.add(path)
        is_around = any(each.is_relative_to(path) for each in (named_in, Path.cwd(), Path.home()))
        if len(path.parts) > 2 and not is_around:
            self._named.add(path)


def own_paths(spec: Spec) -> list[str]:
    """Return the files and folders that an agent's name stands for, apart from its arguments."""
    if spec.kind == "built-in":
        return []
    if spec.kind in ("module", "plug-in"):
        module = spec.target if spec.kind == "module" else installed_agents()[spec.target].module
        return list(map(str, module_paths(module, [Path.cwd()])))
    if spec.kind != "command":
        return [spec.target]
    program, *words = command_words(spec.target)
    modules = module_paths(words[words.index("-m") + 1], [Path.cwd()]) if "-m" in words[:-1] else []
    return [*filter(os.path.exists, (shutil.which(program) or program, *words)), *map(str, modules)]


def module_paths(module: str, folders: Iterable[Path]) -> list[Path]:
    """Return every file or package that could supply a module, in `folders` or on Python's path."""
    name = module.partition(".")[0]
    if name in _OUR_PACKAGES or name in sys.stdlib_module_names or not name.isidentifier():
        return []
    specs = [PathFinder.find_spec(name, [str(folder)]) for folder in folders]
    with suppress(ValueError):  # it is imported, and has no spec
        specs.append(importlib.util.find_spec(name))
    places = (spec.submodule_search_locations or [spec.origin or ""] for spec in specs if spec)
    return sorted({absolute(path) for paths in places for path in paths if path})


def files_in(
    path: Path, skip: Callable[[Path], bool] = lambda folder: False, links: bool = False
) -> Iterator[Path]:
    """Yield a file, or those in a folder that are not hidden, cached, unreadable or in an environment.

    With `links`, it follows those links to folders that do not lead back up.
    """
    if path.is_file():
        yield path
    for parent, folders, names in os.walk(path, followlinks=links):
        inner = (Path(parent, name) for name in folders if not name.startswith((".", "__pycache__")))
        inner = (folder for folder in inner if not folder.parent.resolve().is_relative_to(folder.resolve()))
        folders[:] = [folder.name for folder in inner if not _is_environment(folder) and not skip(folder)]
        files = (Path(parent, name) for name in names if not name.startswith("."))
        yield from (file for file in files if os.access(file, os.R_OK) and file.is_file())


def is_installed(path: Path) -> bool:
    """Return whether a path is a library or a program of the system, or of a Python environment."""
    return (
        not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
        or path.is_relative_to(sysconfig.get_path("stdlib"))
        or str(path.parent) in os.get_exec_path()
        or (path.parent.name in ("bin", "Scripts") and _is_environment(path.parent.parent))
        or path == Path(sys.executable)
    )


def is_program(path: Path) -> bool:
    """Return whether a file is a program, by its contents: some disks call every file executable."""
    suffix = path.suffix.lower()
    if suffix in _NOT_PROGRAMS or not start_of(path, 5).startswith(_PROGRAM_STARTS):
        return False
    if suffix != ".py":
        return True
    return os.access(path, os.X_OK) and bool(re.search(rb"\bstdin\b|\binput\(", start_of(path)))


def defines_bot(path: Path) -> bool:
    """Return whether a Python file defines `act` or `act_batch`."""
    return bool(re.search(rb"^\s*(def\s+act(_batch)?\b|act\s*=)", start_of(path), re.MULTILINE))


def start_of(path: Path, size: int = 2**20) -> bytes:
    """Return a file's first bytes, or none if it cannot be read."""
    if os.path.isfile(path):
        with suppress(OSError), path.open("rb") as file:
            return file.read(size)
    return b""


def absolute(path: str | Path) -> Path:
    """Return the absolute path, with `..` removed and links not followed."""
    return Path(os.path.abspath(path))


def _is_environment(folder: Path) -> bool:
    return any(os.access(folder / name, os.F_OK) for name in ("pyvenv.cfg", "conda-meta"))


def _is_settings(path: Path) -> bool:
    return path.suffix.lower() in _SETTINGS and path.stat().st_size <= _LARGEST_SETTINGS


@lru_cache
def _library(path: Path, installed_at: int) -> bytes:
    """Return a digest of the checksums that pip recorded for a module or package. The date is for the cache."""
    starts = os.fsencode(f"{path.name}/"), os.fsencode(f"{path.name},")
    records = (record.read_bytes().splitlines() for record in path.parent.glob("*.dist-info/RECORD"))
    lines = (line for record in records for line in record if line.startswith(starts) and b"sha256=" in line)
    return _short(sorted(lines)).encode()


def _is_input(file: Path, may_be_record: bool = True) -> bool:
    """Return false for logs, empty files and our own outputs. A bot can learn from a record that it names."""
    if file.suffix == ".log" or not (start := start_of(file, 512)) or _OUR_RECORDS.search(file.as_posix()):
        return False
    return not _OUR_OUTPUT.match(start) or (may_be_record and b'"eights-record"' in start)


def digest(path: Path) -> bytes:
    """Return the SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _content(file: Path) -> bytes:
    status = file.stat()
    if status.st_size > _LARGEST_READ:
        return f"{status.st_size} {status.st_mtime_ns}".encode()
    return _cached_digest(file, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


# A file is read once, though all the entries in a league's folder may have it beside them.
_cached_digest: Callable[..., bytes] = lru_cache(MAX_FILES)(lambda file, *version: digest(file))


def _short(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def _arguments(spec: Spec) -> Iterator[bytes]:
    for name, value in sorted(spec.arguments.items()):
        yield ascii((name, sorted(map(ascii, value)) if isinstance(value, set) else value)).encode()


def _networks(bot: PolicyAgent) -> Iterator[bytes]:
    for network in bot.weights.networks:
        settings = [network.temperature, network.only_when_stuck, network.when]
        yield json.dumps(settings, sort_keys=True).encode()
        yield from sorted(tensor.tobytes() for tensor in network.tensors.values())


def _moves(player: Player) -> Iterator[bytes]:
    """Yield the moves that a bot makes against itself on fixed deals."""
    games, steps = (2, 32) if isinstance(player.agent, Search) else (16, 64)  # a search is slow
    player.reset(0)
    for rules in (Rules(), Rules.preset("action", players=4)):
        batch = Batch(rules, games, seed=0)
        for _ in range(steps):
            actions = player.moves(batch, np.arange(games))
            batch.step(actions)
            yield bytes(actions.tolist())
