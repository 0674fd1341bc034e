"""Digests that tell whether an agent has changed since a league or an `--out` folder stored its games."""

import hashlib
import itertools
import json
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from eights_agents._bots.search import Search
from eights_agents._outside.neighbours import helper_places
from eights_agents._outside.specs import Spec, command_words
from eights_agents._policy import PolicyAgent
from eights_agents.arena._agent_files import MAX_FILES, Dependencies, absolute, files_in, start_of
from eights_agents.arena._play.roster import Roster
from eights_env import Batch, Rules
from eights_env._agent import Player
from eights_env._support import InputError, warn

_LARGEST_READ = 2**28  # bytes; a larger file is known by its size and date
_COPY_SECONDS = 60  # files that were copied or checked out together can differ in date by this much
# How our own outputs begin: JSON, the two kinds of CSV, a report, and what the arena prints.
_OUR_OUTPUT = re.compile(
    rb'\{\s*"format":\s*"eights-|name,win_rate,|suite,method,|<!doctype html>[\s\S]*<title>Crazy Eights'
    rb"|[\d,]+ games? .*on [\d,]+ deal|eights: "
)
_OUR_RECORDS = re.compile(r"/(progress\.records|forfeits[\d-]*\.jsonl|league-matches/\w+\.jsonl)$")


class Fingerprint:
    """An agent's arguments, code and data. Stores keep `value`, so changing its formula needs a migration."""

    def __init__(self, roster: Roster, agent: int, record: Path | None, home: Path | None = None) -> None:
        """`record` is the file that this run writes, and `home` a folder that is wholly the agent's."""
        spec = roster.entrants[agent].source
        if not isinstance(spec, Spec):
            raise InputError("a run that can be resumed needs its agents as names or files, not as objects")
        self._spec, self._roster, self._agent, self._home = spec, roster, agent, home
        found, base = (
            Dependencies(spec, home),
            Path(spec.target).parent if spec.kind == "file" else Path.cwd(),
        )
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
        names = (file.relative_to(base) if file.is_relative_to(base) else "" for file in self._files)
        contents = sorted(
            _content(file) + os.fsencode(name) for file, name in zip(self._files, names, strict=True)
        )
        self.value = _short([*self._identity, *_arguments(spec), *contents])

    def matches(self, stored: str, in_league: bool = False) -> bool:
        """Return whether a stored value is this agent's.

        Releases 1.0 and 1.1 covered fewer files. Their values come as `VALUE@DATE`, with the date of the
        store, and the files that they left out must be no newer than that.
        """
        value, _, date = stored.partition("@")
        if not date:
            return value == self.value
        own, arguments, helpers = self._files_of_release_1()
        then = _short([*self._identity, *map(digest, own), *_arguments(self._spec), *map(digest, arguments)])
        if in_league:
            then = _short([then.encode(), *map(digest, helpers)])
        covered = set(map(absolute, (*own, *arguments, *(helpers if in_league else ()))))
        dates = (file.stat().st_mtime for file in self._files if file not in covered)
        return value == then and max(dates, default=0) <= float(date) + _COPY_SECONDS

    def describe(self) -> str:
        """Return the agent's name, with its newest file if that may be what changed."""
        name = self._roster.names[self._agent]
        if len(self._files) < 2:
            return name
        return f"{name} (whose newest file is {max(self._files, key=os.path.getmtime)})"

    @cached_property
    def _identity(self) -> list[bytes]:
        spec = self._spec
        if spec.kind != "built-in":
            return [os.fsencode(spec.attribute if spec.kind in ("file", "weights", "zip") else spec.text)]
        player = self._roster.player(
            self._agent
        )  # not its source, which changes far more often than its play
        return list(_networks(player.agent) if isinstance(player.agent, PolicyAgent) else _moves(player))

    def _files_of_release_1(self) -> tuple[list[Path], list[Path], list[Path]]:
        """Return the agent's own files, those that its arguments name, and those that only a league added."""
        spec, arguments = self._spec, []
        if spec.kind == "command":
            own = list(filter(os.path.isfile, command_words(spec.target)))
        elif spec.kind in ("module", "plug-in"):
            own = list(filter(None, [self._roster.player(self._agent).agent.source]))
        else:
            own = [] if spec.kind == "built-in" else [spec.target]
        for path in map(Path, spec.paths()):
            if not Path.cwd().is_relative_to(path.resolve()):
                inside = [path, *sorted(itertools.islice(path.rglob("*"), MAX_FILES))]
                arguments += [each for each in inside if each.is_file() and "__pycache__" not in each.parts]
        paths = (
            [self._home] if self._home else helper_places(Path(spec.target)) if spec.kind == "file" else []
        )
        helpers = sorted(file for path in paths for file in files_in(path) if file.suffix != ".log")
        return list(map(Path, own)), arguments, helpers


def dated(value: str, store: Path) -> str:
    """Return a fingerprint of release 1.0 or 1.1 in the form that `Fingerprint.matches` takes."""
    return f"{value}@{store.stat().st_mtime}"


def digest(path: Path) -> bytes:
    """Return the SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _is_input(file: Path, may_be_record: bool = True) -> bool:
    """Return false for logs, empty files and our own outputs. A bot can learn from a record that it names."""
    if file.suffix == ".log" or not (start := start_of(file, 512)) or _OUR_RECORDS.search(file.as_posix()):
        return False
    return not _OUR_OUTPUT.match(start) or (may_be_record and b'"eights-record"' in start)


def _content(file: Path) -> bytes:
    status = file.stat()
    if status.st_size > _LARGEST_READ:
        return f"{status.st_size} {status.st_mtime_ns}".encode()
    return _cached_digest(file, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=MAX_FILES)
def _cached_digest(file: Path, *version: int) -> bytes:
    """Read a file once, though all the entries in a league's folder may have it beside them."""
    return digest(file)


def _short(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def _arguments(spec: Spec) -> Iterator[bytes]:
    for name, value in sorted(spec.arguments.items()):
        yield ascii((name, sorted(map(ascii, value)) if isinstance(value, set) else value)).encode()


def _networks(bot: PolicyAgent) -> Iterator[bytes]:
    for network in bot.weights.networks:
        yield json.dumps(
            [network.temperature, network.only_when_stuck, network.when], sort_keys=True
        ).encode()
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
