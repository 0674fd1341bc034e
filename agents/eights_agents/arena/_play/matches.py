"""Playing a unit's matches, move by move or in a batch, and counting what happens in them."""

import time
from collections import Counter
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from eights_agents.arena._play.roster import Roster
from eights_agents.arena._play.units import MOST_SIDE_BY_SIDE, Played, Unit
from eights_agents.arena._statistics.schedule import Ints, Schedule, random_words
from eights_agents.arena._statistics.tally import BLOCKS, FORFEITS, WHOLE_WIN, Columns, Forfeit, Tally
from eights_env import Batch, Game, View
from eights_env._access import states_of
from eights_env._agent import CAUSES, BotFault, Declarations, Player, illegal
from eights_env._engine.api import BLOCKED, ENDINGS, FORFEIT, OUT, STALLED, set_bits
from eights_env._rollout import OVER, Match, Rollout, play_matches
from eights_env._support import hashed_seed
from eights_env.records import Record

# Each forfeit uses up an agent's patience, and a match that is played to its end restores it. An agent with
# none left is dismissed: it forfeits its other matches unasked. One that has finished a match gets more, so
# that bad luck does not dismiss a bot which fails only now and then.
FIRST_PATIENCE, FULL_PATIENCE = 32, 128
_COSTS = dict.fromkeys(CAUSES, 1) | {"timeout": 8}  # by far the slowest way to fail
_UNASKED = "was not asked, since it kept failing"
# Enough to spread the cost of a call to a network, and few enough to stay in the processor's cache.
_ROWS_FOR_AN_AGENT = 2048

_Answers = tuple[Ints, dict[int, BotFault]]  # (rows,) choices, legal or not, and faults in place of some


def play_unit(unit: Unit, roster: Roster) -> Played:
    """Play a unit. Each agent is reset, so the outcome does not depend on what the roster has played before."""
    matches = (BatchedMatches if unit.batched else Matches)(unit, roster.among(unit.pair))
    matches.play()
    tally = tallied(matches.rows(), unit.first + np.arange(unit.deals), matches.schedule, matches.tally)
    finishers = np.unique(matches.seating[matches.forfeited_by < 0]).tolist()
    return Played(unit, tally, "".join(matches.records).encode(), frozenset(finishers))


def tallied(rows: Ints, deals: Ints, schedule: Schedule, tally: Tally) -> Tally:
    """Return `tally` with the sums of `rows` (deals, columns), which are those of the run's `deals` (deals,)."""
    tables = deals % schedule.tables
    parts = {table: rows[tables == table] for table in np.unique(tables).tolist()}
    # Products of integers, so that no order of adding can change them.
    moments = {table: (part.T @ part).astype(np.float64) for table, part in parts.items()}
    first_wins = rows[:, Columns(schedule.legs, schedule.seats)["wins"][0]]
    shares = Counter(first_wins.tolist() if schedule.agents == 2 else ())
    blocks = Counter(dict(enumerate(np.bincount(deals % BLOCKS, first_wins).astype(np.int64).tolist())))
    return replace(tally, moments=moments, shares=shares, blocks=blocks)


def patience_after(before: tuple[int, ...], played: Played) -> tuple[int, ...]:
    """Return each agent's patience after a unit. Units come in the order of their deals, whatever the workers."""
    spent = np.sum([cost * played.tally.counts[FORFEITS + cause] for cause, cost in _COSTS.items()], axis=0)
    return tuple(
        FULL_PATIENCE if left and agent in played.finishers else max(0, left - int(spent[agent]))
        for agent, left in enumerate(before)
    )


class Matches:
    """A unit's matches, played move by move. `play` fills in the arrays, and the counts and forfeits of `tally`."""

    def __init__(self, unit: Unit, roster: Roster) -> None:
        self._unit, self._roster, self._rules = unit, roster, roster.rules
        self.schedule = schedule = roster.schedule
        self._first = unit.first * schedule.legs  # the number of its first game
        self._members = schedule.seating(unit.seed, unit.first, unit.deals)
        tables = schedule.members[schedule.tables_of(unit.first, unit.deals)]
        # The agent in each seat, as (games, seats).
        self.seating = np.take_along_axis(tables[:, None], self._members, axis=2).reshape(-1, schedule.seats)

        deals = random_words(unit.seed, "deals", unit.first, unit.deals)
        seeds = deals[:, None].repeat(schedule.legs, axis=1)
        apart = ~np.array(roster.may_repeat_deals)[tables].all(axis=1)  # a member could remember the deal
        for leg in range(1, schedule.legs if apart.any() else 0):
            seeds[apart, leg] = random_words(unit.seed, f"deals of leg {leg}", unit.first, unit.deals)[apart]
        self._seeds, games = seeds.ravel(), seeds.size

        self._dismissed = {agent: BotFault(_UNASKED, cause) for agent, cause in unit.dismissed.items()}
        self._spent = Counter[int]()  # the patience that each agent has used up since it last did well
        self._reasons: dict[int, str] = {}  # by match, for those forfeited
        self._winners = np.zeros(self.seating.shape, np.bool_)
        self._scores = np.zeros(self.seating.shape, np.int64)
        self._counts = np.zeros((games, 3, schedule.seats), np.int64)  # as in `Rollout.counts`
        self._dealers = np.zeros(games, np.int64)  # of the first hand
        self._endings = np.zeros((games, len(ENDINGS)), np.int64)  # how many hands ended in each way
        self.forfeited_by = np.full(games, -1)  # the agent
        self.tally, self.records = Tally.empty(schedule.agents), list[str]()

    def play(self) -> None:
        self._play()
        self.tally.usage.update({agent: player.take_usage() for agent, player in self._roster.models.items()})
        moves, needless_draws, largest_hands = np.moveaxis(self._counts, 1, 0)
        for agent in np.unique(self.seating).tolist():
            own = self.seating == agent
            self.tally.counts["moves"][agent] = moves[own].sum()
            self.tally.counts["needless_draws"][agent] = needless_draws[own].sum()
            self.tally.largest_hands[agent] = max(int(largest_hands[own].max()), self._rules.cards_dealt)

    def rows(self) -> Ints:
        """Return each deal's measures, summed over its legs, as (deals, columns)."""
        winners, members, seats = self._winners, self._members, self.schedule.seats
        if self.schedule.agents > 1:  # an agent that forfeits does not win through its other seats
            winners = winners & (self.seating != self.forfeited_by[:, None])
        shares = winners * (WHOLE_WIN // winners.sum(axis=1, keepdims=True))
        by_place = np.take_along_axis(shares, (self._dealers[:, None] + 1 + np.arange(seats)) % seats, axis=1)
        endings = self._endings.reshape(*members.shape[:2], -1)
        hands = endings[..., [OUT, BLOCKED, STALLED]].sum(axis=2, keepdims=True)

        at = Columns(self.schedule.legs, seats)
        rows = np.zeros((len(members), len(at.names)), np.int64)
        rows[:, at["deals"]], rows[:, at["hands"]] = 1, hands.sum(axis=1)
        rows[:, at["blocked_hands"]] = endings[..., [BLOCKED]].sum(axis=1)
        rows[:, at["stalled_hands"]] = endings[..., [STALLED]].sum(axis=1)
        rows[:, at["place_wins"]] = by_place.reshape(members.shape).sum(axis=1)
        by_seat = shares.reshape(members.shape), self._scores.reshape(members.shape), hands
        for measure, values in zip(("wins", "points", "seat_hands"), by_seat, strict=True):
            for member, column in enumerate(at[measure]):
                rows[:, column] = (values * (members == member)).sum(axis=(1, 2))
        return rows

    def _play(self) -> None:
        side_by_side = (self._roster.models or not self._dismissed) and self._roster.shares_round_trips()
        for start in range(0, len(self._seeds), MOST_SIDE_BY_SIDE):
            indices = range(len(self._seeds))[start : start + MOST_SIDE_BY_SIDE]
            matches = self._side_by_side(indices) if side_by_side else map(self._alone, indices)
            for index, match in zip(indices, matches, strict=True):
                self._count(index, match)

    def _alone(self, index: int) -> Match:
        play_matches([match := self._match(index, 0)])
        if match.fault:
            self._spend_patience(int(self.seating[index, match.game.current]), match.fault)
        else:
            for agent in self.seating[index].tolist():
                self._spent[agent] = 0
        return match

    def _side_by_side(self, indices: range) -> list[Match]:
        matches = [self._match(index, slot) for slot, index in enumerate(indices)]
        if not (broken := play_matches(matches)):
            return matches
        # A crash or a hang took every match's memory with it. Alone, each is charged for its own faults.
        again = list(map(self._alone, indices))
        if not any(match.fault for match in again):  # it did happen, though it does not repeat
            again[matches.index(broken)] = broken
        return again

    def _match(self, index: int, slot: int) -> Match:
        """Deal and seat a match. Those that are in play at once have different slots."""
        seating, players = self.seating[index].tolist(), []
        for seat, agent in enumerate(seating):
            number = seat if self._roster.has_process_for_each_seat[agent] else seating[:seat].count(agent)
            if self._roster.entrants[agent].ours:  # each needs its own random choices
                number += slot * len(seating)
            players.append(self._player(agent, number))
        seeds = [self._agent_seed(index, seat) for seat in range(len(seating))]
        game = Game(self._rules, int(self._seeds[index]))
        self._dealers[index] = game.dealer
        return Match(game, players, seeds, [slot] * len(seating))

    def _agent_seed(self, index: int, player: int) -> int:
        return hashed_seed("agents", self._unit.seed, self._first + index, player)

    def _player(self, agent: int, number: int) -> Player:
        """Return the roster's player, or for a dismissed agent one that fails at its first move."""
        if agent not in self._dismissed:
            return self._roster.player(agent, number)

        def act(view: View) -> NoReturn:
            raise self._dismissed[agent].with_traceback(None)

        return Player(act, trusted=True, declared=Declarations(batched=True, per_seat=False))

    def _count(self, index: int, match: Match) -> None:
        """Count a match that is over, or that has stopped at a fault."""
        game, seating = match.game, self.seating[index].tolist()
        if match.fault:
            self._count_forfeit(index, seating[game.current], match.fault, len(game.view().history) - 1)
            game.forfeit()
        self._winners[index, list(game.winners)] = True
        self._scores[index], self._counts[index] = game.scores, match.counts
        for result in game.results:
            self._endings[index, ENDINGS.index(result.ending)] += 1
        self.tally.hand_lengths.update(each.moves for each in game.results if each.ending != "forfeit")
        np.add.at(self.tally.seconds, seating, match.seconds)
        if self._is_kept(index):
            self._keep(index, game)

    def _spend_patience(self, agent: int, fault: BotFault) -> None:
        """Dismiss a bot in mid-unit if it would otherwise be waited for, or restarted, thousands of times."""
        self._roster.warn_of_forfeit(agent, fault.message)
        if fault.cause in ("timeout", "exit", "flood") and agent not in self._dismissed:
            self._spent[agent] += _COSTS[fault.cause]
            if self._spent[agent] >= FULL_PATIENCE:
                self._dismissed[agent] = BotFault(_UNASKED, fault.cause)

    def _count_forfeit(self, index: int, agent: int, fault: BotFault, moves_in_hand: int) -> None:
        if self._roster.entrants[agent].ours:
            raise RuntimeError(f"{self._roster.names[agent]} {fault.message}")
        self.forfeited_by[index], self._reasons[index] = agent, fault.message
        self.tally.counts[FORFEITS + fault.cause][agent] += 1
        self.tally.counts["abandoned_moves"][agent] += moves_in_hand
        self.tally.counts["unasked"][agent] += fault is self._dismissed.get(agent)
        self._roster.warn_of_forfeit(agent, fault.message)

    def _is_kept(self, index: int) -> bool:
        is_first_forfeit = index in self._reasons and self.forfeited_by[index] not in self.tally.forfeits
        return self._unit.record or is_first_forfeit

    def _keep(self, index: int, game: Game) -> None:
        text = Record.from_game(game, [self._roster.names[agent] for agent in self.seating[index]]).to_text()
        if self._unit.record:
            self.records.append(text)
        if index in self._reasons:
            forfeit = Forfeit(self._first + index, self._reasons[index], text)
            self.tally.forfeits.setdefault(int(self.forfeited_by[index]), forfeit)


class BatchedMatches(Matches):
    """Matches among agents with `act_batch`. Each step calls each player once, on the rows where it is to move."""

    def _play(self) -> None:
        # One player takes all of an agent's seats, unless each seat has a process.
        seats, total, begun = self._rules.players, len(self._seeds), 0
        numbers = np.array(self._roster.has_process_for_each_seat)[self.seating] * np.arange(seats)
        keys, places = np.unique(self.seating * seats + numbers, return_inverse=True)
        self._agents, players = (keys // seats).tolist(), []
        for agent, number in zip(self._agents, (keys % seats).tolist(), strict=True):
            players.append(self._player(agent, number))
            players[-1].reset(self._agent_seed(number, agent))

        size = min(total, _ROWS_FOR_AN_AGENT * max(2, len(set(self._agents))))
        batch = Batch(self._rules, size, seed=0, autoreset=False)
        rollout = self._rollout = Rollout(batch, players, counts=True)
        games = self._games = np.full(size, -1)  # the match in each row
        self._too_slow: set[int] = set()  # agents that answer for one row in time, but not for many
        self._keeps_moves = self._unit.record or not all(each.ours for each in self._roster.entrants)
        self._moves = bytearray()  # int32: a match's index, and its action in the low six bits
        while begun < total:
            free = np.flatnonzero(games < 0)[: total - begun]
            games[free], begun = begun + np.arange(len(free)), begun + len(free)
            rollout.start(free, self._seeds[games[free]], places.reshape(-1, seats)[games[free]])
            self._dealers[games[free]] = batch.dealer[free]
            # Rows are refilled once a sixteenth of them are over.
            rollout.play(stragglers=size * 15 / 16 * (begun < total), ask=self._ask)
            rows = np.flatnonzero((rollout.movers == OVER) & (games >= 0))
            over, games[rows] = games[rows], -1
            self._winners[over], self._scores[over] = batch.winners[rows], batch.scores[rows]
            self._endings[over], self._counts[over] = rollout.endings[rows], rollout.counts[rows]
        lengths = rollout.hand_lengths
        self.tally.hand_lengths.update({int(at): int(lengths[at]) for at in lengths.nonzero()[0]})
        if wanted := sorted(range(total) if self._unit.record else self._reasons):
            self._keep_by_replaying(wanted)

    def _keep_by_replaying(self, wanted: list[int]) -> None:
        """Record matches by playing their actions again, since a batch keeps no past."""
        moves = np.frombuffer(self._moves, np.int32)
        moves = moves[np.isin(moves >> 6, wanted)]
        moves = moves[(moves >> 6).argsort(kind="stable")]
        by_match = np.split(moves & 63, (moves >> 6).searchsorted(wanted[1:]))
        for index, actions in zip(wanted, by_match, strict=True):
            if self._is_kept(index):
                game = Game(self._rules, int(self._seeds[index]))
                for action in actions[actions != FORFEIT].tolist():
                    game.step(action)
                if index in self._reasons:
                    game.forfeit()
                self._keep(index, game)

    def _ask(self, place: int, rows: Ints) -> Ints:
        """Return a player's actions (rows,), with FORFEIT where it fails."""
        agent, started = self._agents[place], time.perf_counter()
        if self._roster.entrants[agent].ours:
            actions = self._rollout.ask(place, rows)
        else:
            actions, faults = self._answers(place, rows)
            states = states_of(self._rollout.batch)
            for at in np.flatnonzero(states["legal"][rows] >> actions & 1 == 0).tolist():
                state = states[rows[at]]
                fault = faults.get(at) or illegal(int(actions[at]), set_bits(int(state["legal"])))
                self._count_forfeit(int(self._games[rows[at]]), agent, fault, int(state["moves"]))
                actions[at] = FORFEIT
            started = time.perf_counter() if faults else started
        self.tally.seconds[agent] += time.perf_counter() - started
        if self._keeps_moves:
            self._moves += (self._games[rows] << 6 | actions).astype(np.int32).tobytes()
        return actions

    def _answers(self, place: int, rows: Ints) -> _Answers:
        """Ask for all rows at once. If that fails, find in which of them the player fails."""
        agent, player = self._agents[place], self._rollout.players[place]
        context = self._rollout.context(player, rows)
        if agent in self._too_slow:
            return self._row_by_row(place, rows, context)
        actions, faults = self._call(place, rows, context)
        if not faults or agent in self._dismissed:
            return actions, faults
        if player.declared.takes_slots:  # it would see a move twice, and may have lost its memory
            self._rollout.restart_slots(place)
        elif len(rows) > 1:
            again, failed = self._row_by_row(place, rows, context)
            if not failed and faults[0].cause == "timeout":  # the limit is for one move, so this is no fault
                self._too_slow.add(agent)
            if failed or agent in self._too_slow:
                return again, failed
        self._spend_patience(agent, faults[0])
        return actions, faults

    def _row_by_row(self, place: int, rows: Ints, context: dict[str, Any]) -> _Answers:
        actions, faults = np.full(len(rows), -1), {}
        for at in range(len(rows)):
            part = {word: values[[at]] for word, values in context.items()}
            actions[[at]], failed = self._call(place, rows[[at]], part)
            if failed:
                faults[at] = failed[0]
                self._spend_patience(self._agents[place], failed[0])
        return actions, faults

    def _call(self, place: int, rows: Ints, context: dict[str, Any]) -> _Answers:
        """Make one call to `act_batch`. A fault stands for every row."""
        agent, player = self._agents[place], self._rollout.players[place]
        try:
            if not (fault := self._dismissed.get(agent)):
                actions = player.act_batch(*self._rollout.batch.observe(rows), context).copy()
                self._spent[agent] = 0
                return actions, {}
        except BotFault as error:
            fault = error.with_traceback(None)
        return np.full(len(rows), -1), dict.fromkeys(range(len(rows)), fault)
