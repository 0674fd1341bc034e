"""The agents of a run: how each is described, and the players that stand for them in this process."""

import copy
import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from eights_agents._bots.batched import BatchedAgent
from eights_agents._bots.search import Search
from eights_agents._llm import ModelPlayer, announce_requests, choices_in_match
from eights_agents._loading import checked_agent, is_language_model, maker, shown_name, supervised_player
from eights_agents._outside.command import CommandAgent
from eights_agents._outside.specs import Spec, parse_spec
from eights_agents._policy import PolicyAgent
from eights_agents.arena._statistics.schedule import MAX_AGENTS, Schedule, schedule_for
from eights_env import Agent, Rules, View
from eights_env._agent import Model, Player, described, name_of
from eights_env._support import MAX_NAME, InputError, quoted, warn

MOST_PROCESSES = 32  # that are kept running in order to give each outside bot one for every seat

_Item = TypeVar("_Item")
Given = str | os.PathLike[str] | Agent | Callable[[View], int | str] | Model


class Entrant(NamedTuple):
    name: str
    source: Spec | Agent

    @property
    def is_model(self) -> bool:
        return is_language_model(self.source)

    @property
    def ours(self) -> bool:
        """Whether it is one of our bots, which play unwatched: a fault in one is a bug, not a forfeit."""
        if self.is_model:
            return False
        if isinstance(self.source, Spec):
            return self.source.kind in ("built-in", "weights")
        return type(self.source).__module__.startswith("eights_agents.")

    @property
    def has_process(self) -> bool:
        return isinstance(self.source, Spec) and not (self.ours or self.is_model)


def listed(argument: str, agents: Iterable[_Item]) -> list[_Item]:
    if isinstance(agents, str) or not isinstance(agents, Iterable):
        raise InputError(f"{argument} must be a list, not {quoted(agents)}")
    return list(agents)


def entrants_for(agents: Iterable[Given], names: Iterable[str] | None, allow_pickle: bool) -> list[Entrant]:
    sources = [_source(agent, allow_pickle) for agent in agents]
    if not 1 <= len(sources) <= MAX_AGENTS:
        raise InputError(f"the arena takes from 1 to {MAX_AGENTS} agents, not {len(sources)}")
    if names is None:
        names = [
            shown_name(source.text) if isinstance(source, Spec) else name_of(source) for source in sources
        ]
    return list(map(Entrant, checked_names(names, len(sources)), sources))


def checked_names(names: Iterable[str], count: int) -> list[str]:
    given = listed("names", names)
    if len(given) != count or not all(isinstance(name, str) for name in given):
        raise InputError(f"give one name for each of the {count} agents, not {quoted(names)}")
    return list(map(as_name, given))


def as_name(text: str) -> str:
    """Return a name of limited length, without the lone surrogates that a file's name can hold."""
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


class Roster(AbstractContextManager["Roster"]):
    """Makes players as they are needed, and keeps them until it is closed. It pickles without them.

    Each agent holds each seat of a deal once. So an outside bot gets a process for every seat, and none of them
    sees a deal twice. Where that cannot be, as for an object in this process, its games get different deals.
    """

    def __init__(
        self, entrants: Iterable[Entrant], rules: Rules, move_timeout: float, echo: bool, panel: int = 0
    ) -> None:
        self.entrants, self.rules, self.move_timeout, self.echo = list(entrants), rules, move_timeout, echo
        self.panel = panel  # in a gauntlet, how many of the last entrants the others play against
        self.agents, self.names = range(len(self.entrants)), tuple(each.name for each in self.entrants)
        self.unwarned = set(self.agents)  # those of whose first forfeit the user has yet to be told
        self._players: dict[tuple[int, int], Player] = {}
        self._in_use: set[int] = set()  # the ids of the caller's own objects that are playing
        self._closers: dict[int, ExitStack] = {}  # by agent, for its processes; the longest unused is first
        fits = sum(each.has_process for each in self.entrants) * rules.players <= MOST_PROCESSES
        self.has_process_for_each_seat = [fits and each.has_process for each in self.entrants]
        self.may_repeat_deals = [
            each.ours or each.is_model or (fits and each.has_process) for each in self.entrants
        ]
        self._model_agents = [agent for agent in self.agents if self.entrants[agent].is_model]

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self.entrants, self.rules, self.move_timeout, self.echo, self.panel
        return type(self), arguments, {"unwarned": set()}  # a worker leaves warnings to its parent

    def close(self, *error: object) -> None:
        self._players.clear()
        self._in_use.clear()
        with ExitStack() as closers:
            while self._closers:
                closers.push(self._closers.popitem()[1])

    __exit__ = close

    @property
    def schedule(self) -> Schedule:
        return schedule_for(len(self.entrants), self.rules.players, self.panel)

    @property
    def models(self) -> dict[int, ModelPlayer]:
        """The players of the language models, by agent."""
        return {agent: cast(ModelPlayer, self.player(agent)) for agent in self._model_agents}

    def among(self, agents: tuple[int, ...]) -> "Roster":
        """Return these agents, or all for none, as a roster that borrows players. Idle bots make room for them."""
        if not agents:
            return self
        for agent in self._closers.keys() & agents:
            self._closers[agent] = self._closers.pop(agent)
        idle = [agent for agent in self._closers if agent not in agents]
        for agent in idle[: max(0, len(idle) + len(agents) - MOST_PROCESSES // self.rules.players)]:
            self._players = {key: player for key, player in self._players.items() if key[0] != agent}
            self._closers.pop(agent).close()
        return _Subset(self, agents)

    def player(self, agent: int, number: int = 0) -> Player:
        """Return one of the agent's players, which share no instance or process."""
        number *= agent not in self._model_agents  # a model has no memory, and one player asks for all seats
        if (agent, number) not in self._players:
            self._players[agent, number] = self._new_player(agent, number)
        return self._players[agent, number]

    def warn_of_forfeit(self, agent: int, reason: str) -> None:
        if agent in self.unwarned:
            self.unwarned.remove(agent)
            warn(f"{self.names[agent]} forfeits a game: it {reason}")

    def load_all(self) -> bool:
        """Raise what stops any agent loading. Return whether all of them gain from playing in batches."""
        for agent in self.agents:
            self.player(agent).check(self.rules)
        return all(gains_from_batches(self.player(agent)) for agent in self.agents)

    def plays_side_by_side(self, agent: int) -> bool:
        """Return whether the agent can be in many matches at once: it declares so, or is cheap to copy."""
        entrant, player = self.entrants[agent], self.player(agent)
        if not entrant.ours:
            return player.declared.side_by_side
        if isinstance(player.agent, PolicyAgent):
            return type(player.agent) is PolicyAgent
        if isinstance(entrant.source, Spec):
            return entrant.source.kind == "built-in"
        return bool(self._model_agents) and isinstance(player.agent, BatchedAgent)

    def shares_round_trips(self) -> bool:
        """Return whether matches that are played move by move are played side by side."""
        has_remote = any(self.player(agent).is_remote for agent in self.agents)
        return has_remote and all(map(self.plays_side_by_side, self.agents))

    def prepare_models(self, folder: Path | None, seats: float, at_most: bool = False) -> None:
        """Keep the language models' transcripts in `folder`. Warn if it costs much for each to fill `seats` seats."""
        for player in self.models.values():
            player.keep_transcript(folder)
            announce_requests(player.name, seats * choices_in_match(self.rules), at_most)
        for agent in self.agents if self.models else ():
            if not self.plays_side_by_side(agent):
                warn(
                    f"{self.names[agent]} does not declare side_by_side = True, so requests go one at a time"
                )

    def _new_player(self, agent: int, number: int) -> Player:
        name, source = entrant = self.entrants[agent]
        if entrant.is_model:
            return ModelPlayer(maker(source)() if isinstance(source, Spec) else source, name)
        if entrant.ours:
            if number and type(first := self.player(agent).agent) is PolicyAgent:
                return Player(copy.copy(first), name, trusted=True)  # which shares the weights
            bot = maker(source)() if isinstance(source, Spec) else self._lend(name, source)
            return Player(bot, name, trusted=True)
        if isinstance(source, Spec):
            player = supervised_player(source, self.rules, self.move_timeout, self.echo, name)
            self._closers.setdefault(agent, ExitStack()).callback(player.close)
            return player
        lend = partial(self._lend, name, source)
        return Player(lend(), name, make=lend, move_timeout=self.move_timeout)

    def _lend(self, name: str, source: Any) -> Any:
        """Return the caller's object if it can carry nothing between seats or matches, or else a copy."""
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
                f"cannot copy the agent {name} ({described(error)}); "
                "give it a reset(seed) method, and pass a separate instance for each seat"
            ) from error


class _Subset(Roster):
    def __init__(self, whole: Roster, agents: tuple[int, ...]) -> None:
        super().__init__((whole.entrants[at] for at in agents), whole.rules, whole.move_timeout, whole.echo)
        self._whole, self._agents = whole, agents

    def player(self, agent: int, number: int = 0) -> Player:
        return self._whole.player(self._agents[agent], number)

    def warn_of_forfeit(self, agent: int, reason: str) -> None:
        self._whole.warn_of_forfeit(self._agents[agent], reason)
