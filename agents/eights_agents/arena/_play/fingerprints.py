"""Short digests that tell whether an agent is still the one that began a run."""

import hashlib
import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from eights_agents._bots.search import Search
from eights_agents._outside.specs import Spec, command_words
from eights_agents._policy import PolicyAgent
from eights_agents.arena._play.roster import Roster
from eights_env import Batch, Rules
from eights_env._agent import Player
from eights_env._support import InputError

MAX_FILES = 10_000


def fingerprint(roster: Roster, agent: int) -> str:
    """Folders store it, so a change in how it is worked out needs a migration."""
    spec = roster.entrants[agent].source
    if not isinstance(spec, Spec):
        raise InputError("a run that can be resumed needs its agents as names or files, not as objects")
    if spec.kind != "built-in":
        parts = _files(spec, roster, agent)
    else:  # not its source, which changes far more often than its play
        bot = roster.player(agent).agent
        parts = _networks(bot) if isinstance(bot, PolicyAgent) else _moves(roster.player(agent))
    return hashlib.sha256(b"".join([*parts, *_arguments(spec)])).hexdigest()[:16]


def _files(spec: Spec, roster: Roster, agent: int) -> Iterator[bytes]:
    """Only a module or a plug-in must be loaded to find them."""
    if spec.kind == "command":
        names = [word for word in command_words(spec.target) if os.path.isfile(word)]  # noqa: PTH113
    else:
        names = [roster.player(agent).agent.source if spec.kind in ("module", "plug-in") else spec.target]
    yield os.fsencode(spec.attribute if spec.kind in ("file", "weights", "zip") else spec.text)
    yield from map(digest, filter(None, names))


def _arguments(spec: Spec) -> Iterator[bytes]:
    """With the files that they name, and those in the folders that they name."""
    for name, value in sorted(spec.arguments.items()):
        yield ascii((name, sorted(map(ascii, value)) if isinstance(value, set) else value)).encode()
    for path in map(Path, spec.paths()):
        if path.is_file():
            yield digest(path)
        elif not Path.cwd().is_relative_to(path.resolve()):  # which may well hold the run's own folder
            inside = list(itertools.islice(path.rglob("*"), MAX_FILES + 1))
            if len(inside) > MAX_FILES:
                raise InputError(f"{spec.text} names a folder of over {MAX_FILES:,} files; name one of them")
            kept = (each for each in sorted(inside) if "__pycache__" not in each.parts)
            yield from map(digest, filter(Path.is_file, kept))


def digest(path: str | Path) -> bytes:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _networks(bot: PolicyAgent) -> Iterator[bytes]:
    for network in bot.weights.networks:
        yield json.dumps(
            [network.temperature, network.only_when_stuck, network.when], sort_keys=True
        ).encode()
        yield from sorted(tensor.tobytes() for tensor in network.tensors.values())


def _moves(player: Player) -> Iterator[bytes]:
    """What it does against itself on fixed deals."""
    games, steps = (2, 32) if isinstance(player.agent, Search) else (16, 64)  # a search is slow
    player.reset(0)
    for rules in (Rules(), Rules.preset("action", players=4)):
        batch = Batch(rules, games, seed=0)
        for _ in range(steps):
            actions = player.moves(batch, np.arange(games))
            batch.step(actions)
            yield bytes(actions.tolist())
