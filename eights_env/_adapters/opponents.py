"""The `opponents` setting: who may play the other seats, and who is drawn for each match."""

import math
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import partial
from itertools import product
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from eights_env._agent import Agent, Model, Player, as_agent, can_act, named_agent, plays_batches
from eights_env._positions import seat_from_text
from eights_env._rollout import LEARNER
from eights_env._rules import Rules
from eights_env._support import InputError, quoted
from eights_env._view import View

Member: TypeAlias = str | Agent | type[Agent] | Callable[[View], int | str] | Model
Pool: TypeAlias = Mapping[Any, float] | Set[str]
Opponents: TypeAlias = Member | Pool | Sequence[Member | Pool]
Vector = NDArray[np.int64]
Seeds = NDArray[np.uint64]


class Opponent(Player):
    """The player for a member of `opponents`. Its faults are raised, since a forfeit would pay the learner."""

    is_started = False  # whether a vector environment has reset it

    def __init__(self, member: Any, place: int) -> None:
        agent, is_ours = _agent(member), isinstance(member, str | type)
        names = member, getattr(agent, "name", None), type(agent).__name__
        self.member, self.place, self.label = member, place, next(n for n in names if isinstance(n, str))
        make = partial(_agent, member) if is_ours and not plays_batches(agent) else None
        super().__init__(agent, f"the opponent {self.label}", trusted=True, make=make)
        if is_ours and (close := getattr(agent, "close", None)):
            weakref.finalize(self, close)


class Lineup:
    """The pool for each place left of the learner. It takes over those of the `existing` players that it names.

    With `by_place`, a name or a class gives each place a player of its own. Otherwise the places share one.
    """

    def __init__(
        self, opponents: Any, rule_sets: list[Rules], existing: list[Opponent], by_place: bool
    ) -> None:
        sizes, is_list = {rules.players for rules in rule_sets}, isinstance(opponents, list | tuple)
        entries = opponents if is_list else [opponents] * (max(sizes) - 1)
        if is_list and (size := max(sizes - {len(entries) + 1}, default=0)):
            raise InputError(
                f"a list of opponents has one for each other seat, so {size - 1} at {size} players, not "
                f"{len(entries)}; for a pool, give weights, as in {{'easy': 1, 'random': 1}}"
            )
        known, indices = {_key(each.member, each.place): each for each in existing}, dict[object, int]()
        self.players: list[Opponent] = []
        self._pools: list[tuple[Vector, NDArray[np.float64]]] = []  # indices, and their cumulative chances
        for place, (members, chances) in enumerate(map(_pool, entries)):
            keys = [_key(member, place * by_place) for member in members]
            for member, key in zip(members, keys, strict=True):
                if indices.setdefault(key, len(indices)) == len(self.players):
                    self.players.append(known.get(key) or Opponent(member, place * by_place))
            self._pools.append((np.array([indices[key] for key in keys]), chances))
        for player, rules in product(self.players, rule_sets):
            player.check(rules)

    def draw(
        self, players: int, last: Vector, rng: Generator, seeds: Seeds | None, positions: Mapping[int, str]
    ) -> tuple[Seeds, Vector, Vector]:
        """Return the seeds (n,), the learner's seats (n,) and the seating (n, players) of n new matches.

        The learner moves one left of its `last` seats, unless a given seed or position says where it sits.
        """
        seats = ((last + 1 if seeds is None else seeds) % players).astype(np.int64)
        if seeds is None:
            seeds = rng.integers(2**63, size=len(last), dtype=np.uint64)
        for index, text in positions.items():
            seats[index] = seat_from_text(text)
        seating, matches = np.full((len(last), players), LEARNER), np.arange(len(last))
        for place, (indices, chances) in enumerate(self._pools[: players - 1], 1):
            drawn = chances.searchsorted(rng.random(len(last)), "right") if len(indices) > 1 else 0
            seating[matches, (seats + place) % players] = indices[drawn]
        return seeds, seats, seating


class HasOpponents:
    """An environment in which the caller plays one seat."""

    _lineup: Lineup
    _rule_sets: list[Rules]
    _by_place = False

    def set_opponents(self, opponents: Opponents) -> None:
        """Play these from each env's next match on. Matches in progress keep theirs."""
        existing = self._players() if hasattr(self, "_lineup") else []
        self._lineup = Lineup(opponents, self._rule_sets, existing, self._by_place)
        self._opponents, self._applied = _copied(opponents), _copied(opponents)

    @property
    def opponents(self) -> Any:
        """The opponents of the matches to come. Assigning to it calls `set_opponents`."""
        return self._opponents

    @opponents.setter
    def opponents(self, opponents: Opponents) -> None:
        self.set_opponents(opponents)

    def _players(self) -> list[Opponent]:
        """Return the players that a new lineup takes over, so that none is made twice or reset in mid-match."""
        return self._lineup.players

    def _apply_edits(self) -> None:
        """Take up a change that was made in place, as by `env.opponents[bot] = 1`."""
        if self._opponents != self._applied:
            self.set_opponents(self._opponents)


def cumulative_shares(weights: Iterable[Any], noun: str) -> NDArray[np.float64]:
    """Return the running totals of checked weights, scaled to end at 1. `noun` says what they weigh."""
    weights = list(weights)
    for weight in weights:
        if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
            raise InputError(f"each {noun}'s weight must be a number from 0 up, not {quoted(weight)}")
    if not (most := max(weights, default=0)):
        raise InputError(f"some {noun} must have a weight above 0")
    totals = np.cumsum([float(weight / most) for weight in weights])
    return np.asarray(totals / totals[-1])


def _key(member: Any, place: int) -> object:
    return (member, place) if isinstance(member, str | type) else id(member)


def _copied(opponents: Any) -> Any:
    """Return the same agents in new lists and pools."""
    if isinstance(opponents, list | tuple):
        return (list if isinstance(opponents, list) else tuple)(map(_copied, opponents))
    if isinstance(opponents, Mapping):
        return dict(opponents)
    return set(opponents) if isinstance(opponents, Set) else opponents


def _pool(entry: Any) -> tuple[list[Any], NDArray[np.float64]]:
    """Return the members for one place, and their cumulative chances."""
    if isinstance(entry, Set):
        # Only names can be put in an order that repeats from run to run.
        if not all(isinstance(member, str) for member in entry):
            raise InputError("a set of opponents may hold only names; for agents, give a dict of weights")
        entry = dict.fromkeys(sorted(entry), 1)
    if isinstance(entry, Mapping):
        return list(entry), cumulative_shares(entry.values(), "opponent")
    return [entry], np.ones(1)


def _agent(member: Any) -> Any:
    if isinstance(member, str):
        try:
            return named_agent(member)
        except InputError as error:
            if {".", ":"} & set(member.partition("(")[0]):
                raise InputError(f"{error}; for a file or class, pass eights_agents.load(...)") from None
            raise
    if not can_act(member := as_agent(member)):
        raise InputError(
            "an opponent must be a name, a model, a function of the view, or have an act(view) method, "
            f"not {quoted(member)}"
        )
    return member() if isinstance(member, type) else member
