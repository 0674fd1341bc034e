"""The agents of a run: how each is described, and the players that stand for them in this process."""

import copy
import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar

from eights_agents._bots.search import Search
from eights_agents._loading import checked_agent, maker, supervised_player
from eights_agents._outside.command import CommandAgent
from eights_agents._outside.specs import Spec, parse_spec
from eights_agents._policy import PolicyAgent
from eights_agents.arena._statistics.schedule import MAX_AGENTS, Schedule, schedule_for
from eights_env import Agent, Rules, View
from eights_env._agent import Model, Player, described, name_of
from eights_env._support import MAX_NAME, InputError, quoted

# A league's pairings keep this many outside bots running, in each process that plays.
MOST_RUNNING = 16
MOST_PROCESSES = 32  # that a run starts in order to give each of its outside bots one for every seat

_Item = TypeVar("_Item")
Given = str | os.PathLike[str] | Agent | Callable[[View], int | str] | Model


@dataclass(frozen=True)
class Entrant:
    name: str
    source: Spec | Agent

    @property
    def ours(self) -> bool:
        """Our own bots play unwatched: a fault in one is a bug, not a forfeit."""
        if isinstance(self.source, Spec):
            return self.source.kind in ("built-in", "weights")
        return type(self.source).__module__.startswith("eights_agents.")

    @property
    def has_process(self) -> bool:
        return isinstance(self.source, Spec) and not self.ours


def listed(argument: str, agents: Iterable[_Item]) -> list[_Item]:
    if isinstance(agents, str) or not isinstance(agents, Iterable):
        raise InputError(f"{argument} must be a list, not {quoted(agents)}")
    return list(agents)


def entrants_for(
    agents: Iterable[Given], names: Iterable[str] | None, allow_pickle: bool
) -> tuple[Entrant, ...]:
    sources = [_source(agent, allow_pickle) for agent in agents]
    if not 1 <= len(sources) <= MAX_AGENTS:
        raise InputError(f"the arena takes from 1 to {MAX_AGENTS} agents, not {len(sources)}")
    if names is None:
        names = [source.text if isinstance(source, Spec) else name_of(source) for source in sources]
    return tuple(map(Entrant, checked_names(names, len(sources)), sources))


def checked_names(names: Iterable[str], count: int) -> list[str]:
    given = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else []
    if len(given) != count or not all(isinstance(name, str) for name in given):
        raise InputError(f"give one name for each of the {count} agents, not {quoted(names)}")
    return list(map(as_name, given))


def as_name(text: str) -> str:
    """A file's name can hold lone surrogates, which are not text."""
    return text.encode(errors="replace").decode()[:MAX_NAME]


def _source(agent: Given, allow_pickle: bool) -> Spec | Agent:
    if isinstance(agent, CommandAgent):
        return parse_spec(f"cmd:{agent.command}")
    if isinstance(agent, str | os.PathLike):
        return parse_spec(agent, allow_pickle)
    return checked_agent(agent, getattr(agent, "__name__", type(agent).__name__))


def gains_from_batches(player: Player) -> bool:
    # The search bot takes its rows one by one, so a batch would only hold back progress and idle the workers.
    return player.batched and not isinstance(player.agent, Search)


class Roster:
    """Makes players as they are needed, and keeps them until it is closed. It pickles without them.

    Each agent holds each seat of a deal once. So an outside bot gets a process for every seat, and none of them
    sees a deal twice. Where that cannot be, as for an object in this process, its games get different deals.
    """

    def __init__(
        self, entrants: tuple[Entrant, ...], rules: Rules, move_timeout: float, echo: bool, panel: int = 0
    ) -> None:
        self.entrants, self.rules, self.move_timeout, self.echo = entrants, rules, move_timeout, echo
        self.panel = panel  # in a gauntlet, how many of the last entrants the others play against
        self.on_forfeit: Callable[[int, str], None] = lambda agent, reason: None  # in this process alone
        self._players: dict[tuple[int, int], Player] = {}
        self._in_use: set[int] = set()  # the ids of the caller's own objects that are playing
        self._closers: dict[int, ExitStack] = {}  # by agent, for its processes; the longest unused is first
        self._seats_have_processes = (
            sum(each.has_process for each in entrants) * rules.players <= MOST_PROCESSES
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.entrants, self.rules, self.move_timeout, self.echo, self.panel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._players.clear()
        self._in_use.clear()
        with ExitStack() as closers:
            while self._closers:
                closers.push(self._closers.popitem()[1])

    def among(self, agents: tuple[int, ...]) -> "Roster":
        """These agents as a roster of their own, which borrows its instances. Idle bots make room for them."""
        for agent in self._closers.keys() & agents:
            self._closers[agent] = self._closers.pop(agent)
        idle = [agent for agent in self._closers if agent not in agents]
        for agent in idle[: max(0, len(idle) + len(agents) - MOST_RUNNING)]:
            self._players = {key: player for key, player in self._players.items() if key[0] != agent}
            self._closers.pop(agent).close()
        return _Part(self, agents)

    @property
    def schedule(self) -> Schedule:
        return schedule_for(len(self.entrants), self.rules.players, self.panel)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(entrant.name for entrant in self.entrants)

    def has_process_for_each_seat(self, agent: int) -> bool:
        return self.entrants[agent].has_process and self._seats_have_processes

    def may_repeat_deals(self, agent: int) -> bool:
        """Whether the agent can play a deal again from another seat, with no way to remember it."""
        return self.entrants[agent].ours or self.has_process_for_each_seat(agent)

    def player(self, agent: int, number: int = 0) -> Player:
        """One of the agent's players. They share no instance or process. Unless it is ours, it raises only BotFault."""
        if (agent, number) not in self._players:
            self._players[agent, number] = self._new_player(agent, number)
        return self._players[agent, number]

    def number_at(self, seating: list[int], seat: int) -> int:
        """Which of its agent's players takes this seat, at a table with these agents."""
        agent = seating[seat]
        return seat if self.has_process_for_each_seat(agent) else seating[:seat].count(agent)

    def load_all(self) -> bool:
        """Raise what stops any agent loading. Return whether all of them gain from playing in batches."""
        players = [self.player(agent) for agent in range(len(self.entrants))]
        for player in players:
            player.check(self.rules)
        return all(map(gains_from_batches, players))

    def plays_side_by_side(self, agent: int) -> bool:
        """Whether the agent can be in many matches at once: it declares so, or it is ours and cheap to copy."""
        entrant, player = self.entrants[agent], self.player(agent)
        if not entrant.ours:
            return player.declared.side_by_side
        if isinstance(player.agent, PolicyAgent):
            return type(player.agent) is PolicyAgent
        return isinstance(entrant.source, Spec) and entrant.source.kind == "built-in"

    def shares_round_trips(self) -> bool:
        """Whether matches that are played move by move are played side by side."""
        agents = range(len(self.entrants))
        return any(self.player(each).is_remote for each in agents) and all(
            map(self.plays_side_by_side, agents)
        )

    def _new_player(self, agent: int, number: int) -> Player:
        entrant = self.entrants[agent]
        source = entrant.source
        if entrant.ours:
            if number and type(first := self.player(agent).agent) is PolicyAgent:
                return Player(copy.copy(first), entrant.name, trusted=True)  # which shares the weights
            bot = maker(source)() if isinstance(source, Spec) else self._lend(entrant)
            return Player(bot, entrant.name, trusted=True)
        if isinstance(source, Spec):
            player = supervised_player(source, self.rules, self.move_timeout, self.echo, entrant.name)
            self._closers.setdefault(agent, ExitStack()).callback(player.close)
            return player
        lend = partial(self._lend, entrant)
        return Player(lend(), entrant.name, make=lend, move_timeout=self.move_timeout)

    def _lend(self, entrant: Entrant) -> Any:
        """The caller's object itself, if that can carry nothing from one seat or match to another; else a copy."""
        source = entrant.source
        if getattr(source, "reset", None) is None:
            if getattr(source, "remembers", None) is False:
                return source
        elif id(source) not in self._in_use:
            self._in_use.add(id(source))
            return source
        try:
            return copy.deepcopy(source)
        except Exception as error:
            raise InputError(
                f"cannot copy the agent {entrant.name} ({described(error)}); "
                "give it a reset(seed) method, and pass a separate instance for each seat"
            ) from error


class _Part(Roster):
    def __init__(self, whole: Roster, agents: tuple[int, ...]) -> None:
        entrants = tuple(whole.entrants[agent] for agent in agents)
        super().__init__(entrants, whole.rules, whole.move_timeout, whole.echo)
        self._whole, self._agents = whole, agents
        self.on_forfeit = lambda agent, reason: whole.on_forfeit(agents[agent], reason)

    def player(self, agent: int, number: int = 0) -> Player:
        return self._whole.player(self._agents[agent], number)
