"""Playing a list of matches through a `Rollout`, where every agent has `act_batch`."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from eights_agents.arena._play.matches import Matches, absent_player
from eights_agents.arena._statistics.schedule import Ints
from eights_agents.arena._statistics.streams import agent_seed
from eights_env import Batch, Game
from eights_env._access import states_of
from eights_env._agent import BotFault, Player, illegal
from eights_env._engine.api import FORFEIT, set_bits
from eights_env._rollout import OVER, Rollout

# Enough to spread the cost of a call to a network, and few enough to stay in the processor's cache.
_ROWS_FOR_AN_AGENT = 2048

_Answers = tuple[Ints, dict[int, BotFault]]  # (rows,) choices, legal or not, and faults in place of some


class BatchedMatches(Matches):
    """Each step calls each player once, on the rows in which it is to move."""

    def play(self) -> None:
        places = self._seat_players()
        total = len(self._seeds)
        size = min(total, _ROWS_FOR_AN_AGENT * max(2, len(set(self._agents))))
        batch = Batch(self._rules, size, seed=0, autoreset=False)
        rollout = self._rollout = Rollout(batch, self._players, counts=True)
        self._too_slow: set[int] = set()  # agents that answer for one row in time, but not for many
        self._log = _ActionLog(self._record or not all(entrant.ours for entrant in self._roster.entrants))
        games = self._games = np.full(size, -1)  # the match in each row
        counts, begun = np.zeros((total, *rollout.counts.shape[1:]), np.int64), 0
        while begun < total:
            free = np.flatnonzero(games < 0)[: total - begun]
            games[free] = np.arange(begun, begun + len(free))
            begun += len(free)
            rollout.start(free, self._seeds[games[free]], places[games[free]])
            self.dealers[games[free]] = batch.dealer[free]
            self._log.begin(games)
            # Rows are refilled once a sixteenth of them are over.
            rollout.play(stragglers=size * 15 / 16 * (begun < total), ask=self._ask)
            rows = np.flatnonzero((rollout.movers == OVER) & (games >= 0))
            over, games[rows] = games[rows], -1
            self.winners[over], self.scores[over] = batch.winners[rows], batch.scores[rows]
            self.endings[over], counts[over] = rollout.endings[rows], rollout.counts[rows]
        self._add_counts(self._seating, counts)
        lengths = rollout.hand_lengths
        self.tally.hand_lengths.update({int(at): int(lengths[at]) for at in lengths.nonzero()[0]})
        for index, actions in self._log.by_match(range(total) if self._record else self._reasons):
            if self._is_kept(index):
                self._keep(index, self._replayed(index, actions))

    def _seat_players(self) -> Ints:
        """Reset the players. Return (games, seats) indices into them and into `_agents`."""
        roster, seats = self._roster, np.arange(self._rules.players)
        # One player takes all of an agent's seats, unless each seat has a process.
        by_seat = np.array(list(map(roster.has_process_for_each_seat, range(len(roster.entrants)))))
        keys, places = np.unique(
            self._seating * len(seats) + by_seat[self._seating] * seats, return_inverse=True
        )
        self._agents, self._players = list[int](), list[Player]()
        for agent, number in (divmod(key, len(seats)) for key in keys.tolist()):
            self._agents.append(agent)
            if agent in self._dismissed:
                self._players.append(absent_player(self._dismissed[agent]))
                continue
            self._players.append(roster.player(agent, number))
            self._players[-1].reset(agent_seed(self._run_seed, self._first + number, agent))
        return places.reshape(self._seating.shape)

    def _replayed(self, index: int, actions: list[int]) -> Game:
        game = Game(self._rules, int(self._seeds[index]))
        for action in actions:
            if action == FORFEIT:
                game.forfeit()
            else:
                game.step(action)
        return game

    def _ask(self, place: int, rows: Ints) -> Ints:
        """(rows,) a player's actions, with FORFEIT where it fails."""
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
        self._log.add(rows, actions)
        return actions

    def _answers(self, place: int, rows: Ints) -> _Answers:
        agent, player = self._agents[place], self._players[place]
        if agent in self._dismissed:
            return np.full(len(rows), -1), dict.fromkeys(range(len(rows)), self._dismissed[agent])
        context = self._rollout.context(player, rows)
        if agent in self._too_slow:
            return self._row_by_row(place, rows, context)
        try:
            actions = player.act_batch(*self._rollout.batch.observe(rows), context).copy()
        except BotFault as fault:
            return self._after_failure(place, rows, context, fault)
        self._spent[agent] = 0
        return actions, {}

    def _after_failure(self, place: int, rows: Ints, context: dict[str, Any], fault: BotFault) -> _Answers:
        """Find which of the matches in a failed call it fails on."""
        agent = self._agents[place]
        if self._players[
            place
        ].declared.takes_slots:  # it would see a move twice, and may have lost its memory
            self._rollout.restart_slots(place)
        elif len(rows) > 1:
            actions, faults = self._row_by_row(place, rows, context)
            if (
                not faults and fault.cause == "timeout"
            ):  # which is for one move, so being slow over many is no fault
                self._too_slow.add(agent)
            if faults or fault.cause == "timeout":
                return actions, faults
        self._note_failure(agent, fault)
        return np.full(len(rows), -1), dict.fromkeys(range(len(rows)), fault)

    def _row_by_row(self, place: int, rows: Ints, context: dict[str, Any]) -> _Answers:
        agent, player = self._agents[place], self._players[place]
        (observations, masks), actions, faults = self._rollout.batch.observe(rows), np.full(len(rows), -1), {}
        for at in range(len(rows)):
            if agent in self._dismissed:
                faults[at] = self._dismissed[agent]
                continue
            one = slice(at, at + 1)
            try:
                part = {word: values[one] for word, values in context.items()}
                actions[at] = player.act_batch(observations[one], masks[one], part)[0]
                self._spent[agent] = 0
            except BotFault as fault:
                faults[at] = fault.with_traceback(None)
                self._note_failure(agent, fault)
        return actions, faults


class _ActionLog:
    """A batch keeps no past, so a match is recorded by playing its actions again."""

    def __init__(self, wanted: bool) -> None:
        self._wanted = wanted
        self._stretches: list[tuple[Ints, bytearray]] = []  # the match in each row, and its actions' codes

    def begin(self, games: Ints) -> None:
        """From here on, the rows hold these matches (size,)."""
        if self._wanted:
            self._stretches.append((games.copy(), bytearray()))

    def add(self, rows: Ints, actions: Ints) -> None:
        if self._wanted:
            self._stretches[-1][1].extend((rows << 6 | actions).astype(np.int32).tobytes())

    def by_match(self, wanted: Iterable[int]) -> Iterator[tuple[int, list[int]]]:
        """Each of these matches with its actions, in order."""
        if not (wanted := sorted(wanted)):
            return
        parts = []
        for games, codes in self._stretches:
            moves = np.frombuffer(codes, np.int32)
            matches = games[moves >> 6]
            parts.append((matches << 6 | moves & 63)[np.isin(matches, wanted)])
        moves = np.concatenate(parts)
        moves = moves[(moves >> 6).argsort(kind="stable")]
        for index, own in zip(
            wanted, np.split(moves & 63, (moves >> 6).searchsorted(wanted[1:])), strict=True
        ):
            yield index, own.tolist()
