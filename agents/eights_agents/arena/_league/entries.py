"""Finding a league's entries among the agents and folders that were given. None of their code is run."""

# Unlike those of pathlib, the tests in os.path raise nothing, whatever was typed.
# ruff: noqa: PTH111, PTH112, PTH113

import os
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from eights_agents._outside.neighbours import helper_places
from eights_agents._outside.specs import RUNNERS, command_words
from eights_agents.arena._play.fingerprints import defines_bot, is_program
from eights_agents.arena._play.roster import as_name
from eights_agents.arena._statistics.schedule import MAX_ENTRIES
from eights_agents.arena._storage.folder import MATCHES_FOLDER
from eights_env._agent import installed_agents
from eights_env._support import InputError, quoted


class Source(NamedTuple):
    """An agent or a folder of bots, as it was typed."""

    text: str
    name: str | None = None


@dataclass(frozen=True)
class Entry:
    name: str
    agent: str  # as `load` takes it; empty for a folder in which no bot was found
    home: Path | None = None  # a folder of its own, all of which is part of it
    folder: str = ""  # the folder of bots in which it was found


def entries_in(sources: Iterable[Source], own_folder: Path) -> list[Entry]:
    """Return the entries in order of name. A bot that is given twice enters once."""
    found = sorted(
        {entry for source in set(sources) for entry in _entries_of(source, own_folder.resolve())},
        key=lambda entry: (not entry.folder, entry.name, entry.agent),
    )
    run = {file for entry in found if not entry.folder for file in _scripts_run_by(entry)}
    found = [entry for entry in found if not entry.folder or _identity(entry) not in run]
    entries = list({_identity(entry): entry for entry in reversed(found)}.values())
    counts = Counter(entry.name for entry in entries)
    entries = [
        replace(entry, name=as_name(Path(entry.folder, entry.name).as_posix()))
        if entry.folder and counts[entry.name] > 1
        else entry
        for entry in entries
    ]
    for name, count in Counter(entry.name for entry in entries).items():
        if count > 1:
            raise InputError(f"{count} entries are called {quoted(name)}; give each a name of its own")
    if len(entries) > MAX_ENTRIES:
        raise InputError(f"a league takes up to {MAX_ENTRIES} entries, not {len(entries):,}")
    return sorted(entries, key=lambda entry: entry.name)


def as_entered(text: str) -> str:
    """Return the agent that a league would make of a program or an author's folder, or else the text."""
    path = Path(os.path.expanduser(text.strip()))
    if not text.strip() or text.strip().lower() in installed_agents():
        return text
    if os.path.isdir(path) and not _is_run(path):
        bots = _bots_of_one_author(path)
        if len(bots) != 1:
            raise InputError(f"{text} holds {len(bots) or 'no'} bots: give the file of one")
        return _agent_in(bots[0])
    return _agent_in(path) if is_program(path) else text


def seems_an_entry(folder: Path, entries: Iterable[Entry]) -> bool:
    """Return whether a league's own folder is named after a bot, or holds bots of which none is entered."""
    if folder.name.lower() in installed_agents():
        return True
    bots = {
        os.path.realpath(path)
        for path in _candidates(folder)
        if is_program(path) or path.suffix == ".safetensors" or defines_bot(path)
    }
    entered = {os.path.realpath(entry.agent.removeprefix("cmd:").strip("'")) for entry in entries}
    return bool(bots) and not bots & entered


def _identity(entry: Entry) -> object:
    if entry.agent.lower() in installed_agents():
        return entry.agent.lower()
    return os.path.realpath(entry.agent) if os.path.isfile(entry.agent) else entry.agent or entry.home


def _scripts_run_by(entry: Entry) -> list[str]:
    """Return the scripts in an entry's command, which are not also entries of their folder."""
    with suppress(InputError):  # loading it will say what is wrong
        words = command_words(entry.agent.removeprefix("cmd:")) if entry.agent.startswith("cmd:") else []
        return [
            os.path.realpath(word)
            for word in words
            if os.path.isfile(word) and Path(word).suffix.lower() in (".py", *RUNNERS)
        ]
    return []


def _entries_of(source: Source, own_folder: Path) -> Iterator[Entry]:
    text = source.text.strip()
    path, name = Path(os.path.expanduser(text)), as_name(source.name or text)
    if text.lower() in installed_agents() or not text:
        yield Entry(name, text or " ")
    elif os.path.isdir(path) and not _is_run(path):
        for entry in _in_folder(path, own_folder):
            prefix = f"{source.name}/" if source.name else ""
            yield replace(entry, name=as_name(prefix + entry.name), folder=str(path))
    else:
        yield Entry(name, _agent_in(path) if os.path.isfile(path) and is_program(path) else text)


def _in_folder(folder: Path, own_folder: Path) -> Iterator[Entry]:
    for path in _candidates(folder):
        if _is_run(path) or not path.is_dir():
            yield Entry(path.name, _agent_in(path))
        elif path.resolve() not in (own_folder, own_folder / MATCHES_FOLDER):
            bots = _bots_of_one_author(path)
            if not bots:
                yield Entry(path.name, "", path)
            for bot in bots:
                yield Entry(f"{path.name}/{bot.name}" if len(bots) > 1 else path.name, _agent_in(bot), path)


def _candidates(folder: Path) -> list[Path]:
    """Return the files that may be bots and the folders that may hold one, without the helpers of any."""
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "_")))
    scripts = [path for path in paths if path.suffix.lower() == ".py" and os.path.isfile(path)]
    helpers = {place.name for file in scripts for place in helper_places(file.absolute())}
    helpers -= {file.name for file in scripts if defines_bot(file)}
    suffixes = ".py", ".safetensors", ".zip", *RUNNERS
    return [
        path
        for path in paths
        if path.name not in helpers
        and (os.path.isdir(path) or path.suffix.lower() in suffixes or is_program(path))
    ]


def _bots_of_one_author(folder: Path) -> list[Path]:
    """Return the bots in an author's folder. Other scripts there are tools, and weights beside code are data."""
    files: list[Path] = []
    with suppress(OSError):
        files = [path for path in _candidates(folder) if not path.is_dir()]
    scripts = [file for file in files if file.suffix.lower() == ".py" and not is_program(file)]
    bots = [file for file in scripts if defines_bot(file)]
    return bots or list(filter(is_program, files)) or scripts or files


def _agent_in(path: Path) -> str:
    """Return a file as `load` takes it, with a folder in front so that it is not taken for a name."""
    text = os.path.join(os.curdir, path)  # noqa: PTH118  (pathlib would drop the dot)
    return f"cmd:{shlex.quote(text)}" if is_program(path) else text


def _is_run(path: Path) -> bool:
    return os.path.isfile(path / "policy.safetensors") and not any(path.glob("*.py"))
