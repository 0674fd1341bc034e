"""Who sits where when a learner has one seat, and how its opponents are asked to move."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eights_env._agent import Agent, Player, can_act, moves_of, named_agent
from eights_env._batch import Batch
from eights_env._game import Game
from eights_env._support import InputError, OwnsArrays, hashed_seed, quoted

Opponent: TypeAlias = str | Agent | type[Agent]
Pool: TypeAlias = Mapping[Any, float] | Set[str]
Opponents: TypeAlias = Opponent | Pool | Sequence[Opponent | Pool]
Vector = NDArray[np.int64]

LEARNER = -1


class Seating(OwnsArrays):
    """The players of `size` matches. In each, the learner moves one seat left from match to match."""

    def __init__(self, opponents: Opponents, players: int, size: int, one_per_seat: bool) -> None:
        """With `one_per_seat`, a name or class gives each seat its own instance; else they share one."""
        self.agents: list[Player] = []  # their faults never forfeit: the learner would be paid for a bug
        self.learner = np.arange(size, dtype=np.int64) % players  # (size,) its seat
        self.sitting = np.full((size, players), LEARNER)  # (size, players) an index into `agents`
        self._players = players
        # For each place left of the learner: indices into `agents`, and their cumulative chances.
        self._pools: list[tuple[Vector, NDArray[np.float64]]] = []
        made: dict[object, int] = {}
        for place, entry in enumerate(_by_place(opponents, players)):
            members, weights = _pool(entry)
            indices = []
            for member in members:
                is_recipe = isinstance(member, str | type)
                key = (member, place * one_per_seat) if is_recipe else id(member)
                if key not in made:
                    made[key] = len(self.agents)
                    agent = _agent(member)
                    self.agents.append(Player(agent, f"the opponent {type(agent).__name__}", trusted=True))
                indices.append(made[key])
            totals = np.cumsum(weights)
            self._pools.append((np.array(indices), totals / totals[-1]))

    def next_matches(
        self, rows: Vector, rng: np.random.Generator, seeds: NDArray[np.uint64] | None
    ) -> NDArray[np.uint64]:
        """Seat new matches in these rows and return their seeds. Given seeds also decide who sits where."""
        if seeds is None:
            learner = (self.learner[rows] + 1) % self._players
            seeds = rng.integers(2**63, size=len(rows), dtype=np.uint64)
        else:
            learner = (seeds % self._players).astype(np.int64)
        self.learner[rows] = learner
        self.sitting[rows, learner] = LEARNER
        for place, (indices, chances) in enumerate(self._pools, 1):
            drawn = chances.searchsorted(rng.random(len(rows)), "right") if len(indices) > 1 else 0
            self.sitting[rows, (learner + place) % self._players] = indices[drawn]
        return seeds

    def reset_agents(self, indices: Iterable[int], seed: int) -> None:
        for index in sorted(set(indices) - {LEARNER}):
            self.agents[index].reset(hashed_seed(seed, index))

    def move(self, game: Game) -> int:
        """The action of the opponent whose turn it is in the only match."""
        player: Player = self.agents[self.sitting[0, game.current]]
        return player.move(game.view())

    def moves(self, batch: Batch, rows: Vector) -> Vector:
        """(len(rows),) the actions of the opponents whose turn it is in these rows."""
        if len(self.agents) == 1:
            return self.agents[0].moves(batch, rows)
        return moves_of(self.agents, self.sitting[rows, batch.current[rows]], batch, rows)


def _by_place(opponents: Any, players: int) -> Sequence[Any]:
    if not isinstance(opponents, list | tuple):
        return [opponents] * (players - 1)
    if len(opponents) != players - 1:
        raise InputError(
            f"a list of opponents has one for each other seat, so {players - 1} at {players} players, not "
            f"{len(opponents)}; for a pool, give weights, as in {{'easy': 1, 'random': 1}}"
        )
    return opponents


def _pool(entry: Any) -> tuple[list[Any], list[float]]:
    """Its members and their weights."""
    if isinstance(entry, Set):
        # Only names can be put in an order that repeats from run to run.
        if not all(isinstance(member, str) for member in entry):
            raise InputError("a set of opponents may hold only names; for agents, give a dict of weights")
        entry = dict.fromkeys(sorted(entry), 1)
    if not isinstance(entry, Mapping):
        return [entry], [1.0]
    for weight in entry.values():
        if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
            raise InputError(f"an opponent's weight must be a number from 0 up, not {quoted(weight)}")
    most = max(entry.values(), default=0)
    if not most:
        raise InputError("a pool of opponents needs one with a weight above 0")
    return list(entry), [float(weight / most) for weight in entry.values()]


def _agent(member: Any) -> Agent:
    if isinstance(member, str):
        try:
            return named_agent(member)
        except InputError as error:
            if "." in member or ":" in member:
                raise InputError(f"{error}; for a file or class, pass eights_agents.load(...)") from None
            raise
    if not can_act(member):
        raise InputError(f"an opponent must be a name, or have an act(view) method, not {quoted(member)}")
    agent: Agent = member() if isinstance(member, type) else member
    return agent
