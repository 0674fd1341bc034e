"""Who sits where when a learner has one seat, and how its opponents are asked to move."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import partial
from itertools import compress
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eights_env._adapters.starts import Position
from eights_env._agent import Agent, Model, Player, as_agent, can_act, name_of, named_agent, plays_batches
from eights_env._game import Game
from eights_env._rollout import LEARNER, Match, seat_seed
from eights_env._rules import Rules
from eights_env._support import InputError, OwnsArrays, hashed_seed, quoted
from eights_env._view import View

Opponent: TypeAlias = str | Agent | type[Agent] | Callable[[View], int | str] | Model
Pool: TypeAlias = Mapping[Any, float] | Set[str]
Opponents: TypeAlias = Opponent | Pool | Sequence[Opponent | Pool]
Vector = NDArray[np.int64]


class _Source(NamedTuple):
    """What an agent was made from."""

    member: Any
    place: int
    name: str

    @property
    def is_recipe(self) -> bool:
        return isinstance(self.member, str | type)

    @property
    def key(self) -> object:
        return (self.member, self.place) if self.is_recipe else id(self.member)


class Seating(OwnsArrays):
    """The players of `size` matches. In each, the learner moves one seat left from match to match."""

    def __init__(self, opponents: Opponents, rules: Rules, size: int, one_per_seat: bool) -> None:
        """With `one_per_seat`, a name or class gives each seat its own instance; else they share one."""
        self._rules, self._players, self._one_per_seat = rules, rules.players, one_per_seat
        # Those now on offer come first, then any that still have a match to finish.
        self.agents: list[Player] = []  # their faults never forfeit: the learner would be paid for a bug
        self._sources: list[_Source] = []  # one for each of `agents`
        self.learner = np.arange(size, dtype=np.int64) % rules.players  # (size,) its seat
        self.sitting = np.full((size, rules.players), LEARNER)  # (size, players) an index into `agents`
        self.set_opponents(opponents)

    def set_opponents(self, opponents: Opponents) -> None:
        """For the matches yet to be seated. If they are refused, nothing changes."""
        agents: list[Player] = []
        sources: list[_Source] = []
        pools, made = [], dict[object, int]()
        known = {source.key: index for index, source in enumerate(self._sources)}
        for place, entry in enumerate(_by_place(opponents, self._players)):
            members, weights = _pool(entry)
            indices = []
            for member in members:
                source = _Source(member, place * self._one_per_seat, _name(member))
                if source.key not in made:
                    made[source.key] = len(agents)
                    index = known.get(source.key)
                    agents.append(self._player(member) if index is None else self.agents[index])
                    sources.append(source if index is None else self._sources[index])
                indices.append(made[source.key])
            totals = np.cumsum(weights)
            pools.append((np.array(indices), totals / totals[-1]))

        # For each place left of the learner: indices into `agents`, and their cumulative chances.
        self._pools: list[tuple[Vector, NDArray[np.float64]]] = pools
        self.opponents, self._applied = _copied(opponents), _copied(opponents)
        self._on_offer, before = len(agents), self.agents
        self.agents, self._sources = agents + before, sources + self._sources
        moved = [made.get(key, len(agents) + index) for key, index in known.items()]
        self.sitting = np.array([*moved, LEARNER])[self.sitting]
        self._release()

    def next_matches(
        self,
        rows: Vector,
        rng: np.random.Generator,
        seeds: NDArray[np.uint64] | None,
        positions: Mapping[int, Position],
    ) -> NDArray[np.uint64]:
        """Seat new matches in these rows and return their seeds. Given seeds or positions say who sits where."""
        if self.opponents != self._applied:  # changed in place, as by `env.opponents[bot] = 1`
            self.set_opponents(self.opponents)
        if seeds is None:
            learner = (self.learner[rows] + 1) % self._players
            seeds = rng.integers(2**63, size=len(rows), dtype=np.uint64)
        else:
            learner = (seeds % self._players).astype(np.int64)
        if positions:
            for index, row in enumerate(rows.tolist()):
                learner[index] = positions[row].seat if row in positions else learner[index]
        self.learner[rows] = learner
        self.sitting[rows, learner] = LEARNER
        for place, (indices, chances) in enumerate(self._pools, 1):
            drawn = chances.searchsorted(rng.random(len(rows)), "right") if len(indices) > 1 else 0
            self.sitting[rows, (learner + place) % self._players] = indices[drawn]
        if len(self.agents) > self._on_offer:
            self._release()
        return seeds

    def reset_agents(self, indices: Iterable[int], seed: int) -> None:
        for index in sorted(set(indices) - {LEARNER}):
            self.agents[index].reset(hashed_seed(seed, index))

    def names(self, rows: Vector) -> list[tuple[str, ...]]:
        """Who the learner plays in each of these rows, from its left."""
        if len(self.agents) == 1:
            return [(self._sources[0].name,) * (self._players - 1)] * len(rows)
        seats = (self.learner[rows, None] + np.arange(1, self._players)) % self._players
        names = np.array([source.name for source in self._sources], object)
        return list(map(tuple, names[self.sitting[rows[:, None], seats]].tolist()))

    def match(self, game: Game, seed: int) -> Match:
        """Seat the opponents in a single environment's game, and reset them."""
        seating = self.sitting[0]
        self.reset_agents(seating.tolist(), seed)
        players = [None if index == LEARNER else self.agents[index] for index in seating.tolist()]
        for seat, player in enumerate(players):
            if player and player.declared.per_seat:
                player.begin(seat, seat_seed(seed, seating, seat))
        return Match(game, players, [None] * len(players), range(len(players)))

    def _player(self, member: Any) -> Player:
        agent = _agent(member)
        name = member if isinstance(member, str) else name_of(agent)
        make = (
            partial(_agent, member) if isinstance(member, str | type) and not plays_batches(agent) else None
        )
        player = Player(agent, f"the opponent {name}", trusted=True, make=make)
        player.check(self._rules)
        return player

    def _release(self) -> None:
        """Let go of the agents that are neither on offer nor in a match. Only those made here are closed."""
        needed = np.bincount(self.sitting.ravel() + 1, minlength=len(self.agents) + 1)[1:] > 0
        needed[: self._on_offer] = True
        if needed.all():
            return
        self.sitting = np.append(needed.cumsum() - 1, LEARNER)[self.sitting]
        ours = [player for player, source in zip(self.agents, self._sources, strict=True) if source.is_recipe]
        self.agents, self._sources = (
            list(compress(self.agents, needed)),
            list(compress(self._sources, needed)),
        )
        for player in ours:
            if player not in self.agents:
                player.close()


def _name(member: Any) -> str:
    for name in (member, getattr(member, "name", None), getattr(member, "__name__", None)):
        if isinstance(name, str):
            return name
    return type(member).__name__


def _copied(opponents: Any) -> Any:
    """The same agents, in new lists and pools."""
    if isinstance(opponents, list | tuple):
        return (list if isinstance(opponents, list) else tuple)(map(_copied, opponents))
    if isinstance(opponents, Mapping):
        return dict(opponents)
    return set(opponents) if isinstance(opponents, Set) else opponents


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
            if {".", ":"} & set(member.partition("(")[0]):
                raise InputError(f"{error}; for a file or class, pass eights_agents.load(...)") from None
            raise
    member = as_agent(member)
    if not can_act(member):
        raise InputError(
            "an opponent must be a name, a model, a function of the view, or have an act(view) method, "
            f"not {quoted(member)}"
        )
    agent: Agent = member() if isinstance(member, type) else member
    return agent


class HasOpponents:
    """What the one-seat environments share."""

    _seating: Seating

    def set_opponents(self, opponents: Opponents) -> None:
        """Play these from each env's next match on. Matches in progress keep theirs."""
        self._seating.set_opponents(opponents)

    @property
    def opponents(self) -> Opponents:
        """Those of the matches to come. Assigning to it is `set_opponents`."""
        opponents: Opponents = self._seating.opponents
        return opponents

    @opponents.setter
    def opponents(self, opponents: Opponents) -> None:
        self.set_opponents(opponents)
