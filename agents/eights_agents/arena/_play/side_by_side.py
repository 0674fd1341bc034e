"""Playing the matches of several units at once, so that they share each round trip to a bot's process.

This is only a short cut to the outcome of playing them in turn. At any fault or doubt the matches are dropped,
and played in turn after all. A match in which a bot failed is forfeited even if the fault does not repeat.
"""

import itertools
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from eights_agents._outside.hosted import FaultInOneMatch, HostedAgent
from eights_agents._outside.specs import Spec
from eights_agents._policy import PolicyAgent
from eights_agents.arena._play.match import Match
from eights_agents.arena._play.matches import Lapse
from eights_agents.arena._play.roster import Roster
from eights_agents.arena._play.units import Dealt, Played, Unit, play_unit
from eights_env._agent import BotFault, Player

MOST_MATCHES = 128
_MANY_POSITIONS = 1024  # in one round trip; under some rules, every move is forced
_MOST_SECONDS = 8.0  # for several units, which were expected to take far less

_Instance = tuple[int, int]  # an agent, and which of its copies at a table


class _Lane(NamedTuple):
    match: Match
    seat: int
    seed: int


class _LapseError(Exception):
    def __init__(self, fault: BotFault, match: Match, seat: int, move: int) -> None:
        self.match, self.lapse = match, Lapse(fault, seat, move, match.actions)


class _Queue:
    """The positions that one host will be sent on its next round trip."""

    def __init__(self, host: HostedAgent, lanes: list[_Lane]) -> None:
        try:
            self._host, self.positions = host, host.begin_matches([lane.seed for lane in lanes])
        except FaultInOneMatch as fault:
            raise _LapseError(fault, lanes[fault.number].match, lanes[fault.number].seat, 0) from None
        # With the seat, the moves that it has made, and whether its match waits.
        self.waiting: list[tuple[_Table, int, int, bool]] = []

    def ask(self) -> None:
        waiting, self.waiting, started = self.waiting, [], time.perf_counter()
        try:
            actions = self._host.act_in_matches()
        except FaultInOneMatch as fault:
            table, seat, move, _ = waiting[fault.number]
            raise _LapseError(fault, table.match, seat, move) from None
        seconds = (time.perf_counter() - started) / len(waiting)
        for (table, seat, _, waits), action in zip(waiting, actions, strict=True):
            table.match.seconds[seat] += seconds
            if waits:
                table.match.step(action)
                table.play_on()


class _Table(NamedTuple):
    match: Match
    seats: list[_Queue | Player]
    lanes: list[int]

    def play_on(self) -> None:
        """Until a host has a choice. It is asked for its forced moves too, but they need not be waited for."""
        match, seats, lanes = self
        game = match.game
        while legal := game.legal_actions:
            mover = seats[seat := game.current]
            if isinstance(mover, Player):
                view, started = game.view(), time.perf_counter()
                action = mover.move(view)
                match.seconds[seat] += time.perf_counter() - started
                match.step(action)
                continue
            mover.positions.add(lanes[seat], game)
            waits = len(legal) > 1 or len(mover.waiting) >= _MANY_POSITIONS
            mover.waiting.append((self, seat, match.moves[seat], waits))
            if waits:
                return
            match.step(legal[0])


def play_units(units: Sequence[Unit], roster: Roster, seconds: float = math.inf) -> Iterator[Played]:
    """What `play_unit` gives for each. After `seconds`, the rest may be left."""
    deadline = time.perf_counter() + seconds
    for pair, own in itertools.groupby(units, lambda unit: unit.pair):
        yield from _play_units(list(own), roster.among(pair) if pair else roster, deadline)
        if time.perf_counter() > deadline:
            return


def _play_units(units: Sequence[Unit], roster: Roster, deadline: float) -> Iterator[Played]:
    done, legs = 0, roster.schedule.legs
    while done < len(units):
        group = units[done : done + max(1, MOST_MATCHES // (legs * units[done].deals))]
        before = done
        for played in _together(group, roster) if _suits(group[0], roster) else []:
            done += 1
            yield played
        if done == before:
            done += 1
            yield play_unit(group[0], roster)
        if time.perf_counter() > deadline:
            return


def _suits(unit: Unit, roster: Roster) -> bool:
    if unit.batched or unit.dismissed or roster.echo:  # what bots print should come in order
        return False
    bots = [roster.player(agent).agent for agent in range(len(roster.entrants))]
    return any(isinstance(bot, HostedAgent) for bot in bots) and all(
        bot.may_share
        if isinstance(bot, HostedAgent)  # or else each match needs an instance here, so it must be small
        else entrant.ours and isinstance(entrant.source, Spec) and not isinstance(bot, PolicyAgent)
        for entrant, bot in zip(roster.entrants, bots, strict=True)
    )


def _together(units: Sequence[Unit], roster: Roster) -> Iterable[Played]:
    """All of them, or the first few after a bot's fault. Empty if they must be played in turn."""
    deals = [Dealt(unit, roster) for unit in units]
    places = [(dealt.matches, index) for dealt in deals for index in range(len(dealt.seating))]
    matches = [owner.begin(index) for owner, index in places]
    held: dict[_Instance, list[_Lane]] = {}
    lanes: list[list[int]] = []  # for each match and seat, its place among the instance's lanes
    for (owner, index), match in zip(places, matches, strict=True):
        lanes.append([len(held.setdefault(instance, [])) for instance in match.instances])
        for seat, instance in enumerate(match.instances):
            held[instance].append(_Lane(match, seat, owner.seed_for(index, seat)))
    bots = {instance: roster.player(*instance).agent for instance in held}
    hosts = {instance: bot for instance, bot in bots.items() if isinstance(bot, HostedAgent)}
    if not all(host.agrees_to_share() for host in hosts.values()):
        return []
    try:
        queues = {instance: _Queue(host, held[instance]) for instance, host in hosts.items()}
        tables = []
        for match, own in zip(matches, lanes, strict=True):
            seats = [
                queues.get(instance) or _own_bot(roster, instance, lane, held[instance][lane].seed)
                for instance, lane in zip(match.instances, own, strict=True)
            ]
            tables.append(_Table(match, seats, own))
        _play(tables, list(queues.values()), _MOST_SECONDS if len(units) > 1 else math.inf)
        for host in hosts.values():
            host.end_matches()
    except (BotFault, _LapseError) as error:
        for host in hosts.values():
            host.stop_sharing()
        if isinstance(error, BotFault):
            return []
        owner, index = places[matches.index(error.match)]
        owner.lapses[index] = error.lapse
        return _again_in_turn(deals, error.match.agents[error.lapse.seat])
    for (owner, index), match in zip(places, matches, strict=True):
        owner.enter(index, match)
    return [dealt.played() for dealt in deals]


def _again_in_turn(deals: list[Dealt], culprit: int) -> Iterator[Played]:
    """Until the culprit forfeits. If that is before its lapse it fails often, and going on could take very long."""
    for dealt in deals:
        dealt.matches.play()
        yield dealt.played()
        if culprit in dealt.matches.forfeited_by:
            return


def _own_bot(roster: Roster, instance: _Instance, lane: int, seed: int) -> Player:
    player = roster.player(instance[0], instance[1] * MOST_MATCHES + lane)
    player.reset(seed)
    return player


def _play(tables: list[_Table], queues: list[_Queue], limit: float) -> None:
    deadline = time.perf_counter() + limit
    for table in tables:
        table.play_on()
    while (queue := max(queues, key=lambda each: len(each.waiting))).waiting:
        if time.perf_counter() > deadline:
            raise BotFault("has become slow")
        queue.ask()
